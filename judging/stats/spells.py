"""A provider's trouble comes in spells, so calls that are sent close together are not independent.

Both functions take one arm's calls in the order in which they were sent.
"""

from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike, NDArray

OUTAGE_CALLS = 12  # the fewest failures in a row that make an outage
UNRELIABLE = 0.25  # an arm that fails this often outside such rows has them by chance


def stretches(calls: int, count: int) -> NDArray[np.int64]:
    """For each call, which of `count` equal stretches of the run it is in."""
    return np.arange(calls) * count // max(calls, 1)


def in_outage(failed: ArrayLike) -> NDArray[np.bool_]:
    """Which calls are in a long row of failures, of an arm that otherwise works."""
    failures = np.asarray(failed, dtype=bool)
    lengths = np.array([len(list(row)) for _, row in groupby(failures.tolist())], dtype=int)
    outage = failures & np.repeat(lengths >= OUTAGE_CALLS, lengths)
    others = failures[~outage]
    otherwise_works = others.size >= OUTAGE_CALLS and others.mean() < UNRELIABLE
    return outage if otherwise_works else np.zeros_like(outage)
