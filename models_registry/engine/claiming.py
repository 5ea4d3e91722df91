"""Leasing the next calls, within each provider's limits and each job's spend cap."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import Sum

from common.money import dollars
from models_registry import jobs, spend
from models_registry.engine import throttle
from models_registry.engine.streams import Flight
from models_registry.models import Arm, Call, Driver, Job, Provider, Throttle
from models_registry.prices import current_prices
from models_registry.wire.types import Request

logger = logging.getLogger(__name__)

LOAD = """
SELECT p.id, count(c.id), count(c.id) FILTER (WHERE c.driver_id = %(driver)s),
       (SELECT count(*) FROM models_registry_driver)
FROM models_registry_provider p
LEFT JOIN models_registry_call c ON c.provider_id = p.id AND c.driver_id IS NOT NULL
WHERE (
    SELECT q.id FROM models_registry_call q
    WHERE q.provider_id = p.id AND q.outcome = '' AND q.job_id IS NOT NULL AND q.driver_id IS NULL
    ORDER BY q.priority, q.id LIMIT 1
) IS NOT NULL
GROUP BY p.id
"""

# The job is read by subquery so that the plan is always a walk along the queue's index.
LEASE = """
UPDATE models_registry_call c SET driver_id = %(driver)s
WHERE id = ANY (ARRAY(
    SELECT id FROM models_registry_call q
    WHERE provider_id = %(provider)s AND outcome = '' AND job_id IS NOT NULL AND driver_id IS NULL
      AND (not_before IS NULL OR not_before <= %(now)s)
      AND (SELECT status FROM models_registry_job WHERE id = q.job_id) = ANY (%(sending)s)
      AND job_id <> ALL (%(full)s::bigint[]) AND (attempts = 0 OR NOT %(untried)s)
    ORDER BY priority, id LIMIT %(room)s
    FOR NO KEY UPDATE SKIP LOCKED
))
RETURNING priority, id, job_id, arm_id, purpose, attempts, budget,
          (SELECT spend_cap_usd IS NOT NULL FROM models_registry_job WHERE id = c.job_id)
"""


class Leased(NamedTuple):
    priority: int
    id: int
    job_id: int
    arm_id: int
    purpose: str
    attempts: int
    budget: int | None
    capped: bool


def claim(driver: Driver, now: datetime) -> list[Flight]:
    loads = {row[0]: row[1:] for row in _along_queue(LOAD, driver=driver.pk)}
    flights = []
    for provider in providers(loads):
        busy, mine, drivers = loads[provider.pk]
        room = throttle.room(
            provider, provider.throttle, now, busy=busy, mine=mine, drivers=drivers
        )
        # An outage is probed with untried calls, so that none uses up its attempts on it.
        down = provider.throttle.failing >= throttle.OUTAGE
        taken = _fill(driver, provider, room, now, untried=True) if down else []
        taken = taken or _fill(driver, provider, room, now)
        throttle.note_sent(provider, provider.throttle, now, len(taken))
        flights += taken
    return flights


def providers(ids: Iterable[int]) -> list[Provider]:
    """These providers, each with its throttle."""
    found = list(Provider.objects.filter(pk__in=ids).select_related("throttle"))
    for provider in found:
        if not hasattr(provider, "throttle"):
            provider.throttle = Throttle.objects.create(provider=provider)
    return found


def _along_queue(sql: str, **values: Any) -> list[Any]:
    """On stale statistics, the planner would sort the whole queue instead of walking its index."""
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_sort = off")
        cursor.execute(sql, values)
        rows = cursor.fetchall()
        cursor.execute("SET LOCAL enable_sort = DEFAULT")
    return rows


def _fill(
    driver: Driver, provider: Provider, room: int, now: datetime, untried: bool = False
) -> list[Flight]:
    """Up to `room` calls. A job that is held back leaves its places to the others."""
    flights: list[Flight] = []
    full: list[int] = []
    while len(flights) < room:
        rows = _along_queue(
            LEASE,
            driver=driver.pk,
            provider=provider.pk,
            now=now,
            sending=list(jobs.SENDING),
            full=full,
            untried=untried,
            room=room - len(flights),
        )
        leased = sorted(map(Leased._make, rows))
        ready = _prepare(provider, leased)
        for job_id in {call.job_id for call in leased if call.capped}:
            ready = _within_cap(Job.objects.get(pk=job_id), ready)
        flights += ready
        sent = {flight.call_id for flight in ready}
        held = [call for call in leased if call.id not in sent]
        if not held:
            break
        Call.objects.filter(pk__in=[call.id for call in held]).update(driver=None)
        full += {call.job_id for call in held}
    return flights


def _prepare(provider: Provider, leased: list[Leased]) -> list[Flight]:
    groups = defaultdict(list)
    for call in leased:
        groups[call.job_id, call.purpose].append(call.id)
    requests: dict[int, Request] = {}
    for (job_id, purpose), call_ids in groups.items():
        requests |= _build(job_id, purpose, call_ids)
    arms = Arm.objects.filter(pk__in={call.arm_id for call in leased})
    targets = {arm.pk: arm.target() for arm in arms.select_related("provider")}
    return [
        Flight(
            call_id=call.id,
            job_id=call.job_id,
            arm_id=call.arm_id,
            provider_id=provider.pk,
            purpose=call.purpose,
            attempts=call.attempts,
            target=replace(targets[call.arm_id], max_tokens=call.budget)
            if call.budget
            else targets[call.arm_id],
            request=requests[call.id],
        )
        for call in leased
        if call.id in requests
    ]


def _build(job_id: int, purpose: str, call_ids: list[int]) -> dict[int, Request]:
    try:
        with transaction.atomic():
            requests = jobs.PURPOSES[purpose].build(call_ids)
    except Exception:  # one job's fault must not stop the calls of all the others
        logger.exception("Could not build %s requests for job %s", purpose, job_id)
        reason = "Its requests could not be built; the worker's log says why."
        jobs.pause(Job.objects.get(pk=job_id), reason)
        return {}
    if orphans := set(call_ids) - set(requests):
        jobs.park(Call.objects.filter(pk__in=orphans))
    return requests


def _within_cap(job: Job, flights: list[Flight]) -> list[Flight]:
    """Drop the job's calls that could pass its cap, and pause it when not even one fits."""
    assert job.spend_cap_usd is not None
    own = [flight for flight in flights if flight.job_id == job.pk]
    prices = current_prices({flight.arm_id for flight in own})
    in_flight = Call.objects.filter(job=job, driver__isnull=False)
    others = in_flight.exclude(pk__in=[flight.call_id for flight in own])
    reserved = others.aggregate(usd=Sum("reserved_usd", default=0))["usd"]
    used = spend.spent(job).usd
    fitting = []
    for flight in own:
        price = prices.get(flight.arm_id)
        most = spend.worst_case(flight.request, flight.target.max_tokens, price) if price else 0
        if used + reserved + most > job.spend_cap_usd:
            if not reserved:
                jobs.pause(
                    job,
                    f"It has spent {dollars(used)} of its {dollars(job.spend_cap_usd)} spend cap,"
                    f" and the next call could cost {dollars(most)}. Raise the cap to go on.",
                )
            break
        reserved += most
        fitting.append(Call(pk=flight.call_id, reserved_usd=most))
    Call.objects.bulk_update(fitting, ["reserved_usd"])
    kept = {call.pk for call in fitting}
    return [flight for flight in flights if flight.job_id != job.pk or flight.call_id in kept]
