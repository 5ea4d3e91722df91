"""The pairs that more than one person reviewed."""

from typing import Any

from django.db.models import F, QuerySet

from reviews.reviewing.models import Kind, Vote

Opinions = dict[int, float]  # the challenger's score, by reviewer


def second_reviews() -> QuerySet[Vote]:
    return Vote.objects.standing().filter(kind=Kind.SECOND)


def disputed_pairs() -> QuerySet[Vote, Any]:
    """Their ids, as a subquery. A pair's score is its first vote's."""
    return second_reviews().exclude(score=F("pair__human_score")).values("pair")


def opinions(seconds: QuerySet[Vote]) -> list[Opinions]:
    """Everyone's score, for each pair that has one of these second reviews."""
    by_pair: dict[int, Opinions] = {}
    votes = Vote.objects.opinions().filter(pair__in=seconds.values("pair"))
    for pair, reviewer, score in votes.values_list("pair", "reviewer", "score"):
        by_pair.setdefault(pair, {})[reviewer] = score
    return list(by_pair.values())
