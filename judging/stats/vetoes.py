"""When a gate vetoes: the challenger's excess is over the policy's limit and also beyond chance.

Each test has a risk: the most often that it may veto a challenger that is no worse. The risks are
small because they add up, and all gates together must stay under 5%. `benchmarks/gates.py` runs
these same functions on simulated arms.

A prompt's repeats count once. So does a burst of timed calls, and bursts are taken to be
independent. Against a faultless incumbent, a probe of 200 prompts vetoes at 11 faults.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from judging.stats import costs, spells
from judging.stats.numbers import Floats
from judging.stats.paired import Excess, excess
from judging.stats.quantiles import Timings, compare, quantile

FAILURES_RISK = 0.003
CATEGORY_FAILURES_RISK = 0.0025
ACCEPTANCE_RISK = 0.01
PROBES_RISK = 0.005
SLOWER_RISK = 0.01  # for the first token, and again for the total time
ERRORS_RISK = 0.005
DEARER_RISK = 0.005
# Among many categories or probes, some pass the limit by luck. Those that also pass this are told.
WORTH_TELLING_RISK = 0.05

TAIL = 0.95  # the quantile of the times that is compared
CLEARLY_SLOWER = 1.1  # their ratio's lower bound must be over this
# A run's own calls are cut into stretches, each of which counts once, like a burst. A twentieth
# of the calls decide a p95, so one slow spell must not reach many stretches.
TIMED_STRETCHES = 10
ERROR_STRETCHES = 30
# A long spell does reach many, so a fault must also show in each of a few parts of the run.
TIMED_PARTS = 5
ERROR_PARTS = 3

# The challenger's and the incumbent's share of bad answers, for each draw of a prompt.
Shares = tuple[ArrayLike, ArrayLike]


class Finding(IntEnum):
    """In rising order of concern."""

    WITHIN_LIMIT = 0
    LIKELY_CHANCE = 1
    UNPROVEN = 2
    IN_A_SPELL = 3
    """Beyond chance, but in only a part of one run."""
    VETO = 4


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


def slower_in_bursts(ours: Timings, theirs: Timings, ratio: float, tolerance_ms: float) -> Finding:
    """Our p95 is over the limit when it passes theirs by both the ratio and the tolerance."""
    new, old = quantile(ours, TAIL), quantile(theirs, TAIL)
    if new <= max(ratio * old, old + tolerance_ms):
        return Finding.WITHIN_LIMIT
    clearly = compare(ours, theirs, TAIL, 1 - SLOWER_RISK).ratio.lower > CLEARLY_SLOWER
    return Finding.VETO if clearly else Finding.UNPROVEN


def slower_in_run(ours: Timings, theirs: Timings, ratio: float, tolerance_ms: float) -> Finding:
    """The same for calls in the order of sending, grouped in stretches."""
    return _if_throughout(
        slower_in_bursts(ours, theirs, ratio, tolerance_ms),
        (ours.times, theirs.times),
        TIMED_PARTS,
        lambda new, old: np.quantile(new, TAIL) > CLEARLY_SLOWER * np.quantile(old, TAIL),
    )


def errors_in_bursts(
    failed: Shares, bursts: tuple[ArrayLike, ArrayLike], tolerance: float
) -> Finding:
    """Takes each arm's first attempts and the burst of each. A burst counts once."""
    shared = np.intersect1d(*bursts)
    ours, theirs = (
        [np.asarray(calls)[np.equal(burst_of, burst)].mean() for burst in shared]
        for calls, burst_of in zip(failed, bursts, strict=True)
    )
    return _more_often((ours, theirs), tolerance, ERRORS_RISK).finding


def errors_in_run(failed: Shares, draws: int, tolerance: float) -> Finding:
    """Takes each arm's first attempts in the order of sending. A stretch of them counts once."""
    count = min(ERROR_STRETCHES, draws, *map(np.size, failed))

    def by_stretch(calls: Floats) -> Floats:
        failures = np.bincount(spells.stretches(calls.size, count), weights=calls)
        return np.asarray(failures * count / calls.size)

    ours, theirs = (by_stretch(np.asarray(calls, dtype=float)) for calls in failed)
    finding = _more_often((ours, theirs), tolerance, ERRORS_RISK).finding
    return _if_throughout(
        finding, failed, ERROR_PARTS, lambda new, old: new.mean() - old.mean() > tolerance
    )


def dearer(ours: costs.Spending, theirs: costs.Spending, limit: float) -> Finding:
    ratio = costs.ratio(ours, theirs, 1 - DEARER_RISK)
    if ratio.estimate <= limit:
        return Finding.WITHIN_LIMIT
    return Finding.VETO if ratio.lower > 1 else Finding.UNPROVEN


def _if_throughout(
    finding: Finding,
    calls: tuple[ArrayLike, ArrayLike],
    parts: int,
    is_worse: Callable[[Floats, Floats], Any],
) -> Finding:
    """A veto stands only if the challenger is worse in each part of the run."""
    if finding is not Finding.VETO:
        return finding
    parts = min(parts, *map(np.size, calls))
    ours, theirs = (np.array_split(np.asarray(side, dtype=float), parts) for side in calls)
    return finding if all(map(is_worse, ours, theirs)) else Finding.IN_A_SPELL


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
