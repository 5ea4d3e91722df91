"""The scores that findings rest on: people's and the judge's, kept apart."""

from dataclasses import dataclass
from typing import Any, Literal

from django.db.models import Count, F, Q, Sum

from judging.models import Verdict
from reviews.models import Pair

Basis = Literal["people", "judge"]
State = Pair.State


@dataclass(frozen=True)
class Evidence:
    pairs: list[Any]
    """All that have both answers, in order: `pk`, `prompt`, `state`, `position` and the scores."""
    scores: dict[Basis, dict[int, float]]
    """By the pair's id. A basis that has none is absent."""
    complete: set[Basis]
    """Those that are to get no more."""


def summary(verdict: Verdict) -> str:
    """It changes whenever the evidence does, and takes one query."""
    sums = Pair.objects.filter(contest=verdict.contest_id).aggregate(
        Count("human_score"),
        Count("judge_score"),
        answered=Count("pk", filter=~Q(state=State.WAITING)),
        votes=Sum(F("human_score") * (F("position") + 1)),
    )
    return repr(
        [*sums.values(), verdict.scored_until, verdict.undecided, verdict.evaluation.graded]
    )


def read(verdict: Verdict) -> Evidence:
    unpurged = Pair.objects.filter(contest=verdict.contest_id, prompt__purged=False)
    rows: list[Any] = list(
        unpurged.order_by("position").values_list(
            "pk", "position", "prompt", "prompt__category", "state", "for_human_review", "judged",
            "human_score", "judge_score", named=True,
        )
    )  # fmt: skip
    scores: dict[Basis, dict[int, float]] = {
        "people": _by_people(verdict, rows),
        "judge": _by_judge(rows) if verdict.evaluation.judge_id else {},
    }
    complete: set[Basis] = set() if verdict.undecided else {"people"}
    all_judged = len(rows) == verdict.evaluation.order.length and not any(map(_awaits_judge, rows))
    if all_judged or (not verdict.undecided and verdict.evaluation.frozen_policy.stop_early):
        complete.add("judge")
    answered = [row for row in rows if row.state != State.WAITING]
    return Evidence(answered, {basis: given for basis, given in scores.items() if given}, complete)


def _by_people(verdict: Verdict, rows: list[Any]) -> dict[int, float]:
    """Without the votes that confirm a slice, which must not be the ones that suggest it.

    A pair with a missing answer scores at once, so it counts only where people have got to.
    """
    if verdict.evaluation.frozen_policy.decided_by == "judge":
        return {}
    confirming = set(verdict.contest.confirming_pairs)
    scored = [row for row in rows if row.human_score is not None and row.pk not in confirming]

    def in_preference(row: Any) -> bool:
        return row.for_human_review and row.position < verdict.scored_until

    further = (row for row in scored if row.state == State.TO_COMPARE and not in_preference(row))
    reached = {row.prompt__category: row.position for row in further}  # by the categories gate
    return {
        row.pk: row.human_score
        for row in scored
        if in_preference(row) or row.position <= reached.get(row.prompt__category, -1)
    }


def _by_judge(rows: list[Any]) -> dict[int, float]:
    """For the same reason, only as far as the first pair that the judge has yet to score."""
    end = next((place for place, row in enumerate(rows) if _awaits_judge(row)), len(rows))
    return {row.pk: row.judge_score for row in rows[:end] if row.judge_score is not None}


def _awaits_judge(row: Any) -> bool:
    return row.state == State.WAITING or (row.state == State.TO_COMPARE and not row.judged)
