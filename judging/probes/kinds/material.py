"""Invented names and dull prose, so that no model knows an answer in advance."""

import re
from functools import cache
from itertools import product
from random import Random

from models_registry.wire.text import BYTES_PER_TOKEN

THINGS = (
    "bicycles", "lighthouses", "bread", "libraries", "tides", "bridges", "bees", "maps", "clocks",
    "rivers", "gardens", "trains", "volcanoes", "kites", "candles", "forests", "violins", "tea",
    "glaciers", "markets", "telescopes", "pottery", "windmills", "deserts", "harbours",
)  # fmt: skip
_PEOPLE = ("porter", "surveyor", "night clerk", "gardener", "driver", "cook", "foreman", "manager")
_DEEDS = ("checked", "painted", "moved", "counted", "repaired", "cleaned", "measured", "covered")
_OBJECTS = ("crates", "benches", "lamps", "ladders", "shelves", "barrels", "windows", "carts")
_PLACES = ("in the yard", "behind the hall", "near the gate", "by the stairs", "along the wall")
_TIMES = ("before lunch", "after the rain", "at closing time", "early in the morning")


@cache
def _sentences() -> list[str]:
    combinations = product(_PEOPLE, _DEEDS, _OBJECTS, _PLACES, _TIMES)
    return ["The {} {} the {} {} {}.".format(*words) for words in combinations]


def log(rng: Random, tokens: int) -> list[str]:
    """Sentences that come to about this many tokens. Real tokenizers count somewhat fewer."""
    return rng.choices(_sentences(), k=max(1, tokens * BYTES_PER_TOKEN // 66))


def names(rng: Random, count: int) -> list[str]:
    starts = ("Bel", "Cor", "Dun", "Fen", "Gal", "Hol", "Kir", "Lor", "Mar", "Nor", "Tal", "Ver")
    ends = ("wick", "mont", "stow", "bury", "holm", "dale", "worth", "field")
    return [f"{start}{rng.choice('aeio')}{rng.choice(ends)}" for start in rng.sample(starts, count)]


def codes(rng: Random, count: int) -> list[str]:
    return [str(number) for number in rng.sample(range(10_000, 100_000), count)]


def figures_in(answer: str) -> set[str]:
    """Its whole numbers, without any separators of thousands."""
    return set(re.findall(r"\d+", re.sub(r"(?<=\d)[,\u2009\u202f](?=\d{3}\b)", "", answer)))
