"""Verdicts follow the votes.

Recomputing after every vote would be slow. So each computation also stores, as `check_at`, the
fewest scored blocks at which the contest could end, and the next one waits until then.
"""

from functools import partial
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from common.prepared_sql import fetch
from judging.models import Verdict
from judging.models.gates import Status
from judging.signals import decision_changed
from judging.verdicts import evidence
from judging.verdicts.causes import Cause
from judging.verdicts.confirmations import confirmed_by
from judging.verdicts.refresh import answer_requests, with_order
from judging.verdicts.requests import request_refresh
from models_registry import jobs
from reviews.models import Evaluation
from reviews.signals import eliminations_wanted, evidence_withdrawn, score_changed, votes_ran_out

ADVANCE_DELAY = 0.6  # seconds; votes this close share one advance of their evaluation
REQUEST_REFRESH = (
    "INSERT INTO judging_refreshrequest (contest_id) VALUES (%(contest_id)s) RETURNING id"
)
# Whether the vote could be the deciding one.
AFTER_VOTE = f"""
SELECT verdict.id, job_id,
    preference <> 'open' OR coalesce((SELECT block {evidence.GAP}) >= check_at, true) AS due
FROM judging_verdict verdict JOIN reviews_evaluation evaluation ON evaluation.id = evaluation_id
WHERE contest_id = %(contest)s
"""
# Moves `check_at` on, unless a refresh has changed it since it was read or is changing it now.
POSTPONE = """
UPDATE judging_verdict SET check_at = %(new)s WHERE id = (
    SELECT id FROM judging_verdict WHERE id = %(verdict)s AND check_at = %(old)s
    FOR NO KEY UPDATE SKIP LOCKED
) RETURNING id
"""


@receiver(score_changed)
def on_score(contest_id: int, revised: bool = False, **_: Any) -> None:
    fetch(REQUEST_REFRESH, contest_id=contest_id)
    # After the commit, so that of two simultaneous votes the later check sees both.
    transaction.on_commit(partial(seal_if_crossed, contest_id, revised), robust=True)


def seal_if_crossed(contest_id: int, revised: bool = False) -> None:
    """Close the contest at the deciding vote, before anyone is handed another pair.

    `revised` says that a pair which was counted already has a new score, so `check_at` is void.
    """
    for row in fetch(AFTER_VOTE, contest=contest_id):
        if row.due or revised:
            _refresh_or_postpone(row.id)
        jobs.wake(row.job_id, after=ADVANCE_DELAY)  # if it is lost, the refresh request remains


def _refresh_or_postpone(verdict_id: int) -> None:
    verdict = with_order(Verdict.objects.select_related("contest")).filter(pk=verdict_id).first()
    if verdict is None or verdict.eliminated:
        return
    if verdict.undecided and (check_at := evidence.next_check(verdict, evidence.read(verdict))):
        fetch(POSTPONE, verdict=verdict.pk, old=verdict.check_at, new=check_at)
    else:  # a crossing, or a vote for the categories gate
        answer_requests([verdict.pk])


@receiver(evidence_withdrawn)
def on_withdrawal(contest_ids: list[int], **_: Any) -> None:
    request_refresh(Verdict.objects.filter(contest__in=contest_ids), Cause.WITHDRAWAL)


@receiver(votes_ran_out)
def on_last_vote(evaluation_id: int, **_: Any) -> None:
    request_refresh(Verdict.objects.filter(evaluation=evaluation_id), Cause.VOTE)


@receiver(decision_changed)
def overrule_the_judge(verdict: Verdict, **_: Any) -> None:
    if verdict.decision == Verdict.Decision.KEEP:
        request_refresh(confirmed_by(verdict), Cause.OVERRULED)


@receiver(eliminations_wanted)
def why_eliminated(evaluation: Evaluation, **_: Any) -> dict[int, str]:
    reasons = {}
    for run, decision, preference, gates in evaluation.verdicts.values_list(
        "contest__run", "decision", "preference", "gates"
    ):
        if decision == Verdict.Decision.STALE:
            reasons[run] = "its verdict went stale"
        elif decision == Verdict.Decision.KEEP:
            veto = next((gate.name for gate in gates if gate.status == Status.FAIL), None)
            reasons[run] = f"the {veto} gate vetoed it" if veto else "it did not win"
        elif preference == Verdict.Preference.SET_ASIDE:
            reasons[run] = "it was set aside"
    return reasons
