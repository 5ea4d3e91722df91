"""Shares and differences of shares, with bounds that hold for few prompts and rare events."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from judging.stats.numbers import Interval, last_where


@dataclass(frozen=True)
class Excess:
    challenger: float
    incumbent: float
    difference: float
    lower: float
    upper: float
    n: int


def excess(challenger: ArrayLike, incumbent: ArrayLike, confidence: float = 0.95) -> Excess:
    """How far the challenger's mean is above the incumbent's; each bound is one-sided.

    Takes one mean in [0, 1] per prompt and arm. This is Tango's score interval for paired
    proportions (1998), in units of the typical disagreement so that it serves means of repeats:
    `lower` is above zero when the differences' sum over their root sum of squares passes z.
    """
    ours, theirs = np.asarray(challenger, dtype=float), np.asarray(incumbent, dtype=float)
    if not ours.size:
        return Excess(0.0, 0.0, 0.0, -1.0, 1.0, 0)
    gaps = ours - theirs
    unit = float((gaps**2).sum() / np.abs(gaps).sum()) if gaps.any() else 1.0
    more, fewer = float(gaps.clip(min=0).mean()) / unit, float(-gaps.clip(max=0).mean()) / unit
    reach = NormalDist().inv_cdf(confidence) / math.sqrt(gaps.size)
    return Excess(
        challenger=float(ours.mean()),
        incumbent=float(theirs.mean()),
        difference=round(float(gaps.mean()), 12),  # so that exactly a tolerance is not over it
        lower=unit * _tango_lower(more, fewer, reach),
        upper=-unit * _tango_lower(fewer, more, reach),
        n=gaps.size,
    )


def proportion(hits: float, n: int, confidence: float = 0.95) -> Interval:
    """A share with its two-sided Wilson interval. `hits` may be fractional, as with ties."""
    if not n:
        return Interval(0.0, 0.0, 1.0, 0)
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    centre = (hits + z**2 / 2) / (n + z**2)
    reach = z * math.sqrt(hits * (n - hits) / n + z**2 / 4) / (n + z**2)
    share = hits / n
    return Interval(
        share, max(0, min(share, centre - reach)), min(1, max(share, centre + reach)), n
    )


def _tango_lower(more: float, fewer: float, reach: float) -> float:
    def too_low(gap: float) -> bool:
        # The likeliest share of prompts that go the other way, were `gap` the true difference.
        linear = (2 - more + fewer) * gap - more - fewer
        other_way = (math.sqrt(max(0, linear**2 + 8 * fewer * gap * (1 - gap))) - linear) / 4
        return more - fewer - gap > reach * math.sqrt(max(0, 2 * other_way + gap * (1 - gap)))

    return last_where(too_low, -1.0, more - fewer)
