"""Latency quantiles with bounds from a bootstrap over groups of calls, such as bursts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from judging.stats.numbers import Floats, Interval

ROUNDS = 1000
# Under this many groups, resampling them says nothing, so calls are resampled instead.
FEWEST_GROUPS = 5
FEWEST_CALLS = 3


@dataclass(frozen=True)
class Timings:
    """One entry per call, at least one. `groups` labels the calls that are resampled together.

    A time that is None, NaN or infinite is a time-out. It counts as `timeout`, or as the slowest
    call if that took longer.
    """

    times: ArrayLike
    groups: ArrayLike
    timeout: float = 0.0


@dataclass(frozen=True)
class Comparison:
    challenger: float
    incumbent: float
    difference: Interval
    ratio: Interval


def quantile(timings: Timings, level: float) -> float:
    return float(np.quantile(_times(timings), level, method="inverted_cdf"))


def quantiles(
    timings: Timings,
    levels: Sequence[float] = (0.5, 0.95, 0.99),
    confidence: float = 0.95,
    seed: int = 0,
) -> list[Interval]:
    """One arm's quantiles, each with a two-sided interval."""
    (draws,) = _resample([timings], levels, seed)
    return [_interval(column, (1 + confidence) / 2, np.size(timings.times)) for column in draws.T]


def compare(
    challenger: Timings,
    incumbent: Timings,
    level: float = 0.95,
    confidence: float = 0.95,
    seed: int = 0,
) -> Comparison:
    """The arms' quantile at `level`, paired by group. Each bound is one-sided."""
    ours, theirs = (draws[:, 0] for draws in _resample([challenger, incumbent], [level], seed))
    calls = min(np.size(challenger.times), np.size(incumbent.times))
    difference = _interval(ours - theirs, confidence, calls)
    ratio = _interval(ours.clip(min=1e-3) / theirs.clip(min=1e-3), confidence, calls)
    if calls < FEWEST_CALLS:
        difference, ratio = _including(difference, 0), _including(ratio, 1)
    return Comparison(float(ours[0]), float(theirs[0]), difference, ratio)


def _times(arm: Timings) -> Floats:
    times = np.asarray(arm.times, dtype=float)
    finished = np.isfinite(times)
    return np.where(finished, times, times.max(where=finished, initial=arm.timeout))


def _resample(arms: list[Timings], levels: Sequence[float], seed: int) -> list[Floats]:
    """For each arm, a row of quantiles per round. Row 0 is the sample itself."""
    labels, units = np.unique(np.concatenate([arm.groups for arm in arms]), return_inverse=True)
    if labels.size < FEWEST_GROUPS:
        units = np.arange(units.size)
    samples = []
    for arm, own in zip(arms, np.split(units, [np.size(arms[0].times)]), strict=False):
        times = _times(arm)
        order = times.argsort(kind="stable")
        samples.append((times[order], own[order]))

    rng, shares = np.random.default_rng(seed), np.asarray(levels)
    draws = [np.empty((ROUNDS + 1, shares.size)) for _ in arms]
    weights = np.ones(units.max() + 1)
    for row in range(ROUNDS + 1):
        for (times, own), drawn in zip(samples, draws, strict=True):
            reached = weights[own].cumsum()
            drawn[row] = times[reached.searchsorted(shares * reached[-1])]
        weights = rng.standard_exponential(weights.size)
    return draws


def _interval(draws: Floats, confidence: float, calls: int) -> Interval:
    lower, upper = np.quantile(draws[1:], [1 - confidence, confidence]).tolist()
    return _including(Interval(float(draws[0]), lower, upper, calls), float(draws[0]))


def _including(interval: Interval, value: float) -> Interval:
    lower, upper = min(interval.lower, value), max(interval.upper, value)
    return Interval(interval.estimate, lower, upper, interval.n)
