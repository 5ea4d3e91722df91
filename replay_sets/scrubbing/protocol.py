"""What passes between a worker and the scrubber's process."""

from dataclasses import dataclass, field
from typing import Any, TypedDict

# The fields of an `Item` that are scrubbed, besides its turns.
BESIDE_TURNS = ("key", "tools", "tool_choice", "response_format", "checks", "reference")


@dataclass(frozen=True)
class ScrubSettings:
    salt: str
    """Under one salt, the same detail always gets the same stand-in."""
    terms: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    keep_terms: list[str] = field(default_factory=list)


class Change(TypedDict):
    """A stand-in's place in a scrubbed text, and what stood there."""

    start: int
    end: int
    kind: str
    was: str


@dataclass(frozen=True)
class Scrubbed:
    item: dict[str, Any]
    details: list[str]  # those found, and their stand-ins
    counts: dict[str, int]
    stand_ins: list[str] = field(default_factory=list)
    changes: list[list[Change]] = field(default_factory=list)  # for each of `Item.texts`
    doubt: float = 0
    """The odds that something which was left is private."""
    doubted: list[str] = field(default_factory=list)  # the words that are most likely to be
    left_out: str = ""
    """Why scrubbing can't vouch for the prompt, if it can't. Then `item` must not be passed on."""
