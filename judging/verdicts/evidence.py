"""A contest's stored scores, as the observations that the rule reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from accounts.sql import fetch
from judging.models import Verdict
from judging.stats import rule
from reviews.models import Pair

# The first pair that is still without its vote.
GAP = """
FROM reviews_pair
WHERE contest_id = %(contest)s AND lead AND state = 'compared' AND human_score IS NULL
  AND NOT skipped
ORDER BY position LIMIT 1
"""
# For each block before it: how many pairs count, whether one is waiting, the lead's two scores,
# the judge's mean, and where it ends. As one array, which loads far faster than rows.
BLOCKS = f"""
SELECT ARRAY(
    SELECT ARRAY[
        count(*) FILTER (WHERE state <> 'left_out'),
        bool_or(state = 'waiting' OR (%(judged)s AND state = 'compared' AND NOT judged))::int,
        max(coalesce(human_score, 0.5)) FILTER (WHERE lead),
        max(coalesce(judge_score, 0.5)) FILTER (WHERE lead),
        avg(coalesce(judge_score, 0.5)) FILTER (WHERE state <> 'left_out'),
        max(position)
    ]
    FROM reviews_pair
    WHERE contest_id = %(contest)s AND position < coalesce((SELECT position {GAP}), 2147483647)
    GROUP BY block ORDER BY block
)
"""


@dataclass(frozen=True)
class Evidence:
    """The unbroken prefix: one observation for each block, and where each block ends."""

    observations: rule.Observations
    ends: list[int]
    reached: int
    """How many positions of the order the prefix covers."""
    blocks: int = 0
    """How many blocks it covers, up to its last observation."""
    lengths: tuple[np.ndarray, np.ndarray] | None = None
    """The two sides' lengths, where the judge decides alone."""


def terms(verdict: Verdict) -> dict[str, Any]:
    """The rule's settings for this verdict."""
    rules = verdict.evaluation.rules
    return {
        "bar": rules.bar,
        "target": rules.target,
        "alpha": rules.alpha,
        "challengers": verdict.evaluation.challenger_count,
        "cost_route": verdict.cost_route_open,
    }


def gather(verdict: Verdict) -> Evidence:
    if verdict.evaluation.rules.decided_by == "judge":
        return judge_alone(verdict)
    judged = verdict.evaluation.judge_id is not None
    ((blocks,),) = fetch(BLOCKS, contest=verdict.contest_id, judged=judged)
    rows = np.array(blocks, dtype=float).reshape(-1, 6)
    rows = rows[np.cumsum(rows[:, 1]) == 0]
    counted = np.flatnonzero(rows[:, 0])
    size, _, human, judge, mean, ends = rows[counted].T
    return Evidence(
        rule.Observations(human, judge, mean, size) if judged else rule.Observations(human),
        ends.astype(int).tolist(),
        reached=int(rows[-1, 5]) + 1 if len(rows) else 0,
        blocks=int(counted.max(initial=-1)) + 1,
    )


def judge_alone(verdict: Verdict) -> Evidence:
    """The judge's scores in place of people's, without the pairs it could not score."""
    pairs = Pair.objects.filter(contest=verdict.contest_id).order_by("position")
    unjudged = pairs.filter(judged=False).exclude(state=Pair.State.LEFT_OUT)
    reached = unjudged.values_list("position", flat=True).first()
    if reached is None:
        reached = verdict.contest.asked
    scored = pairs.filter(position__lt=reached, judge_score__isnull=False).values_list(
        "position", "judge_score", "challenger_length", "incumbent_length"
    )
    ends, scores, challenger, incumbent = np.array(scored, dtype=float).reshape(-1, 4).T
    return Evidence(
        rule.Observations(scores),
        ends.astype(int).tolist(),
        reached,
        lengths=(challenger, incumbent),
    )


def decide(verdict: Verdict, evidence: Evidence) -> rule.Result:
    settings = terms(verdict) | {"complete": evidence.reached >= verdict.evaluation.prompt_count}
    if evidence.lengths:
        return rule.decide_by_judge(evidence.observations.human, *evidence.lengths, **settings)
    return rule.decide(evidence.observations, **settings)


def next_check(verdict: Verdict, evidence: Evidence) -> int | None:
    """How many blocks must be scored before the rule can stop. None if it stops now."""
    soonest = rule.soonest_crossing(evidence.observations, **terms(verdict))
    if not soonest or evidence.reached >= verdict.evaluation.prompt_count:
        return None
    return evidence.blocks + soonest
