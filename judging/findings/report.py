"""All of a verdict's findings, for someone who reads them."""

from typing import Any

from django.db.models import F, QuerySet

from accounts import audit
from accounts.models import User
from common import locks
from judging.findings.confirming import confirmations
from judging.findings.figures import FindingsReport, ShownSlice
from judging.findings.listing import slice_id, slices_and_themes
from judging.findings.tasks import ask_for, has_failed
from judging.findings.topics.model_files import REPOSITORY
from judging.models import Findings, Theme, Verdict
from judging.stats.topics import FEWEST_PROMPTS
from replay_sets.models import Prompt

Topics = Findings.Topics


def findings_report(verdict: Verdict, viewer: User | None) -> FindingsReport:
    """If they are behind the scores, this has a worker bring them up to date."""
    findings = ask_for(verdict)
    listing = slices_and_themes(verdict, viewer)
    return FindingsReport(
        status="building" if findings.wanted or findings.topics == Topics.DOWNLOADING else "ready",
        slices=listing.slices,
        themes=listing.themes,
        differences=findings.differences,
        confirmations=confirmations(verdict, viewer),
        notes=_notes(findings, viewer),
    )


def add_prompt_ids(verdict: Verdict, slices: list[ShownSlice]) -> None:
    """For admins."""
    paired = Prompt.objects.filter(pk__in=verdict.contest.pairs.values("prompt"), purged=False)
    keys = dict(paired.values_list("pk", "key"))
    members = {slice_id(pk): ids for pk, ids in verdict.slices.values_list("pk", "prompts")}
    for each in slices:
        each.prompts = [keys[pk] for pk in members.get(each.id, []) if pk in keys]


def private_names(verdict: Verdict) -> dict[str, bool]:
    """Whether any that readers would not see by default is `shown`, and whether any is `hidden`."""
    shared = {
        each
        for rows in _named(verdict)
        for each in rows.exclude(name=F("public_name")).values_list("shared", flat=True)
    }
    return {"shown": True in shared, "hidden": False in shared}


def _named(verdict: Verdict) -> list[QuerySet[Any]]:
    themes = Theme.objects.filter(search__verdict=verdict)
    return [verdict.slices.all(), verdict.confirmations.all(), themes]


@locks.administering()
def share_names(verdict: Verdict, shared: bool, actor: User) -> None:
    """Let readers see the names that there are now, or hide them again."""
    for rows in _named(verdict):
        rows.update(shared=shared)
    audit.record(actor, "findings.names_shown" if shared else "findings.names_hidden", verdict)


def _notes(findings: Findings, viewer: User | None) -> list[str]:
    if has_failed(findings.verdict_id):
        return ["These could not be brought up to date. The worker's log has the reason."]
    if findings.topics == Topics.TOO_FEW:
        return [f"Topics need scored pairs, and a set of at least {FEWEST_PROMPTS} prompts."]
    if findings.topics == Topics.DOWNLOADING:
        return ["Topics will follow once their model (480 MB) has been downloaded."]
    if findings.topics == Topics.NO_MODEL and not findings.wanted:
        return ["Topics need a model (480 MB), which the demo does not download."]
    if findings.topics == Topics.FAILED:
        cause = f" ({findings.topics_error})" if viewer and viewer.is_admin else ""
        return [
            "There are no topics, because their model could not be loaded. Its first use downloads"
            f" {REPOSITORY} from Hugging Face, unless UNSEAT_TOPIC_MODEL names a folder with its"
            f" files.{cause}"
        ]
    return []
