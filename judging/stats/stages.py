"""The gates' sample grows in stages. These are the tests for a stage that is not the last.

The last stage has the tests in `vetoes.py`, at their full risks. An earlier one ends the sample
only where the whole of it would all but surely say the same, as in Haybittle and Peto's
group-sequential design. So the early looks take almost nothing from the error rates.
"""

import math
from collections.abc import Iterable, Mapping
from enum import StrEnum
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from judging.stats import costs, vetoes
from judging.stats.paired import excess, proportion
from judging.stats.quantiles import Timings, compare
from judging.stats.vetoes import Shares

STAGES = (12, 30, 80, 250, 350, 500)  # in draws; after these, each doubles
PROBE_STAGES = (0.2, 0.5, 1.0)  # as shares of each probe's prompts
NEARLY_ALL = 0.8  # a stage with more of the sample than this is not worth stopping at
# Fewer draws could miss the one in a hundred that fails or runs away.
FEWEST_TO_PASS = 250

VETO_RISK = 0.001  # that the true excess is within the limit
PASS_RISK = 0.01  # that the whole sample would be over it
# Costs have long tails, so a finding must survive unseen draws that cost this many usual ones.
UNSEEN_COST = 20
# For a veto that the list prices did not foretell: three runaways of the incumbent's.
UNSEEN_RUNAWAYS = 3 * 100


class Early(StrEnum):
    """What a stage says of one test."""

    VETO = "veto"
    OPEN = "open"
    CLEAR = "clear"


class Stage(NamedTuple):
    draws: int
    whole: int

    @property
    def pass_confidence(self) -> float:
        """For a bound on what the whole sample would show, of which these draws are a part."""
        unseen = max(0, 1 - self.draws / self.whole)
        return NormalDist().cdf(NormalDist().inv_cdf(1 - PASS_RISK) * math.sqrt(unseen))


def after(draws: int, whole: int) -> int:
    """The size of the stage that follows one of `draws`."""
    following = next((size for size in STAGES if size > draws), 2 * draws)
    return following if following <= NEARLY_ALL * whole else whole


def next_share(share: float) -> float:
    """Of a probe's prompts."""
    return next((each for each in PROBE_STAGES if each > share), 1.0)


def together(findings: Iterable[Early]) -> Early:
    found = set(findings)
    return next((each for each in Early if each in found), Early.CLEAR)


def more_often(shares: Shares, tolerance: float, stage: Stage, among: int = 1) -> Early:
    """For failures or rejections. `among` is the number of such tests that share the risk."""
    if excess(*shares, confidence=1 - VETO_RISK / among).lower > tolerance:
        return Early.VETO
    is_clear = excess(*shares, confidence=stage.pass_confidence).upper <= tolerance
    return Early.CLEAR if is_clear else Early.OPEN


def in_each(
    groups: Mapping[str, Shares], wholes: Mapping[str, int], tolerance: float, risk: float
) -> dict[str, Early]:
    """For categories or probes. `wholes` has each one's size in the whole sample, seen or not.

    `risk` is that of the last stage's test. A small group passes once it can't reach a veto there.
    """
    squared = NormalDist().inv_cdf(1 - risk) ** 2

    def rule(name: str, whole: int) -> Early:
        shares = groups.get(name, ([], []))
        least_for_veto = squared / (whole + squared / 2)  # against an incumbent that never fails
        stage = Stage(int(np.size(shares[0])), whole)
        return more_often(shares, max(tolerance, least_for_veto), stage, among=len(wholes))

    return {name: rule(name, whole) for name, whole in wholes.items()}


def dearer(
    ours: costs.Spending,
    theirs: costs.Spending,
    limit: float,
    cheap: float,
    stage: Stage,
    foretold: bool = False,
) -> Early:
    """It is clear only once it is also plain whether the ratio is under `cheap`."""
    unseen = UNSEEN_COST if foretold else UNSEEN_RUNAWAYS
    if costs.ratio(ours, theirs, 1 - VETO_RISK).lower > max(limit, _margin(theirs, unseen)):
        return Early.VETO
    likely = costs.ratio(ours, theirs, stage.pass_confidence)
    is_plain = likely.lower > cheap or is_cheaper(ours, theirs, cheap)
    is_within = likely.upper * _margin(ours, UNSEEN_COST) <= limit
    return Early.CLEAR if is_plain and is_within else Early.OPEN


def is_cheaper(ours: costs.Spending, theirs: costs.Spending, cheap: float) -> bool:
    return costs.ratio(ours, theirs, 1 - VETO_RISK).upper * _margin(ours, UNSEEN_COST) < cheap


def foretells_veto(price_ratio: float, limit: float) -> bool:
    """Whether the challenger would be over the limit even if it used only half the tokens."""
    return round(price_ratio, 9) >= 2 * limit


def _margin(spending: costs.Spending, unseen: float) -> float:
    return 1 + unseen / max(1, int(np.size(spending.cost)))


def slower(
    ours: Timings, theirs: Timings, ratio: float, tolerance_ms: float, stage: Stage
) -> Early:
    """For a run's own calls. It never vetoes, since a provider's bad spell can cover a stage."""
    if stage.draws < FEWEST_TO_PASS:
        return Early.OPEN
    gap = compare(ours, theirs, vetoes.TAIL, stage.pass_confidence)
    is_within = gap.ratio.upper <= ratio or gap.difference.upper <= tolerance_ms
    return Early.CLEAR if is_within else Early.OPEN


def errors(failed: Shares, tolerance: float) -> Early:
    """The same for a run's first attempts."""
    ours, theirs = (proportion(float(np.sum(calls)), int(np.size(calls))) for calls in failed)
    return Early.CLEAR if ours.upper - theirs.lower <= tolerance else Early.OPEN
