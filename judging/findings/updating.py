"""Bringing a verdict's findings up to date, in steps of a few seconds."""

import logging

from django.core.cache import cache
from django.db import transaction
from django.utils import timezone

from common import locks
from common.locks import Lock
from judging.findings import scores
from judging.findings.differences import differences
from judging.findings.profiles import Profiles
from judging.findings.slicing import Slicing
from judging.findings.topics import model_files
from judging.models import Findings, Slice
from judging.stats.topics import FEWEST_PROMPTS
from judging.verdicts.refresh import current_verdicts

logger = logging.getLogger(__name__)
Topics = Findings.Topics

DOWNLOAD_ERROR = "findings:download-error"  # in the cache, for as long as it is not tried again
TRY_AGAIN_AFTER = 600  # seconds
MOST_SHAPES_AT_ONCE = 5_000  # prompts


def step(findings: Findings) -> None:
    """They stay `wanted` until the last step."""
    verdict = current_verdicts(pk=findings.verdict_id).get()
    summary, evidence = scores.summary(verdict), scores.read(verdict)
    slices: list[Slice] = []
    topics, error = Topics.TOO_FEW, ""
    if evidence.scores:
        profiles = Profiles(verdict.evaluation)
        prompt_ids = list(dict.fromkeys(pair.prompt for pair in evidence.pairs))
        while profiles.add_shapes(prompt_ids):
            if len(prompt_ids) > MOST_SHAPES_AT_ONCE or profiles.row.whole_set:
                return
        topics, error = _topics(findings, profiles)
        if topics == Topics.FOUND:
            try:
                profiles.add_topics(prompt_ids)
            except Exception as fault:  # such as a damaged model; the other slices don't need it
                logger.exception("Could not find the topics of %s", verdict)
                topics, error = Topics.FAILED, str(fault)
        if topics != Topics.FOUND:
            profiles.arrays.pop("axes", None)
        if profiles.lacks(prompt_ids):
            return
        slices = Slicing(verdict, evidence, profiles).slices()
    found = [each.model_dump(mode="json") for each in differences(verdict, evidence, findings)]
    with transaction.atomic():
        locks.share(Lock.WRITING_EVIDENCE)
        # A purge deletes this row, so nothing that was read before it is stored.
        if Findings.objects.filter(pk=findings.pk).update(
            wanted=False,
            evidence=summary,
            worked_out_at=timezone.now(),
            topics=topics,
            topics_error=error,
            differences=found,
        ):
            verdict.slices.exclude(key__in=[each.key for each in slices]).delete()
            Slice.objects.bulk_create(
                slices,
                update_conflicts=True,
                unique_fields=["verdict", "key"],
                update_fields=["public_name", "prompts", "figures"],
                batch_size=20,
            )


def _topics(findings: Findings, profiles: Profiles) -> tuple[Findings.Topics, str]:
    if len(profiles.all_ids) < FEWEST_PROMPTS:
        return Topics.TOO_FEW, ""
    if model_files.is_installed():
        return Topics.FOUND, ""
    if findings.verdict.evaluation.replay_set.is_demo:
        return Topics.NO_MODEL, ""
    if error := cache.get(DOWNLOAD_ERROR):
        return Topics.FAILED, error
    return Topics.DOWNLOADING if findings.was_read else Topics.NO_MODEL, ""
