"""A provider's limits: those an admin set, and those lowered after its rate limits."""

import math
import random
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from django.forms import model_to_dict

from models_registry.engine.streams import LeasedCall
from models_registry.models import Provider, Throttle
from models_registry.wire.types import Fault, Reply

LONGEST_BACKOFF = 20
LONGEST_WAIT = 3600
LONGEST_STEP_ASIDE = 120


def wait(failures: int, asked: float | None) -> timedelta:
    """As long as the provider asked, or else a capped, jittered backoff."""
    if asked is not None:
        return timedelta(seconds=min(asked, LONGEST_WAIT))
    backoff = min(0.5 * 3 ** min(failures - 1, 5), LONGEST_BACKOFF)
    return timedelta(seconds=backoff * random.uniform(0.7, 1))


def step_aside(call: LeasedCall, reply: Reply, now: datetime) -> datetime | None:
    """Until when a call that is rate limited again lets the others go first.

    The limit may be for its prompt alone.
    """
    if not call.rate_limits:
        return None
    seconds = min(3 ** min(call.rate_limits, 5), LONGEST_STEP_ASIDE)
    return now + wait(1, reply.retry_after) + timedelta(seconds=seconds)


def speaks_for_provider(call: LeasedCall) -> bool:
    """Whether a rate limit on this call should hold back the provider's other calls."""
    return call.is_trial or call.rate_limits < 2


def with_throttles(ids: Collection[int]) -> list[Provider]:
    """These providers, each with its throttle."""
    if not ids:
        return []
    found = list(Provider.objects.filter(pk__in=ids).select_related("throttle"))
    for provider in found:
        if not hasattr(provider, "throttle"):
            provider.throttle = Throttle.objects.create(provider=provider)
    return found


def room(provider: Provider, now: datetime, *, in_flight: int, own: int, drivers: int) -> int:
    """How many more calls one driver may send now. Drivers get equal shares.

    Of the provider's calls that are `in_flight`, this driver has `own`.
    """
    throttle = provider.throttle
    if throttle.blocked_until and throttle.blocked_until > now:
        return 0
    limit = min(
        provider.max_concurrency, int(throttle.lowered_concurrency or provider.max_concurrency)
    )
    free = min(limit - in_flight, math.ceil(limit / drivers) - own)
    if provider.requests_per_minute:
        gap = _gap(provider.requests_per_minute)
        free = min(free, (now - _next_request(throttle, now)) // gap + 1)
    return max(free, 0)


def note_sent(provider: Provider, now: datetime, count: int) -> None:
    throttle = provider.throttle
    if provider.requests_per_minute and count:
        gap = _gap(provider.requests_per_minute)
        throttle.next_request_at = _next_request(throttle, now) + count * gap
        throttle.save()


def _gap(requests_per_minute: int) -> timedelta:
    # Spread over 61 seconds, so that catching up after a late turn keeps within the minute.
    return timedelta(seconds=61 / requests_per_minute)


def _next_request(throttle: Throttle, now: datetime) -> datetime:
    """Unused time carries over for a quarter of a second at most."""
    return max(throttle.next_request_at or now, now - timedelta(seconds=0.25))


def learn(provider: Provider, throttle: Throttle, replies: Sequence[Reply], now: datetime) -> None:
    """Halve the concurrency and wait after a rate limit; win it back as calls get through."""
    before = model_to_dict(throttle)
    limited = [reply for reply in replies if reply.fault is Fault.RATE_LIMITED]
    blocked = throttle.blocked_until is not None and throttle.blocked_until > now
    if limited:
        if not blocked:  # calls that were sent together count as one
            throttle.backoffs += 1
            throttle.lowered_concurrency = max(
                1, (throttle.lowered_concurrency or provider.max_concurrency) / 2
            )
        until = now + max(wait(throttle.backoffs, reply.retry_after) for reply in limited)
        throttle.blocked_until = max(until, throttle.blocked_until or until)
        throttle.last_error = limited[-1].detail
    elif throttle.lowered_concurrency is not None and not blocked:
        throttle.backoffs, throttle.last_error = 0, ""
        throttle.lowered_concurrency += len(replies) * max(1 / throttle.lowered_concurrency, 0.1)
        if throttle.lowered_concurrency >= provider.max_concurrency:
            throttle.lowered_concurrency = None
    if model_to_dict(throttle) != before:
        throttle.save()
