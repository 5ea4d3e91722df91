"""A text with what the model made of it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from replay_sets.scrubbing.locales import Language
from replay_sets.scrubbing.model.network import COLUMNS

# The model's odds are extreme: one in a thousand already sets a word apart from most.
LIKELY, POSSIBLE, FAINT = 0.5, 0.03, 0.0005
SURE = 0.9  # our head's odds, from which a word needs nothing else to speak for it


@dataclass(frozen=True, eq=False)
class Reading:
    text: str
    odds: np.ndarray  # a row for each character, and a column for each of `COLUMNS`

    @cached_property
    def language(self) -> Language:
        return Language(self.text)

    def odds_for(self, label: str) -> np.ndarray:
        return self.odds[:, COLUMNS.index(label)]

    def odds_of(self, label: str, start: int, end: int) -> float:
        return float(self.odds_for(label)[start:end].max(initial=0))

    def mean_odds(self, label: str, start: int, end: int) -> float:
        return float(self.odds_for(label)[start:end].mean())

    def is_in_code(self, start: int, end: int) -> bool:
        around = self.text[max(0, start - 150) : end + 150]
        return sum(map(around.count, ";=()_")) >= 8

    def stretches(self, *labels: str, least: float = LIKELY) -> Iterator[tuple[int, int]]:
        """Where these labels together have at least these odds."""
        inside = self.odds[:, [COLUMNS.index(label) for label in labels]].sum(axis=1) >= least
        return stretches_of(inside)


def stretches_of(inside: np.ndarray) -> Iterator[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False)).tolist()
    return zip(edges[::2], edges[1::2], strict=True)


Reader = Callable[[list[str]], list[Reading]]
