"""Lists, counts and bounds, as a sentence has them."""

import math


def listed(things: list[str]) -> str:
    *first, last = things
    return f"{', '.join(first)} and {last}" if first else last


def counted_as(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def lower_bound(share: float) -> str:
    """As a percentage, rounded down so that it stays true."""
    return f"{math.floor(round(share * 100, 4))}%"


def upper_bound(share: float) -> str:
    return f"{math.ceil(round(share * 100, 4))}%"
