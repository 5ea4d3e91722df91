"""When a judge that assists people stops being worth its calls.

A judge whose scores have correlation ρ with people's saves a little under ρ² of their votes.
Blocks run along the last axis of every array.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from judging.stats.betting import Observations
from judging.stats.numbers import Floats

# The judge is found useless once its correlation over the latest blocks is under LEAST_CORRELATION
# by STANDARD_ERRORS. Dropping a good judge costs people's time, so the doubt is in its favour.
TRIAL_BLOCKS = 24
LATEST_BLOCKS = 100
LEAST_CORRELATION = 0.3
STANDARD_ERRORS = 2
# The judge works at least this far ahead of reviewers. These blocks are paid for, and reviewers may
# hold their pairs, so it is dropped only after them.
BLOCKS_IN_HAND = 8


def blocks_until_dropped(observations: Observations, earliest: int = 0) -> NDArray[np.intp]:
    """After how many blocks the judge is dropped, or 0 if it is not. They may be still to come.

    No finding is made on fewer than `earliest` blocks.
    """
    human = np.asarray(observations.human, dtype=float)
    if observations.judge is None or not human.shape[-1]:
        return np.zeros(human.shape[:-1], np.intp)
    has_part = np.broadcast_to(np.asarray(observations.block_size) > 1, human.shape)
    people, judge = human * has_part, np.asarray(observations.judge, dtype=float) * has_part
    n = _over_latest(has_part.astype(float))

    def covariance(one: Floats, other: Floats) -> Floats:
        return n * _over_latest(one * other) - _over_latest(one) * _over_latest(other)

    people_vary = covariance(people, people)
    spreads = np.sqrt((people_vary * covariance(judge, judge)).clip(min=1e-9))
    # The bound is on Fisher's scale, where a correlation's standard error is 1/√(n − 3).
    least = np.tanh(np.arctanh(LEAST_CORRELATION) - STANDARD_ERRORS / np.sqrt((n - 3).clip(min=1)))
    # A judge whose scores never vary is no help, and needs no benefit of the doubt.
    is_useless = (covariance(people, judge) / spreads < least) | (spreads < 1e-4)
    due = has_part & (n >= TRIAL_BLOCKS) & (people_vary > 1e-6) & is_useless
    due[..., : max(earliest - 1, 0)] = False
    return np.where(due.any(axis=-1), due.argmax(axis=-1) + 1 + BLOCKS_IN_HAND, 0)


def without_judge_after(observations: Observations, blocks: NDArray[np.intp]) -> Observations:
    """The judge has no part in a block of one pair. `blocks` is as from `blocks_until_dropped`."""
    if observations.judge is None:
        return observations
    last = np.asarray(blocks)[..., None]
    is_dropped = (last > 0) & (np.arange(np.shape(observations.human)[-1]) >= last)
    sizes = np.where(is_dropped, 1, np.asarray(observations.block_size))
    return replace(observations, block_size=sizes)


def _over_latest(values: Floats) -> Floats:
    """At each block, the sum over the latest LATEST_BLOCKS."""
    sums = values.cumsum(axis=-1)
    sums[..., LATEST_BLOCKS:] -= sums[..., :-LATEST_BLOCKS].copy()
    return sums
