from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

# Where a term starts and ends: not inside a word, in scripts that have spaces between words.
EDGE = r"(?:(?<![\p{LC}\d])|(?![\p{LC}\d]))"


class Kind(StrEnum):
    """Where two finds overlap, the kind listed first wins."""

    SECRET = "secret"
    EMAIL = "e-mail address"
    BANK = "bank number"
    CARD = "card number"
    NATIONAL_ID = "national id"
    IP = "IP address"
    PHONE = "phone number"
    PATTERN = "own pattern"
    TERM = "own term"
    ADDRESS = "street address"
    NAME = "name"
    NUMBER = "account or id number"


RANK = {kind: rank for rank, kind in enumerate(Kind)}


class Span(NamedTuple):
    start: int
    end: int
    kind: Kind


def without_overlaps(spans: Iterable[Span], length: int) -> list[Span]:
    """In the text's order. What a weaker find covers beyond a stronger one is still covered."""
    taken, kept = bytearray(length), []
    for start, end, kind in sorted(spans, key=lambda s: (RANK[s.kind], s.start - s.end)):
        while (start := taken.find(0, start, end)) >= 0:
            stop = found if (found := taken.find(1, start, end)) >= 0 else end
            taken[start:stop] = b"\1" * (stop - start)
            kept.append(Span(start, stop, kind))
    return sorted(kept)
