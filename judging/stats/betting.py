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
    stakes: Floats

    def first(self, votes: int) -> "Bets":
        return Bets(self.scores[..., :votes], self.stakes[..., :votes])

    def log_capital(self, mean: float, side: int) -> Floats:
        """After each vote, the evidence that the true mean is above (+1) or below (-1) `mean`."""
        logs = np.log1p(self.stakes * (side * (self.scores - mean))).cumsum(axis=-1)
        return np.logaddexp(logs[0] + np.log(WEIGHTS[0]), logs[1] + np.log(WEIGHTS[1]))


def place_bets(observations: Observations, margin: float) -> Bets:
    human = np.asarray(observations.human, dtype=float)
    scores, trust = human, np.zeros_like(human)
    if observations.judge is not None:
        surprise = np.asarray(observations.judge, float) - np.asarray(observations.block_mean)
        trust = (0.25 + _before(surprise * (human - 0.5))) / (0.5 + _before(surprise**2))
        trust = trust.clip(0, 1) * (np.asarray(observations.block_size) > 1)
        scores = human - trust * surprise
    count = np.arange(1, human.shape[-1] + 1)
    mean = (0.5 + _before(scores)) / count
    variance = (2 + _before((scores - mean) ** 2)) / (count + 9)
    stakes = [np.minimum(step * margin / variance, MAX_STAKE / (1 + trust)) for step in STEPS]
    return Bets(scores, np.stack(stakes))


def _before(values: Floats) -> Floats:
    """At each vote, the sum over earlier votes only, which keeps the bets predictable."""
    sums = np.zeros_like(values)
    np.cumsum(values[..., :-1], axis=-1, out=sums[..., 1:])
    return sums
