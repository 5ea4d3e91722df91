"""Cost per accepted answer, with delta-method bounds on its logarithm and prompts as the units.

A figure with no finite value, as when nothing was accepted, is `math.inf`.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from judging.stats.numbers import Floats, Interval


@dataclass(frozen=True)
class Spending:
    """One entry per prompt: the cost of all its attempts, and how many answers were accepted."""

    cost: ArrayLike
    accepted: ArrayLike


@dataclass(frozen=True)
class _Rate:
    value: float
    influence: Floats
    """What each prompt adds to the error of the rate's logarithm."""
    unaccepted: bool


def per_accepted(spending: Spending, confidence: float = 0.95) -> Interval:
    """One arm's cost per accepted answer, with a two-sided interval."""
    rate = _rate(spending)
    lower, upper = _bounds(rate.value, rate.influence, (1 + confidence) / 2)
    if rate.unaccepted:
        return Interval(math.inf, lower, math.inf, rate.influence.size)
    return Interval(rate.value, lower, upper, rate.influence.size)


def ratio(challenger: Spending, incumbent: Spending, confidence: float = 0.95) -> Interval:
    """The challenger's cost per accepted answer over the incumbent's, on the same prompts.

    Each bound is one-sided. Two free arms, or two with nothing accepted, have a ratio of 1.
    """
    ours, theirs = _rate(challenger), _rate(incumbent)
    prompts = ours.influence.size
    if ours.unaccepted and theirs.unaccepted:
        return Interval(1.0, 0.0, math.inf, prompts)
    value = ours.value / theirs.value if theirs.value else math.inf if ours.value else 1.0
    lower, upper = _bounds(value, ours.influence - theirs.influence, confidence)
    if ours.unaccepted:
        return Interval(math.inf, lower, math.inf, prompts)
    if theirs.unaccepted:
        return Interval(0.0, 0.0, upper, prompts)
    return Interval(value, lower, upper, prompts)


def _rate(spending: Spending) -> _Rate:
    cost, accepted = np.asarray(spending.cost, float), np.array(spending.accepted, float)
    unaccepted = not accepted.any()
    if unaccepted:
        # Half an answer stands in, for the one bound that exists.
        accepted[:1] = 0.5
    if not cost.any():
        return _Rate(0.0, np.zeros_like(cost), unaccepted)
    influence = cost / cost.sum() - accepted / accepted.sum()
    return _Rate(float(cost.sum() / accepted.sum()), influence, unaccepted)


def _bounds(value: float, influence: Floats, confidence: float) -> tuple[float, float]:
    from scipy.special import stdtrit

    if (prompts := influence.size) < 2:
        return 0.0, math.inf
    error = math.sqrt((influence**2).sum() * prompts / (prompts - 1))
    factor = math.exp(stdtrit(prompts - 1, confidence) * error)
    return value / factor, value * factor
