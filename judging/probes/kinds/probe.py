from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

from replay_sets.items import Item

# Change it with any probe's prompts or scoring, so that stored results are not reused.
SEED = 2


@dataclass(frozen=True)
class Probe:
    name: str
    title: str
    finds: str
    generate: Callable[[Random, int], Iterator[Item]]
    """The prompts, for a length in tokens where the probe has lengths. Groups take turns, so
    that the first few prompts cover them all. None uses a system turn, which an arm may replace.
    """
    fault: Callable[[str, dict[str, Any]], str]
    """What is wrong with a complete answer, given its prompt's `meta`; empty if nothing."""
    overflow_is_fault: bool = True

    def items(self, length: int = 0) -> Iterator[Item]:
        return self.generate(Random(f"{SEED} {self.name} {length}"), length)


def asking(text: str, group: str, **fields: Any) -> Item:
    return Item(messages=[{"role": "user", "content": text}], category=group, **fields)
