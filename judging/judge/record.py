"""What to expect of a judge, from how it has followed people on a workload."""

from typing import NamedTuple

from django.contrib.postgres.aggregates import Corr
from django.db.models import Count, F, Q, QuerySet, Value
from django.db.models.functions import Coalesce

from judging.judge.services import instructions_of
from judging.stats.planning import JUDGE_CORRELATION
from models_registry.models import Arm
from reviews.models import Pair, Workload

FEWEST_PAIRS = 20
PRIOR_PAIRS = 8  # the weight of what is assumed of an unknown judge


class Record(NamedTuple):
    correlation: float
    """Of its scores with people's."""
    pairs: int
    """How many tell it. With none, the judge is taken to be a fair one."""


def picks_and_agreements(pairs: QuerySet[Pair]) -> tuple[int, int]:
    """In how many of these the judge and people both picked a side, and in how many the same."""
    both_picked = pairs.filter(
        ~Q(judge_score=0.5) & ~Q(human_score=0.5),
        state=Pair.State.TO_COMPARE,
        judge_score__isnull=False,
        human_score__isnull=False,
    )
    agree = Q(judge_score__gt=F("human_score") - 0.5, judge_score__lt=F("human_score") + 0.5)
    found = both_picked.aggregate(n=Count("pk"), same=Count("pk", filter=agree))
    return found["n"], found["same"]


def record_on(workload: Workload, judge: Arm | None) -> Record:
    """Under the instructions that it has now."""
    pairs = Pair.objects.filter(
        contest__evaluation__workload=workload,
        contest__evaluation__judge=judge,
        contest__evaluation__briefings__instructions=instructions_of(workload),
        contest__continues=None,
        state=Pair.State.TO_COMPARE,
        judged=True,
        human_score__isnull=False,
    )
    score = Coalesce("judge_score", Value(0.5))
    found = pairs.aggregate(n=Count("pk"), correlation=Corr("human_score", score))
    if found["n"] < FEWEST_PAIRS:
        return Record(JUDGE_CORRELATION, 0)
    total = found["n"] * (found["correlation"] or 0) + PRIOR_PAIRS * JUDGE_CORRELATION
    return Record(round(max(total / (found["n"] + PRIOR_PAIRS), 0), 2), found["n"])
