"""Whether one arm's answers show a trait more often, and whether the scores follow it."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from judging.stats.numbers import Floats, Interval

FEWEST_UNUSUAL = 10  # prompts on which a trait falls otherwise than it mostly does
ALPHA = 0.05  # over all the traits that are looked at together


def leaning(sides: ArrayLike, traits: int) -> int:
    """1 or -1 if that side clearly has the trait more often, else 0: a two-sided sign test.

    `sides` has a number for each prompt, above 0 for the challenger and below for the incumbent.
    """
    from scipy.special import bdtr

    ours, theirs = int((np.asarray(sides) > 0).sum()), int((np.asarray(sides) < 0).sum())
    clear = ours != theirs and 2 * bdtr(min(ours, theirs), ours + theirs, 0.5) <= ALPHA / traits
    return int(np.sign(ours - theirs)) if clear else 0


def pull(scores: Floats, sides: Floats, held_equal: Floats, traits: int) -> Interval | None:
    """What an answer's chance of winning gains when it alone has the trait, with an interval.

    One entry for each prompt. The interval holds for all the `traits` at once. It also covers the
    gain with nothing held equal, since holding equal what a trait depends on can make up a link.
    """
    if len(sides) - np.unique(sides, return_counts=True)[1].max(initial=0) < FEWEST_UNUSUAL:
        return None
    held, plain = (_slope(scores, sides, each, traits) for each in (held_equal, 0 * held_equal))
    if held is None or plain is None:
        return None
    lower, upper = min(held.lower, plain.lower), max(held.upper, plain.upper)
    return Interval(held.estimate, lower, upper, held.n)


def _slope(scores: Floats, sides: Floats, held_equal: Floats, traits: int) -> Interval | None:
    """Of a least-squares fit, whose level takes up one arm's being better anyway.

    The standard error is the larger of the classical one and HC3 (MacKinnon and White, 1985).
    """
    others = np.column_stack([np.ones(len(scores)), held_equal])
    own = sides - others @ np.linalg.lstsq(others, sides)[0]
    if (spread := own @ own) < 1:  # it can't be told apart from what is held equal
        return None
    slope = own @ scores / spread
    residuals = scores - others @ np.linalg.lstsq(others, scores)[0] - slope * own
    leverage = (own**2 / spread + 1 / len(scores)).clip(max=0.9)
    robust = ((own * residuals / (1 - leverage)) ** 2).sum() / spread**2
    error = np.sqrt(max(robust, scores.var() / spread))
    reach = NormalDist().inv_cdf(1 - ALPHA / traits / 2) * error + 1e-9
    return Interval(float(slope), float(slope - reach), float(slope + reach), len(scores))
