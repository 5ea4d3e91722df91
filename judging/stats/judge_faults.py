"""Whether a judge is biased, no better than chance, or better than another: each beyond chance.

A score is 1 where the challenger is preferred, 0.5 for a tie and 0 for a loss. Pairs of one prompt
are not independent, so each test adds them up by `prompts` first.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from judging.stats.judge_worth import LEAST_CORRELATION, TRIAL_BLOCKS
from judging.stats.numbers import Floats, Interval
from judging.stats.paired import excess

# The chance of a false warning of each of the four kinds, so that together they stay under 5%.
FALSE_ALARMS = 0.0125
LEAST_LEAN = 0.05  # a smaller one is not worth a warning, however sure it is


@dataclass(frozen=True)
class Difference:
    """In agreement with people: one judge's less another's, on the same pairs."""

    interval: Interval
    errors: float
    """How many standard errors it is from none."""

    def is_beyond_chance(self, tries: int = 1) -> bool:
        """At 5%, which `tries` comparisons share."""
        return abs(self.errors) > _critical(0.05 / tries)


def position_lean(firsts: ArrayLike, prompts: ArrayLike) -> int:
    """1 if it favours the answer shown first, -1 if the second, or else 0.

    `firsts` has 1 for each reply that picked the first, and 0 for each that picked the second.
    """
    return _lean(np.asarray(firsts, float) - 0.5, prompts, _critical(FALSE_ALARMS))


def lean(
    judge: ArrayLike, people: ArrayLike, sides: ArrayLike, prompts: ArrayLike, among: int = 1
) -> int:
    """1 if it favours one kind of answer, such as the longer, -1 if the other kind, or else 0.

    `sides` is 1 where the challenger's answer is of that kind, -1 where the incumbent's is, and 0
    where neither is. `among` kinds share the chance of a false warning.

    A judge that merely errs at random picks people's favourite less often than they do. So it must
    pick a kind both more often than people, and more than half the time.
    """
    side = np.asarray(sides, float)
    its, theirs, groups = (np.asarray(each)[side != 0] for each in (judge, people, prompts))
    side, critical = side[side != 0], _critical(FALSE_ALARMS / among)
    beyond_people = _lean((its - theirs) * side, groups, critical)
    return beyond_people if beyond_people == _lean((its - 0.5) * side, groups, critical) else 0


def skill(
    judge: ArrayLike, people: ArrayLike, prompts: ArrayLike
) -> Literal["none", "slight", "not shown to be low"]:
    """By its correlation with people around a tie, which is 0 for a coin, whichever arm wins."""
    its, theirs = np.asarray(judge, float) - 0.5, np.asarray(people, float) - 0.5
    n = np.unique(np.asarray(prompts)[theirs != 0]).size
    if n < TRIAL_BLOCKS:
        return "not shown to be low"
    # On Fisher's scale, where a correlation's standard error is 1/√(n − 3).
    found = math.atanh(np.clip(_cosine(its, theirs), -0.999, 0.999))
    reach = NormalDist().inv_cdf(1 - FALSE_ALARMS) / math.sqrt(n - 3)
    if its.any() and found + reach >= math.atanh(LEAST_CORRELATION):
        return "not shown to be low"
    return "slight" if found > reach else "none"


def correlation(judge: ArrayLike, people: ArrayLike, contests: ArrayLike) -> float:
    """Within contests: a judge saves no votes by telling a strong challenger from a weak one."""
    _, contest, sizes = np.unique(contests, return_inverse=True, return_counts=True)
    its, theirs = (np.asarray(scores, float) for scores in (judge, people))
    return _cosine(
        *(each - (np.bincount(contest, each) / sizes)[contest] for each in (its, theirs))
    )


def difference(one: ArrayLike, other: ArrayLike, prompts: ArrayLike) -> Difference:
    """Each has a judge's agreement with people on each pair, from 0 to 1."""
    ours, theirs = np.asarray(one, float), np.asarray(other, float)
    sums = _by_prompt(ours - theirs, prompts)
    # Scaled so that no prompt weighs more than 1, which is what the interval takes.
    most = max(np.abs(sums).max(), 1)
    found = excess(sums.clip(min=0) / most, -sums.clip(max=0) / most, confidence=0.975)
    scale = most * sums.size / ours.size
    lower, upper = max(found.lower * scale, -1), min(found.upper * scale, 1)
    return Difference(Interval(found.difference * scale, lower, upper, ours.size), _errors(sums))


def _lean(values: Floats, prompts: ArrayLike, critical: float) -> int:
    if not values.size or abs(values.mean()) < LEAST_LEAN:
        return 0
    errors = _errors(_by_prompt(values, prompts))
    return int(np.sign(errors)) if abs(errors) > critical else 0


def _by_prompt(values: Floats, prompts: ArrayLike) -> Floats:
    return np.bincount(np.unique(prompts, return_inverse=True)[1], values).astype(float)


def _errors(sums: Floats) -> float:
    """As in McNemar's test: a few prompts can't make it large, however they agree."""
    spread = math.sqrt((sums**2).sum())
    return float(sums.sum() / spread) if spread > 1e-9 else 0.0


def _cosine(one: Floats, other: Floats) -> float:
    spreads = math.sqrt((one**2).sum() * (other**2).sum())
    return float(one @ other / spreads) if spreads > 1e-9 else 0.0


def _critical(alpha: float) -> float:
    return NormalDist().inv_cdf(1 - alpha / 2)
