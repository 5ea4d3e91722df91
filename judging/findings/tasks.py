"""Findings are worked out in the background: once a verdict is decided or they are read, and
again as its scores come in.
"""

import logging
from datetime import timedelta

from celery import shared_task
from django.core.cache import cache
from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from common import errands, locks
from common.locks import Lock
from judging.findings import scores, updating
from judging.findings.topics import model_files
from judging.findings.updating import DOWNLOAD_ERROR, TRY_AGAIN_AFTER
from judging.models import Findings, Verdict
from judging.verdicts.refresh import verdicts
from models_registry.models import Job

logger = logging.getLogger(__name__)
Topics = Findings.Topics

THE_MODEL = 0  # the errand's subject
FAULT = "findings:fault"  # in the cache, for each verdict
JUST_DECIDED = timedelta(minutes=5)


def ask_for(verdict: Verdict) -> Findings:
    """For someone who reads them. If they are behind, a worker is woken and they are `wanted`."""
    rows = Findings.objects.defer("packed")
    findings, _ = rows.get_or_create({"was_read": True}, verdict=verdict)
    retry_before = timezone.now() - timedelta(seconds=TRY_AGAIN_AFTER)
    may_get_topics = findings.topics == Topics.NO_MODEL or (
        findings.topics == Topics.FAILED and (findings.worked_out_at or retry_before) < retry_before
    )
    if may_get_topics and not model_files.is_installed():
        may_get_topics = not verdict.evaluation.replay_set.is_demo
    is_behind = may_get_topics or findings.evidence != scores.summary(verdict)
    if findings.wanted or (is_behind and not has_failed(verdict.pk)):
        findings.wanted = True
        rows.filter(pk=findings.pk).update(wanted=True, was_read=True)
        wake_worker()
    return findings


def has_failed(verdict_id: int) -> bool:
    """Whether working them out has just raised an error. It is tried again later."""
    return bool(cache.get(f"{FAULT}:{verdict_id}"))


def wake_worker() -> None:
    transaction.on_commit(work_out.delay, robust=True)


@shared_task
def work_out() -> None:
    """One step, after which the tasks that have come meanwhile get their turn."""
    wanted = Findings.objects.filter(wanted=True)
    with locks.trying(Lock.WORKING_OUT_FINDINGS) as held:
        findings = wanted.order_by("-was_read", "?").first() if held else None
        if findings is None:
            return
        try:
            updating.step(findings)
        except Exception:  # one verdict's fault must not hold up the others
            if wanted.filter(pk=findings.pk).update(wanted=False):  # or it was deleted meanwhile
                logger.exception("Could not work out verdict %s's findings", findings.verdict_id)
                cache.set(f"{FAULT}:{findings.verdict_id}", True, TRY_AGAIN_AFTER)
        else:
            cache.delete(f"{FAULT}:{findings.verdict_id}")
    if Findings.objects.filter(topics=Topics.DOWNLOADING, wanted=False).exists():
        download.start(THE_MODEL)
    if wanted.exists():
        wake_worker()


@shared_task
def keep_up() -> None:
    new = Verdict.objects.filter(decided_at__gt=timezone.now() - JUST_DECIDED, findings=None)
    with transaction.atomic():
        locks.share(Lock.WRITING_EVIDENCE)
        rows = [Findings(verdict_id=pk) for pk in new.values_list("pk", flat=True)]
        Findings.objects.bulk_create(rows, ignore_conflicts=True)
    moving = Q(evaluation__job__status=Job.Status.RUNNING) | Q(
        decided_at__gt=timezone.now() - JUST_DECIDED
    )
    for verdict in verdicts().filter(moving, findings__wanted=False):
        behind = Findings.objects.filter(verdict=verdict).exclude(evidence=scores.summary(verdict))
        behind.update(wanted=True)
    if Findings.objects.filter(topics=Topics.DOWNLOADING).exists():
        download.start(THE_MODEL)
    if Findings.objects.filter(wanted=True).exists():
        wake_worker()


@errands.Errand
def download(_: int) -> None:
    if not cache.get(DOWNLOAD_ERROR):
        if not connection.in_atomic_block:
            connection.close()
        try:
            model_files.install()
        except Exception as error:  # the hub's client raises many kinds
            said = str(error).strip().partition("\n")[0] or type(error).__name__
            cache.set(DOWNLOAD_ERROR, said[:300], TRY_AGAIN_AFTER)
    if Findings.objects.filter(topics=Topics.DOWNLOADING).update(wanted=True):
        wake_worker()
