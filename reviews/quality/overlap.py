"""The pairs that more than one person reviewed."""

from collections import Counter
from typing import Any, NamedTuple

from django.contrib.postgres.aggregates import ArrayAgg
from django.db import connection
from django.db.models import F, QuerySet

from reviews.models import Kind, Vote
from reviews.quality.agreement import krippendorff_alpha


class Opinions(NamedTuple):
    reviewers: tuple[int, ...]
    scores: tuple[float, ...]  # the challenger's


def second_reviews() -> QuerySet[Vote]:
    return Vote.objects.standing().filter(kind=Kind.SECOND)


def disputed_pairs() -> QuerySet[Vote, Any]:
    """Their ids, as a subquery. A pair's score is its first vote's."""
    return second_reviews().exclude(score=F("pair__human_score")).values("pair")


def opinions(**only: Any) -> Counter[Opinions]:
    """Everyone's scores on the pairs that have a second review, and how many pairs have each."""
    votes = Vote.objects.opinions().filter(pair__in=second_reviews().values("pair"), **only)
    by_pair = votes.values("pair").annotate(who=ArrayAgg("reviewer"), said=ArrayAgg("score"))
    sql, values = by_pair.query.sql_with_params()
    with connection.cursor() as cursor:  # Django can't group by aggregates
        cursor.execute(f"SELECT who, said, count(*) FROM ({sql}) pairs GROUP BY who, said", values)
        return Counter({Opinions(tuple(who), tuple(said)): n for who, said, n in cursor.fetchall()})


def alpha(twice: Counter[Opinions]) -> float | None:
    return krippendorff_alpha(each.scores for each in twice.elements())
