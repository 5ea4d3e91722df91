"""Leasing the next calls, within each provider's limits. It is done under the engine's lock."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection

from models_registry import jobs
from models_registry.engine import sharing, throttle, trials
from models_registry.models import Driver, Provider

QUEUED = "outcome = '' AND job_id IS NOT NULL AND driver_id IS NULL"
WORKERS = "SELECT count(*) FROM models_registry_driver WHERE functions IS NULL"

# For each provider and sending job with calls queued: how many of the job's calls are in flight
# there, how many of all jobs', and how many of those are this driver's. Then how many workers
# drive, and whether any lane may be closed: usually none is, and asking here saves a query.
# The recursion steps through the queue's index from job to job, however many calls each has.
LOAD = f"""
WITH RECURSIVE queue AS (
    (SELECT provider_id, job_id FROM models_registry_call WHERE {QUEUED} ORDER BY 1, 2 LIMIT 1)
    UNION ALL
    SELECT following.* FROM queue, LATERAL (
        SELECT provider_id, job_id FROM models_registry_call
        WHERE {QUEUED} AND (provider_id, job_id) > (queue.provider_id, queue.job_id)
        ORDER BY 1, 2 LIMIT 1
    ) following
), in_flight AS MATERIALIZED (
    SELECT provider_id, job_id, driver_id FROM models_registry_call WHERE driver_id IS NOT NULL
)
SELECT queue.*, counts.*, ({WORKERS}), {trials.ANY_MAY_BE_CLOSED}
FROM queue, LATERAL (
    SELECT count(*) FILTER (WHERE job_id = queue.job_id), count(*),
           count(*) FILTER (WHERE driver_id = %(driver)s)
    FROM in_flight WHERE provider_id = queue.provider_id
) counts
WHERE (SELECT status FROM models_registry_job WHERE id = queue.job_id) = ANY (%(sending)s)
"""

WAITING = f"""
SELECT job, waiting.*
FROM unnest(%(jobs)s::bigint[], %(most)s::int[]) allowed (job, most), LATERAL (
    SELECT priority, id FROM models_registry_call
    WHERE provider_id = %(provider)s AND job_id = job AND {QUEUED}
      AND (not_before IS NULL OR not_before <= %(now)s) AND doubted_outcome = ''
      AND arm_id <> ALL (ARRAY(
          SELECT arm_id FROM models_registry_lane
          WHERE id = ANY (%(closed)s::bigint[]) AND job_id = job
      ))
    ORDER BY priority, id LIMIT most
) waiting
"""

# A call may have been parked or purged since it was chosen. The test for that is written so that
# no index fits it, which leaves PostgreSQL only the primary key, whatever its statistics say.
LEASE = """
UPDATE models_registry_call c SET driver_id = %(driver)s, doubted_outcome = ''
WHERE id = ANY (ARRAY(
    SELECT id FROM models_registry_call
    WHERE id = ANY (%(calls)s::bigint[]) AND (outcome = '' AND job_id IS NOT NULL) IS TRUE
    FOR NO KEY UPDATE SKIP LOCKED
))
RETURNING priority, id, job_id, arm_id, purpose, attempts, rate_limits, budget, cut_at,
          CASE WHEN timed_out THEN total_ms / 1000 END,
          (SELECT spend_cap_usd IS NOT NULL FROM models_registry_job WHERE id = c.job_id)
"""


class Load(NamedTuple):
    """A row of LOAD."""

    provider_id: int
    job_id: int
    jobs_calls: int
    all_calls: int
    own_calls: int
    drivers: int
    any_may_be_closed: bool


class Claim(NamedTuple):
    """A call that a driver has leased, before its request is built. It starts as a row of LEASE."""

    priority: int
    id: int
    job_id: int
    arm_id: int
    purpose: str
    attempts: int
    rate_limits: int
    budget: int | None
    cut_at: int | None
    timed_out_after: float | None
    is_capped: bool
    provider: Provider
    is_trial: bool
    arm_is_down: bool


@contextmanager
def _without_sorting() -> Iterator[None]:
    """On stale statistics, PostgreSQL would sort the whole queue and not use its index."""
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_sort = off")
        yield
        cursor.execute("SET LOCAL enable_sort = DEFAULT")


@_without_sorting()
def claim(
    driver: Driver,
    allowances: sharing.Allowances,
    now: datetime,
    may_take: Callable[[Provider, int], bool] = lambda provider, _: not provider.is_function,
) -> list[Claim]:
    """Lease to this driver as many queued calls as it may send now.

    `may_take` says if it makes a job's calls to a provider. A worker makes all but a function's.
    """
    loads = defaultdict(list)
    for load in map(Load._make, _rows(LOAD, driver=driver.pk, sending=list(jobs.SENDING))):
        loads[load.provider_id].append(load)
    may_be_closed = any(each[0].any_may_be_closed for each in loads.values())
    restrictions = trials.restrictions(now) if may_be_closed else trials.Restrictions()
    claims = []
    for provider in throttle.with_throttles(loads):
        taken = [load for load in loads[provider.pk] if may_take(provider, load.job_id)]
        if not taken:
            continue
        load, taken_jobs = taken[0], {each.job_id for each in taken}
        drivers = 1 if provider.is_function else load.drivers
        room = throttle.room(
            provider, now, in_flight=load.all_calls, own=load.own_calls, drivers=drivers
        )
        due = [
            lane
            for lane in restrictions.due
            if lane.arm.provider_id == provider.pk
            and lane.job_id in taken_jobs
            and allowances.of(lane.job_id, room)
        ]
        on_trial = {call: lane for lane in due[:room] if (call := trials.choose(lane))}
        others = _choose(taken, room - len(on_trial), allowances, restrictions, now)
        chosen = [*on_trial, *others]
        leased = sorted(_rows(LEASE, driver=driver.pk, calls=chosen)) if chosen else []
        throttle.note_sent(provider, now, len(leased))
        for row in leased:
            lane = on_trial.get(row[1])
            claims.append(Claim._make((*row, provider, bool(lane), bool(lane and lane.is_down))))
    return claims


def _choose(
    loads: list[Load],
    room: int,
    allowances: sharing.Allowances,
    restrictions: trials.Restrictions,
    now: datetime,
) -> list[int]:
    """The ids of up to `room` calls to one provider."""
    loads = [load for load in loads if load.job_id not in restrictions.waiting_jobs]
    if not (room and loads):
        return []
    rows = _rows(
        WAITING,
        provider=loads[0].provider_id,
        jobs=[load.job_id for load in loads],
        most=[allowances.of(load.job_id, room) for load in loads],
        closed=restrictions.closed_lanes,
        now=now,
    )
    waiting = defaultdict(list)
    for job_id, priority, call_id in sorted(rows):
        waiting[job_id].append((priority, call_id))
    queues = [sharing.Queue(load.jobs_calls, waiting[load.job_id]) for load in loads]
    return sharing.next_calls(queues, room)


def _rows(sql: str, **values: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return cursor.fetchall()
