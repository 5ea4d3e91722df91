"""Users' regular expressions, with bounds on the time to compile and to match."""

from functools import lru_cache
from math import prod

import regex

SECONDS = 0.25  # of processor time, for one check on one answer
LONGEST = 5_000
MOST_UNROLLED = 100_000

_COUNTED = regex.compile(r"(\)?\s*)\{\s*(\d[\d\s]*)[,}]")


@lru_cache(maxsize=1024)
def compiled(pattern: str, *, ignore_case: bool = False) -> regex.Pattern[str]:
    if len(pattern) > LONGEST:
        raise ValueError(f"the pattern is over {LONGEST:,} characters long")
    if repeats_too_much(pattern):
        raise ValueError("the pattern's repeat counts are too large")
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError, KeyError) as error:
        raise ValueError(f"{pattern[:80]!r} is not a regular expression: {error}") from None


def repeats_too_much(pattern: str) -> bool:
    """The compiler copies what a count repeats, so counts on nested groups multiply."""
    counts = [(lead, int("".join(n.split())) or 1) for lead, n in _COUNTED.findall(pattern)]
    plain = sum(count for lead, count in counts if not lead)
    nested = prod(count for lead, count in counts if lead)
    return max(plain, len(pattern)) * nested > MOST_UNROLLED


def found(pattern: str, text: str, *, ignore_case: bool = False) -> bool:
    """Raises TimeoutError if the search backtracks for too long."""
    return bool(compiled(pattern, ignore_case=ignore_case).search(text, timeout=SECONDS))
