"""People's contests that go on from one that the judge decided alone. They have the last word."""

from django.db.models import Q, QuerySet

from judging.models import Verdict


def confirmations_of(verdict: Verdict) -> QuerySet[Verdict]:
    """Those that still hold. Only a challenger that was picked from several can have any."""
    evaluation = verdict.evaluation
    if evaluation.frozen_policy.decided_by != "judge" or evaluation.challenger_count == 1:
        return Verdict.objects.none()
    return _other_starts(verdict, decided_by="humans")


def confirmed_by(verdict: Verdict) -> QuerySet[Verdict]:
    """The judge's verdicts of which this one is a confirmation."""
    if verdict.evaluation.frozen_policy.decided_by != "humans" or not verdict.contest.continues_id:
        return Verdict.objects.none()
    return _other_starts(verdict, decided_by="judge")


def _other_starts(verdict: Verdict, decided_by: str) -> QuerySet[Verdict]:
    first = verdict.contest.continues_id or verdict.contest_id
    return Verdict.objects.filter(
        Q(contest=first) | Q(contest__continues=first),
        evaluation__workload=verdict.evaluation.workload_id,
        evaluation__policy__decided_by=decided_by,
        stale_reason="",
    )
