"""Verdicts follow the votes."""

from functools import partial
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from common.prepared_sql import fetch, inserting
from judging.models import RefreshRequest, Verdict
from judging.verdicts import evidence
from judging.verdicts.causes import Cause
from judging.verdicts.refresh import refresh, verdicts
from models_registry import jobs
from reviews.signals import evidence_withdrawn, score_changed

VOTES_TOGETHER = 0.4  # seconds; votes this close share one advance of their evaluation
NOTE = inserting(RefreshRequest)
# Whether the vote could be the deciding one.
AFTER_VOTE = f"""
SELECT verdict.id, job_id,
    preference <> 'open' OR coalesce((SELECT block {evidence.GAP}) >= check_at, true) AS due
FROM judging_verdict verdict JOIN reviews_evaluation evaluation ON evaluation.id = evaluation_id
WHERE contest_id = %(contest)s
"""
# A refresh that has come between, or is under way, knows better.
POSTPONE = """
UPDATE judging_verdict SET check_at = %(new)s WHERE id = (
    SELECT id FROM judging_verdict WHERE id = %(verdict)s AND check_at = %(old)s
    FOR NO KEY UPDATE SKIP LOCKED
) RETURNING id
"""


@receiver(score_changed)
def on_score(contest_id: int, revised: bool = False, **_: Any) -> None:
    fetch(NOTE, contest_id=contest_id)
    # After the commit, so that of two simultaneous votes the later check sees both.
    transaction.on_commit(partial(seal_if_crossed, contest_id, revised), robust=True)


def seal_if_crossed(contest_id: int, revised: bool = False) -> None:
    """Close the contest at the deciding vote, before anyone is handed another pair.

    A `revised` score changes evidence that `check_at` was worked out from.
    """
    for row in fetch(AFTER_VOTE, contest=contest_id):
        if row.due or revised:
            _check(verdicts().get(pk=row.id))
        jobs.nudge(row.job_id, after=VOTES_TOGETHER)


def _check(verdict: Verdict) -> None:
    if verdict.eliminated:
        return
    if verdict.undecided and (check_at := evidence.next_check(verdict, evidence.read(verdict))):
        fetch(POSTPONE, verdict=verdict.pk, old=verdict.check_at, new=check_at)
    else:  # a crossing, or a vote for the categories gate
        refresh(verdict.pk, Cause.VOTE)


@receiver(evidence_withdrawn)
def on_withdrawal(contest_ids: list[int], **_: Any) -> None:
    affected = Verdict.objects.filter(contest__in=contest_ids).order_by("pk")
    for verdict_id in affected.values_list("pk", flat=True):
        refresh(verdict_id, Cause.WITHDRAWAL)
