"""What passes between a worker and the scrubber's process."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ScrubSettings:
    salt: str
    """Under one salt, the same detail always gets the same stand-in."""
    terms: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    keep_terms: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Scrubbed:
    item: dict[str, Any]
    details: list[str]  # those found, and their stand-ins
    counts: dict[str, int]
