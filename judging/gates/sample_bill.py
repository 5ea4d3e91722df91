"""What each draw of the sample used, in a form that is quick to store and to price again."""

import zlib
from collections import defaultdict
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from judging.stats.costs import Spending
from judging.stats.numbers import Floats
from models_registry.models import Price
from models_registry.prices import cost, prompt_size
from models_registry.wire.types import Usage


@dataclass(frozen=True)
class Billed:
    """One answer: what all its attempts used, and whether it was accepted."""

    used: Usage
    prompt_tokens: int
    """The input of one attempt, which decides the price tier."""
    had_repeat_hits: bool
    accepted: bool
    uncounted: bool
    """An application's or an uploaded answer that gave neither its cost nor its tokens."""


Side = list[list[Billed]]  # each draw's repeats

USED = [field.name for field in fields(Usage) if field.name != "estimated"]
COLUMNS = ["side", "draw", "prompt_size", "accepted", "had_repeat_hits", *USED]
HEADER = f"{','.join(COLUMNS)}\n".encode()
CHALLENGER, INCUMBENT = 0, 1


@dataclass(frozen=True)
class Bill:
    rows: Floats
    """The sums over the answers of one side and draw that share a price tier."""

    @classmethod
    def of(cls, challenger: Side, incumbent: Side) -> Self:
        alike = defaultdict(list)
        for side, draws in [(CHALLENGER, challenger), (INCUMBENT, incumbent)]:
            for draw, repeats in enumerate(draws):
                for each in repeats:
                    used = (getattr(each.used, name) for name in USED)
                    key = side, draw, prompt_size(each.prompt_tokens)
                    alike[key].append((each.accepted, each.had_repeat_hits, *used))
        rows = [(*key, *map(sum, zip(*each, strict=True))) for key, each in alike.items()]
        return cls(np.array(rows, dtype=float).reshape(-1, len(COLUMNS)))

    @classmethod
    def unpack(cls, packed: bytes) -> Self | None:
        """None if a release with other columns packed it."""
        if not packed.startswith(HEADER):
            return None
        numbers = np.frombuffer(zlib.decompress(packed[len(HEADER) :]), "<f8")
        return cls(numbers.reshape(-1, len(COLUMNS)))

    def pack(self) -> bytes:
        return HEADER + zlib.compress(self.rows.astype("<f8").tobytes())

    @property
    def is_empty(self) -> bool:
        return not len(self.rows)

    @property
    def had_repeat_hits(self) -> bool:
        return bool(self.rows[:, COLUMNS.index("had_repeat_hits")].any())

    def spending(self, side: int, price: Price) -> Spending:
        own = dict(zip(COLUMNS, self.rows[self.rows[:, 0] == side].T, strict=True))
        usd = np.zeros_like(own["draw"])
        for size in np.unique(own["prompt_size"]):
            alike = own["prompt_size"] == size
            for name in USED:  # within a tier, a cost is the sum of its parts
                one: dict[str, Any] = {name: 1}
                usd[alike] += own[name][alike] * cost(Usage(**one), price, int(size))
        draws = own["draw"].astype(int)
        return Spending(np.bincount(draws, usd), np.bincount(draws, own["accepted"]))
