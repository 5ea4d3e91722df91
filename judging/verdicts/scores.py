"""The scored pairs that descriptive figures rest on."""

from typing import Any

from django.db.models import Avg, Case, F, Q, QuerySet, When

from judging.models import Verdict
from reviews.models import Pair

BY_JUDGE = Q(contest__evaluation__policy__decided_by="judge")
IN_PREFERENCE = Q(score__isnull=False, is_screening=False) & (BY_JUDGE | Q(for_human_review=True))
# Past the unbroken prefix, pairs settled by rule have a score and their neighbours have none.
UNBROKEN = IN_PREFERENCE & Q(position__lt=F("contest__verdict__scored_until"))
LENGTH_SAMPLE = 500  # positions; enough for a ratio, and cheap to read on every refresh


def score_of(by_judge: bool) -> Case:
    """A pair's score in the preference: the sole judge's, or people's where they review it."""
    if by_judge:
        return Case(When(is_screening=False, then=F("judge_score")))
    return Case(When(for_human_review=True, then=F("human_score")))


def with_scores() -> QuerySet[Pair]:
    """Pairs with the `score` of whoever decides."""
    score = Case(When(BY_JUDGE, then=F("judge_score")), default=F("human_score"))
    return Pair.objects.annotate(score=score)


def scored_pairs() -> QuerySet[Any]:
    return with_scores().filter(UNBROKEN)


def mean_lengths(verdict: Verdict) -> tuple[float, float] | None:
    """Characters in the challenger's and the incumbent's answers, where both answered."""
    pairs = Pair.objects.filter(
        contest=verdict.contest_id, position__lt=LENGTH_SAMPLE, state=Pair.State.TO_COMPARE
    )
    means = pairs.aggregate(new=Avg("challenger_length"), old=Avg("incumbent_length"))
    return (means["new"], means["old"]) if means["new"] and means["old"] else None
