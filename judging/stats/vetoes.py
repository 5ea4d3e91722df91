"""When a gate vetoes: the challenger's excess is over the policy's limit and also beyond chance.

Each test has a risk: the most often that it may veto a challenger that is no worse. The risks are
small because they add up, and all gates together must stay under 5%. `benchmarks/gates.py` runs
these same functions on simulated arms.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from judging.stats.paired import Excess, excess

FAILURES_RISK = 0.003
CATEGORY_FAILURES_RISK = 0.0025
ACCEPTANCE_RISK = 0.01
PROBES_RISK = 0.005
# Among many categories or probes, some pass the limit by luck. Those that also pass this are told.
WORTH_TELLING_RISK = 0.05

# The challenger's and the incumbent's share of bad answers, for each draw of a prompt.
Shares = tuple[ArrayLike, ArrayLike]


class Finding(IntEnum):
    """In rising order of concern."""

    WITHIN_LIMIT = 0
    LIKELY_CHANCE = 1
    UNPROVEN = 2
    VETO = 3


@dataclass(frozen=True)
class Ruling:
    finding: Finding
    gap: Excess


def failures(shares: Shares, tolerance: float) -> Ruling:
    return _more_often(shares, tolerance, FAILURES_RISK)


def category_failures(categories: Mapping[str, Shares], tolerance: float) -> dict[str, Ruling]:
    return _in_each(categories, tolerance, CATEGORY_FAILURES_RISK)


def acceptance(shares: Shares, tolerance: float) -> Ruling:
    return _more_often(shares, tolerance, ACCEPTANCE_RISK)


def probes(by_probe: Mapping[str, Shares], tolerance: float) -> dict[str, Ruling]:
    return _in_each(by_probe, tolerance, PROBES_RISK)


def _more_often(shares: Shares, tolerance: float, risk: float) -> Ruling:
    gap = excess(*shares, confidence=1 - risk)
    if round(gap.difference, 9) <= tolerance:
        return Ruling(Finding.WITHIN_LIMIT, gap)
    return Ruling(Finding.VETO if _beyond_chance(gap, risk) else Finding.UNPROVEN, gap)


def _beyond_chance(gap: Excess, risk: float) -> bool:
    """By the paired bound, or else by the pooled test of two shares.

    Pairing helps where both arms fail the same prompts. On a handful of prompts it overlooks that
    one arm failing all of them, and the other none, is itself unlikely.
    """
    pooled = (gap.challenger + gap.incumbent) / 2
    error = math.sqrt(2 * pooled * max(0, 1 - pooled) / gap.n)
    return gap.lower > 0 or gap.difference > NormalDist().inv_cdf(1 - risk) * error


def _in_each(groups: Mapping[str, Shares], tolerance: float, risk: float) -> dict[str, Ruling]:
    """A ruling for each group, worst first, at one risk for all of them together.

    The risk is split among the groups where the arms differ often enough that a veto is possible
    (Tarone, 1990). So twenty clean categories do not hide the one that fails.
    """

    def could_fail(shares: Shares) -> bool:
        at_worst = np.maximum(*shares), np.minimum(*shares)
        return _more_often(at_worst, tolerance, risk).finding is Finding.VETO

    def rule(shares: Shares) -> Ruling:
        ruling = _more_often(shares, tolerance, risk_of_each)
        if ruling.finding is not Finding.UNPROVEN:
            return ruling
        worth_telling = excess(*shares, confidence=1 - WORTH_TELLING_RISK).lower > 0
        return ruling if worth_telling else Ruling(Finding.LIKELY_CHANCE, ruling.gap)

    risk_of_each = risk / max(1, sum(map(could_fail, groups.values())))
    rulings = [(name, rule(shares)) for name, shares in groups.items()]
    return dict(sorted(rulings, key=lambda entry: (-entry[1].finding, -entry[1].gap.difference)))
