"""The types and the root finder that the statistics share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Interval:
    estimate: float
    lower: float
    upper: float
    n: int


def last_where(holds: Callable[[float], bool], low: float, high: float) -> float:
    """Bisect for the highest value at which `holds` is true; `low` if there is none."""
    for _ in range(32):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
