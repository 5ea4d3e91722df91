"""Caching simulations, and the figures of very long contests. No decision reads them."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import ParamSpec, TypeVar

from django.core.cache import cache
from redis import RedisError

from judging.models import Verdict

MANY = 2_000  # scored positions; usual contests have fewer, and are always worked out afresh
KEPT = 60  # seconds, which bounds how late a second review or a flag shows
# The fields that tell how a verdict stands. Work that has no need of one may leave it deferred.
STANDING = ("id", "scored_until", "human_votes", "estimate", "headline", "gates")
SIMULATIONS_KEPT = 3600  # seconds

Result = TypeVar("Result")
Inputs = ParamSpec("Inputs")


def cached_if_large(name: str, verdicts: list[Verdict], work: Callable[[], Result]) -> Result:
    """What `work` gives, or gave a moment ago when these verdicts stood exactly as now."""
    if sum(verdict.scored_until for verdict in verdicts) < MANY:
        return work()
    state = [[vars(verdict).get(name) for name in STANDING] for verdict in verdicts]
    return _cached(name, repr(state).encode(), work, KEPT)


def simulated(run: Callable[Inputs, Result], *args: Inputs.args, **kwargs: Inputs.kwargs) -> Result:
    """What this seeded simulation gives, which is always the same for the same inputs."""
    inputs = pickle.dumps((args, kwargs))
    return _cached(run.__name__, inputs, lambda: run(*args, **kwargs), SIMULATIONS_KEPT)


def _cached(name: str, state: bytes, work: Callable[[], Result], seconds: int) -> Result:
    key = f"{name}:{sha256(state).hexdigest()}"
    with suppress(RedisError):
        if (kept := cache.get(key)) is not None:
            return kept
    result = work()
    with suppress(RedisError):
        cache.set(key, result, seconds)
    return result
