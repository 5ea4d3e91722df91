"""Caching the figures that pages show of very long contests. No decision reads them."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import TypeVar

from django.core.cache import cache
from redis import RedisError

from judging.models import Verdict

MANY = 2_000  # scored positions; usual contests have fewer, and are always worked out afresh
KEPT = 60  # seconds, which bounds how late a second review or a flag shows

Result = TypeVar("Result")


def cached_if_large(name: str, verdicts: list[Verdict], work: Callable[[], Result]) -> Result:
    """What `work` gives, or gave a moment ago when these verdicts stood exactly as now."""
    if sum(verdict.scored_until for verdict in verdicts) < MANY:
        return work()
    state = [
        (v.pk, v.scored_until, v.human_votes, v.estimate, v.headline, v.gates) for v in verdicts
    ]
    key = f"{name}:{sha256(repr(state).encode()).hexdigest()}"
    with suppress(RedisError):
        if (kept := cache.get(key)) is not None:
            return kept
    result = work()
    with suppress(RedisError):
        cache.set(key, result, KEPT)
    return result
