"""The win rate with length held equal.

A logistic fit of the scores on the difference in length, read off at no difference,
after Dubois et al., "Length-Controlled AlpacaEval". A tie is half a win.
"""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from judging.stats.numbers import Floats, Interval

# Prior standard deviations, in logits: the advantage at equal length, the slope on the relative
# difference, and the step for being the longer at all. When one arm is always much longer, the
# data can't tell these apart, and the interval stays wide.
PRIOR_SD = np.array([1.0, 10.0, 2.0])
# Added to both lengths, so that a few more words in a one-line answer are not verbosity.
PADDING_CHARACTERS = 100


def at_equal_length(
    scores: ArrayLike,
    challenger_lengths: ArrayLike,
    incumbent_lengths: ArrayLike,
    confidence: float = 0.95,
) -> Interval:
    """One entry per prompt, lengths in characters. Each bound is one-sided at `confidence`."""
    won = np.asarray(scores, dtype=float)
    if not won.size:
        return Interval(0.5, 0.0, 1.0, 0)
    design = _design(np.asarray(challenger_lengths, float), np.asarray(incumbent_lengths, float))
    weights = _fit(design, won)
    fitted = _expit(design @ weights)
    # Ties make scores vary less than coin flips; two coin flips are added for small samples.
    dispersion = (((won - fitted) ** 2).sum() + 0.5) / ((fitted * (1 - fitted)).sum() + 0.5)
    error = np.sqrt(np.linalg.inv(_curvature(design, fitted, dispersion))[0, 0])
    reach = NormalDist().inv_cdf(confidence) * error
    # Undo the prior's pull on the level, so that equal lengths give back the raw rate.
    rates = _expit(weights[0] + np.array([0, -reach, reach])) + won.mean() - fitted.mean()
    estimate, lower, upper = rates.clip(0, 1).tolist()
    return Interval(estimate, lower, upper, won.size)


def _design(ours: Floats, theirs: Floats) -> Floats:
    relative = (ours - theirs) / (ours + theirs + 2 * PADDING_CHARACTERS)
    # The step counts only as far as each arm is sometimes the longer one.
    longer = np.sign(relative)
    return np.column_stack([np.ones(ours.size), relative, longer * longer.std()])


def _fit(design: Floats, won: Floats) -> Floats:
    weights = np.zeros(PRIOR_SD.size)
    for _ in range(100):
        fitted = _expit(design @ weights)
        gradient = design.T @ (won - fitted) - weights / PRIOR_SD**2
        step = np.linalg.solve(_curvature(design, fitted), gradient)
        weights += step
        if np.abs(step).max() < 1e-8:
            return weights
    raise ArithmeticError("The fit on length did not converge.")


def _curvature(design: Floats, fitted: Floats, dispersion: float = 1.0) -> Floats:
    return (design.T * (fitted * (1 - fitted))) @ design / dispersion + np.diag(PRIOR_SD**-2)


def _expit(logits: Floats) -> Floats:
    return (1 + np.tanh(logits / 2)) / 2
