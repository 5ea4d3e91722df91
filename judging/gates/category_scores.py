"""A contest's scores by category. The gate and the page's table both read them."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from math import isnan, nan
from statistics import fmean
from typing import Any

from judging.models import Verdict
from reviews.models import Pair

State = Pair.State


@dataclass
class CategoryScores:
    scores: list[float] = field(default_factory=list)
    """One for each draw: first those that the preference met, then the others. NaN is a skip."""
    unscored: list[int] = field(default_factory=list)
    """For each other draw, in order, a pair that could be voted on."""
    awaited: int = 0
    """Draws whose answers are not in yet."""
    draws: int = 0
    judge_scores: list[float] = field(default_factory=list)

    @property
    def voted(self) -> list[float]:
        return [score for score in self.scores if not isnan(score)]


def by_category(verdict: Verdict) -> dict[str, CategoryScores]:
    return each_by_category([verdict])[verdict]


def each_by_category(field: list[Verdict]) -> dict[Verdict, dict[str, CategoryScores]]:
    pairs = Pair.objects.filter(contest__in=[verdict.contest_id for verdict in field])
    rows = defaultdict(list)
    for row in pairs.order_by("position").values_list(
        "pk", "contest", "position", "prompt__category", "state", "for_human_review", "skipped",
        "judged", "human_score", "judge_score", named=True,
    ):  # fmt: skip
        rows[row.contest].append(row)
    return {verdict: _by_category(verdict, rows[verdict.contest_id]) for verdict in field}


def _by_category(verdict: Verdict, rows: list[Any]) -> dict[str, CategoryScores]:
    policy = verdict.evaluation.frozen_policy
    by_judge = policy.decided_by == "judge"
    found: dict[str, CategoryScores] = defaultdict(CategoryScores)
    further: dict[str, list[float]] = defaultdict(list)
    out_of_turn: dict[str, list[float]] = defaultdict(list)
    picked = set() if by_judge else set(verdict.contest.confirming_pairs)
    for _, group in groupby(rows, lambda row: row.position // policy.votes_each):
        draw = list(group)
        name = draw[0].prompt__category
        category = found[name]
        category.draws += 1
        category.judge_scores += [row.judge_score for row in draw if row.judge_score is not None]
        score, open_pair = _score(draw, by_judge)
        if any(row.state == State.WAITING for row in draw):
            category.awaited += 1
        elif score is None:
            category.unscored += [open_pair] if open_pair else []
        elif draw[0].position < verdict.scored_until and any(row.for_human_review for row in draw):
            category.scores.append(score)
        else:
            # A missing answer scores at once, and a weak slice's pairs are picked for being weak.
            # Ahead of the other votes, either would skew the rate.
            out_of_turn[name].append(score)
            compared = {row.pk for row in draw if row.state == State.TO_COMPARE}
            if not category.unscored or (compared and not compared & picked):
                further[name] += out_of_turn.pop(name)
    for name, scores in further.items():
        found[name].scores += scores
    return dict(found)


def _score(draw: list[Any], by_judge: bool) -> tuple[float | None, int | None]:
    """The draw's mean score, or else a pair of it that is still to be scored."""
    compared = [row for row in draw if row.state == State.TO_COMPARE]
    given = [row.judge_score if by_judge else row.human_score for row in draw]
    scores = [score for score in given if score is not None]
    to_score = [
        row
        for row in compared
        if not (row.judged if by_judge else row.skipped or row.human_score is not None)
    ]
    if to_score and len(to_score) == len(compared):
        return None, to_score[0].pk
    if scores:
        return fmean(scores), None
    return nan if compared and not by_judge else None, None
