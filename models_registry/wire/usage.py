"""A reply's token counts as billed tokens, whatever a server calls them and however they add up.

Gateways pass one vendor's names along in another vendor's format, so every format knows them all.

Tokens that only the total shows are billed as output.
"""

from contextlib import suppress
from typing import Any

from models_registry.wire.types import Usage

MOST_TOKENS = 10**9

# Names for one count. A dot leads into a nested object.
INPUT = ("prompt_tokens", "input_tokens", "promptTokenCount")
OUTPUT = ("completion_tokens", "output_tokens", "candidatesTokenCount")
TOTAL = ("total_tokens", "totalTokenCount")
REASONING = (
    "completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens",
    "output_tokens_details.thinking_tokens", "reasoning_tokens",
)  # fmt: skip
_INPUT_DETAILS = ("", "prompt_tokens_details.", "input_tokens_details.")
_READ = (
    "cached_tokens", "cache_read_input_tokens", "cache_read_tokens", "cached_input_tokens",
    "cached_prompt_tokens", "num_cached_tokens", "prompt_cache_hit_tokens",
    "cachedContentTokenCount",
)  # fmt: skip
_WRITTEN = (
    "cache_write_tokens", "cache_write_input_tokens", "cache_creation_input_tokens",
    "cache_creation_tokens",
)  # fmt: skip
CACHE_READ = tuple(place + name for place in _INPUT_DETAILS for name in _READ)
CACHE_WRITE = tuple(place + name for place in _INPUT_DETAILS for name in _WRITTEN)


def count(counts: Any, *path: str) -> int:
    """A token count, or 0 where the provider gave none that can be believed."""
    for name in path:
        counts = counts.get(name) if isinstance(counts, dict) else None
    if isinstance(counts, str):
        with suppress(ValueError):
            counts = float(counts)
    return int(counts) if isinstance(counts, int | float) and 0 < counts < MOST_TOKENS else 0


def flattened(counts: Any, prefix: str = "") -> dict[str, int]:
    """The counts above zero in a reply's usage, by their dotted names."""
    found: dict[str, int] = {}
    for name, value in counts.items() if isinstance(counts, dict) else ():
        if isinstance(value, dict) and not prefix:
            found |= flattened(value, f"{name}.")
        elif tokens := count(value):
            found[prefix + name] = tokens
    return found


def billed(counts: dict[str, int], *, input_excludes_cache: bool = False) -> Usage:
    """From flattened counts. Tokens that only the total shows are billed too, as output."""

    def first(names: tuple[str, ...]) -> int:
        return next((counts[name] for name in names if name in counts), 0)

    sent = first(INPUT) + counts.get("toolUsePromptTokenCount", 0)
    read, written = first(CACHE_READ), first(CACHE_WRITE)
    output = first(OUTPUT) + counts.get("thoughtsTokenCount", 0)
    total, reasoning = first(TOTAL), first(REASONING)
    if reasoning > output:  # so it is counted apart, unless the total says that it is not
        output = reasoning if total == sent + output else output + reasoning
    cache = read + written
    if not sent and output:
        sent = max(total - output, cache)
    elif (
        (input_excludes_cache and "prompt_tokens" not in counts)
        or cache > sent
        or total - sent - output in (cache, cache + reasoning)
    ):
        sent += cache
    return Usage(sent - cache, read, written, max(output, total - sent) if sent else output)
