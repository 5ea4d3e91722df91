"""Has the challenger collapsed in one category? Two bets on that category's scores tell.

One is against a win rate of a half, and the other against a collapse. Like the preference, they
may be looked at after every vote.

With four categories, ten losses in ten are a veto, and three wins in three end a category's
votes.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from judging.stats.numbers import Floats

Finding = Literal["collapsed", "sound", "open"]

LEAST_SHARE = 0.05  # of the traffic, for a category to be given votes of its own
MOST_VOTES = 50  # a category that is still open with this many gets no more
FAR_UNDER = 0.35  # no category with a higher win rate has collapsed
COLLAPSE = 0.25  # a category is sound once a win rate this low is ruled out
FALSE_ALARMS = 0.015  # a ceiling, over all categories; benchmarks/gates.py simulates the rate
MISSES = 0.1  # the same for a category at COLLAPSE that is found sound
STAKES = {"collapsed": (1.2, 1.9), "sound": (1.2, 2.4)}


def weigh(scores: ArrayLike, categories: int) -> Finding:
    """`scores` are in the order of review. NaN is a skipped pair, which goes against both bets.

    `categories` is how many share the chance of a false alarm.
    """
    seen = np.asarray(scores, dtype=float)
    if np.isnan(seen).all():
        return "open"
    if np.nanmean(seen) <= FAR_UNDER:
        gains = 0.5 - np.nan_to_num(seen, nan=1)
        return "collapsed" if _peak(gains, "collapsed") >= categories / FALSE_ALARMS else "open"
    gains = np.nan_to_num(seen, nan=0) - COLLAPSE
    return "sound" if _peak(gains, "sound") >= 1 / MISSES else "open"


def _peak(gains: Floats, finding: Finding) -> float:
    """The most that a capital of 1, spread evenly over the stakes, has grown to."""
    logs = np.log1p(np.outer(STAKES[finding], gains)).cumsum(axis=1)
    return float(np.exp(logs.clip(max=50)).mean(axis=0).max())
