"""Leasing the next calls, within each provider's limits and each job's spend cap."""

import logging
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import Sum

from models_registry import jobs, spend, spend_caps
from models_registry.engine import throttle, trials
from models_registry.engine.streams import LeasedCall
from models_registry.models import Arm, Call, Driver, Job, Lane, Provider
from models_registry.prices import current_prices
from models_registry.wire.types import Request
from unseat.shared.money import dollars

logger = logging.getLogger(__name__)

# For each provider that has calls queued: how many are in flight, how many of those are this
# driver's, and how many drivers there are. Last, whether any lane at all may be closed: usually
# none is, and asking here saves a query.
LOAD = f"""
SELECT p.id, count(c.id), count(c.id) FILTER (WHERE c.driver_id = %(driver)s),
       (SELECT count(*) FROM models_registry_driver), {trials.ANY_MAY_BE_CLOSED}
FROM models_registry_provider p
LEFT JOIN models_registry_call c ON c.provider_id = p.id AND c.driver_id IS NOT NULL
WHERE (
    SELECT q.id FROM models_registry_call q
    WHERE q.provider_id = p.id AND q.outcome = '' AND q.job_id IS NOT NULL AND q.driver_id IS NULL
    ORDER BY q.priority, q.id LIMIT 1
) IS NOT NULL
GROUP BY p.id
"""

LEASED = """
RETURNING priority, id, job_id, arm_id, purpose, attempts, rate_limits, budget,
          CASE WHEN timed_out THEN total_ms / 1000 END,
          (SELECT spend_cap_usd IS NOT NULL FROM models_registry_job WHERE id = c.job_id)
"""

# The job is read by subquery so that the plan is always a walk along the queue's index.
LEASE = f"""
UPDATE models_registry_call c SET driver_id = %(driver)s
WHERE id = ANY (ARRAY(
    SELECT id FROM models_registry_call q
    WHERE provider_id = %(provider)s AND outcome = '' AND job_id IS NOT NULL AND driver_id IS NULL
      AND (not_before IS NULL OR not_before <= %(now)s) AND doubted_outcome = ''
      AND job_id <> ALL (%(held_back)s::bigint[])
      AND (job_id, arm_id) NOT IN (
          SELECT job_id, arm_id FROM models_registry_lane WHERE id = ANY (%(closed)s::bigint[])
      )
      AND (SELECT status FROM models_registry_job WHERE id = q.job_id) = ANY (%(sending)s)
    ORDER BY priority, id LIMIT %(room)s
    FOR NO KEY UPDATE SKIP LOCKED
)) {LEASED}
"""

LEASE_TRIAL = f"""
UPDATE models_registry_call c SET driver_id = %(driver)s, doubted_outcome = ''
WHERE id = (
    SELECT id FROM models_registry_call WHERE id = %(call)s AND outcome = '' AND job_id = %(job)s
    FOR NO KEY UPDATE SKIP LOCKED
) {LEASED}
"""


class LeasedRow(NamedTuple):
    """What LEASE returns of a call, before its request is built."""

    priority: int
    id: int
    job_id: int
    arm_id: int
    purpose: str
    attempts: int
    rate_limits: int
    budget: int | None
    timed_out_after: float | None
    capped: bool


def claim(driver: Driver, now: datetime) -> list[LeasedCall]:
    """Lease to this driver as many queued calls as it may send now."""
    rows = _query_queue(LOAD, driver=driver.pk, sending=list(jobs.SENDING))
    loads = {row[0]: row[1:-1] for row in rows}
    restrictions = (
        trials.restrictions(now) if any(row[-1] for row in rows) else trials.Restrictions()
    )
    calls = []
    for provider in throttle.with_throttles(loads):
        in_flight, own, drivers = loads[provider.pk]
        room = throttle.room(
            provider, provider.throttle, now, in_flight=in_flight, own=own, drivers=drivers
        )
        taken: list[LeasedCall] = []
        for lane in restrictions.due:
            if lane.arm.provider_id == provider.pk and len(taken) < room:
                taken += _lease_trial(driver, provider, lane, now)
        taken += _lease_from(driver, provider, room - len(taken), now, restrictions)
        throttle.note_sent(provider, provider.throttle, now, len(taken))
        calls += taken
    return calls


def _query_queue(sql: str, **values: Any) -> list[Any]:
    """Sorting is off: on stale statistics, PostgreSQL would sort the queue, not use its index."""
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_sort = off")
        cursor.execute(sql, values)
        rows = cursor.fetchall()
        cursor.execute("SET LOCAL enable_sort = DEFAULT")
    return rows


def _lease_trial(driver: Driver, provider: Provider, lane: Lane, now: datetime) -> list[LeasedCall]:
    found = _query_queue(LEASE_TRIAL, driver=driver.pk, call=trials.choose(lane), job=lane.job_id)
    ready, _ = _ready_to_send(provider, found, now)
    return [replace(call, is_trial=True, arm_is_down=lane.is_down) for call in ready]


def _lease_from(
    driver: Driver, provider: Provider, room: int, now: datetime, restrictions: trials.Restrictions
) -> list[LeasedCall]:
    """Up to `room` calls. A job that is held back leaves its places to the others."""
    calls: list[LeasedCall] = []
    held_back_jobs = list(restrictions.waiting_jobs)
    while len(calls) < room:
        found = _query_queue(
            LEASE,
            driver=driver.pk,
            provider=provider.pk,
            now=now,
            sending=list(jobs.SENDING),
            held_back=held_back_jobs,
            closed=restrictions.closed_lanes,
            room=room - len(calls),
        )
        ready, held_back = _ready_to_send(provider, found, now)
        calls += ready
        if not held_back:
            break
        held_back_jobs += held_back
    return calls


def _ready_to_send(
    provider: Provider, leased: list[Any], now: datetime
) -> tuple[list[LeasedCall], set[int]]:
    """The calls that can go, and the jobs of those that can't, which are freed again."""
    rows = sorted(map(LeasedRow._make, leased))
    ready = _with_requests(provider, rows, now)
    for job_id in {row.job_id for row in rows if row.capped}:
        ready = _within_cap(Job.objects.get(pk=job_id), ready)
    sent = {call.call_id for call in ready}
    held_back = [row for row in rows if row.id not in sent]
    if held_back:
        Call.objects.filter(pk__in=[row.id for row in held_back]).update(driver=None)
    return ready, {row.job_id for row in held_back}


def _with_requests(provider: Provider, rows: list[LeasedRow], now: datetime) -> list[LeasedCall]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.job_id, row.purpose].append(row.id)
    requests: dict[int, Request] = {}
    for (job_id, purpose), call_ids in groups.items():
        requests |= _build_requests(job_id, purpose, call_ids)
    arms = Arm.objects.filter(pk__in={row.arm_id for row in rows})
    targets = {arm.pk: arm.target() for arm in arms.select_related("provider")}
    return [
        LeasedCall(
            call_id=row.id,
            job_id=row.job_id,
            arm_id=row.arm_id,
            provider_id=provider.pk,
            purpose=row.purpose,
            attempts=row.attempts,
            rate_limits=row.rate_limits,
            target=replace(targets[row.arm_id], max_tokens=row.budget)
            if row.budget
            else targets[row.arm_id],
            request=requests[row.id],
            sent_at=now,
            provider_is_slowed=provider.throttle.lowered_concurrency is not None,
            timed_out_after=row.timed_out_after,
        )
        for row in rows
        if row.id in requests
    ]


def _build_requests(job_id: int, purpose: str, call_ids: list[int]) -> dict[int, Request]:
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


def _within_cap(job: Job, calls: list[LeasedCall]) -> list[LeasedCall]:
    """Drop the job's calls that could pass its cap, and pause it when not even one fits."""
    assert job.spend_cap_usd is not None
    own = [call for call in calls if call.job_id == job.pk]
    prices = current_prices({call.arm_id for call in own})
    in_flight = Call.objects.filter(job=job, driver__isnull=False)
    others = in_flight.exclude(pk__in=[call.call_id for call in own])
    reserved = others.aggregate(usd=Sum("reserved_usd", default=0))["usd"]
    used, usual_output = spend.spent(job).usd, spend.usual_output(job)
    # Some servers bill thinking beyond the budget, so an arm's first bill is awaited.
    awaited = set(others.exclude(arm__in=usual_output).values_list("arm", flat=True))
    fitting = []
    for call in own:
        if (price := prices.get(call.arm_id)) is None:
            jobs.pause(job, spend_caps.ask_for_prices(Arm.objects.filter(pk=call.arm_id)))
            break
        if call.arm_id in awaited:
            continue
        if call.arm_id not in usual_output:
            awaited.add(call.arm_id)
        budget, usual = call.target.max_tokens, usual_output.get(call.arm_id, 0)
        most = spend.worst_case(call.request, 2 * usual if usual > budget else budget, price)
        if used + reserved + most > job.spend_cap_usd:
            if not reserved:
                jobs.pause(
                    job,
                    f"It has spent {dollars(used)} of its {dollars(job.spend_cap_usd)} spend cap,"
                    f" and the next call could cost {dollars(most)}. Raise the cap to go on.",
                )
            break
        reserved += most
        fitting.append(Call(pk=call.call_id, reserved_usd=most))
    Call.objects.bulk_update(fitting, ["reserved_usd"])
    kept = {reservation.pk for reservation in fitting}
    return [call for call in calls if call.job_id != job.pk or call.call_id in kept]
