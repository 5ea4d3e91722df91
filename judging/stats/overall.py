"""The win rate over all prompts, with identical answers as ties.

The preference leaves those prompts out. Where too few remain for it to decide, this still bounds
how much a switch can lose.
"""

import numpy as np
from numpy.typing import ArrayLike

from judging.stats.betting import Observations
from judging.stats.numbers import Interval
from judging.stats.paired import excess

# With more of the answers differing than this, the bound is a second look at the same test.
FEW_DIFFER = 0.5


def overall_rate(
    observations: Observations,
    estimate: float,
    differing: ArrayLike,
    identical: int,
    confidence: float,
) -> Interval:
    """Each bound is one-sided, and holds for one look, when the prompts have run out.

    `differing` is the share of each observation's pairs that differ, and `identical` counts the
    blocks where none does. `estimate` is the preference's, which length control may have lowered.
    """
    scores = np.asarray(observations.human, dtype=float)
    if not scores.size + identical:
        return Interval(0.5, 0.0, 1.0, 0)
    lowered = max(0.0, scores.mean() - estimate) if scores.size else 0.0
    doubt = np.asarray(observations.unvoted) / 2

    def net_won(side: int) -> tuple[float, float]:
        """The net share of prompts won and its bound, with skipped pairs on that side too."""
        leads = 2 * (scores - lowered + side * doubt - 0.5) * np.asarray(differing)
        leads = np.concatenate([leads.clip(-1, 1), np.zeros(identical)])
        gap = excess(leads.clip(min=0), -leads.clip(max=0), confidence)
        return gap.difference, gap.upper if side > 0 else gap.lower

    (least, lower), (most, upper) = net_won(-1), net_won(+1)
    middle = 0.5 + (least + most) / 4
    return Interval(middle, 0.5 + lower / 2, 0.5 + upper / 2, scores.size + identical)
