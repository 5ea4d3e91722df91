"""Prompts in lots that fit in memory, whether they are many or long."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

MOST_ITEMS = 200


def lots(items: Iterable[T], weigh: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """A lot ends with the item that takes its weight past `most`."""
    lot, weight = [], 0
    for item in items:
        lot.append(item)
        weight += weigh(item)
        if len(lot) == MOST_ITEMS or weight > most:
            yield lot
            lot, weight = [], 0
    if lot:
        yield lot
