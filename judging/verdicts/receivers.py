"""Verdicts follow the votes."""

from functools import partial
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from judging.models import Verdict
from judging.stats import rule
from judging.verdicts import evidence
from judging.verdicts.refresh import refresh
from models_registry import jobs
from reviews.signals import evidence_withdrawn, score_changed

VOTES_TOGETHER = 0.4  # seconds; votes this close share one advance of their evaluation
FOR_CHECKING = (
    Verdict.objects.select_related("evaluation")
    .only(
        "contest",
        "decision",
        "preference",
        "behind",
        "cost_route_open",
        *(
            f"evaluation__{name}"
            for name in ("policy", "judge", "job", "challenger_count", "prompt_count")
        ),
    )
    .order_by()
)


@receiver(score_changed)
def on_score(contest_id: int, **_: Any) -> None:
    # After the commit, so that of two simultaneous votes the later check sees both.
    transaction.on_commit(partial(seal_if_crossed, contest_id), robust=True)


def seal_if_crossed(contest_id: int) -> None:
    """Close the contest at the deciding vote, before anyone is handed another pair."""
    verdict = next(iter(FOR_CHECKING.filter(contest=contest_id)), None)
    if verdict is None:
        return
    if not verdict.behind:
        Verdict.objects.filter(pk=verdict.pk).update(behind=True)
    if verdict.undecided:
        seen = evidence.gather(verdict)
        ran_out = seen.reached >= verdict.evaluation.prompt_count
        if ran_out or rule.crossed(seen.observations, **evidence.terms(verdict)):
            refresh(verdict.pk, gates="none")
    jobs.nudge(verdict.evaluation.job_id, after=VOTES_TOGETHER)


@receiver(evidence_withdrawn)
def on_withdrawal(contest_ids: list[int], **_: Any) -> None:
    affected = Verdict.objects.filter(contest__in=contest_ids).order_by("pk")
    for verdict_id in affected.values_list("pk", flat=True):
        verdict = refresh(verdict_id, gates="none", reopen=True)
        if verdict.undecided:
            jobs.reopen(verdict.evaluation.job)
