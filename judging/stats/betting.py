"""A betting confidence sequence for the challenger's mean score.

After Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting".
Votes run along the last axis of every array, so a simulation plays many contests at once.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from judging.stats.numbers import Floats

STEPS = (1, 2)
WEIGHTS = (0.6, 0.4)
MAX_STAKE = 0.9


@dataclass(frozen=True)
class Observations:
    """One entry per block, in review order. Without a judge, only `human` is given."""

    human: ArrayLike
    judge: ArrayLike | None = None
    block_mean: ArrayLike | None = None
    block_size: ArrayLike | None = None


@dataclass(frozen=True)
class Bets:
    scores: Floats
    """The human scores, less `trust` times the judge's departure from its block's mean."""
    trust: Floats
    stakes: Floats
    """One row for each of STEPS, before the limit that keeps the capital positive."""

    def first(self, votes: int) -> "Bets":
        return Bets(self.scores[..., :votes], self.trust[..., :votes], self.stakes[..., :votes])

    def log_capital(self, mean: float, side: int) -> Floats:
        """After each vote, the evidence that the true mean is above (+1) or below (-1) `mean`."""
        worst_loss = (mean if side > 0 else 1 - mean) + self.trust
        stakes = np.minimum(self.stakes, MAX_STAKE / np.maximum(worst_loss, 1))
        logs = np.log1p(stakes * (side * (self.scores - mean))).cumsum(axis=-1)
        return np.logaddexp(logs[0] + np.log(WEIGHTS[0]), logs[1] + np.log(WEIGHTS[1]))


def best_step(mean: float, side: int) -> float:
    """The most that one vote can add to `log_capital`, whatever the stake and the trust."""
    return float(np.log1p(MAX_STAKE * max(1, 2 * (1 - mean if side > 0 else mean))))


def place_bets(observations: Observations, margin: float) -> Bets:
    """Bets sized to tell apart means that are `margin` apart, each from earlier votes only."""
    scores = human = np.asarray(observations.human, dtype=float)
    human_errors = _errors(human)
    spread, trust = 2 + _before(human_errors**2), np.zeros_like(human)
    if observations.judge is not None:
        judge = np.asarray(observations.judge, dtype=float)
        sizes = np.asarray(observations.block_size)
        judge_errors = _errors(judge)
        together = _before(human_errors * judge_errors)
        # The priors: people move half as far as the judge, and it explains half of their spread.
        trust = ((0.75 + together) / (1.5 + _before(judge_errors**2))).clip(0, 1) * (sizes > 1)
        spread -= (1 - 1 / sizes) * (1 + trust * together)
        scores = human - trust * (judge - np.asarray(observations.block_mean))
    variance = spread / (np.arange(human.shape[-1]) + 10)
    return Bets(scores, trust, np.stack([step * margin / variance for step in STEPS]))


def _errors(scores: Floats) -> Floats:
    """Each score's distance from the running mean before it."""
    return scores - (0.5 + _before(scores)) / (np.arange(scores.shape[-1]) + 1)


def _before(values: Floats) -> Floats:
    """At each vote, the sum over earlier votes only, which keeps the bets predictable."""
    sums = np.zeros_like(values)
    np.cumsum(values[..., :-1], axis=-1, out=sums[..., 1:])
    return sums
