"""Unseat's advisory locks, and the one order in which to take these and the locks on rows.

Whoever needs two takes the earlier one first, so no two holders can wait for each other:

1. The advisory locks, as `Lock` lists them.
2. Builds, replay sets, the workload, its sample of traffic, runs (by id), leases, pairs (by id),
   votes, grades (by id), the evaluation, its verdicts and contests, its job.

Only the engine, under `LEASING_CALLS`, waits for a call's row. Others pass over those it holds.

Three rules keep transactions so narrow that they can follow this order:

- Admins' actions on evaluations take turns (`administering`).
- A change that outdates many verdicts locks none. It leaves each a request, and a worker
  refreshes them (`judging/verdicts/requests.py`).
- Deleting and purging reach rows of every kind, so they run alone (`erasing`).

Advisory locks hold across processes and machines, and end at the latest with their connection.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, unique

from django.db import transaction

from common.prepared_sql import fetch


@unique
class Lock(Enum):
    """Never change or reuse a number: in an upgrade, old and new processes share the database."""

    # Held for as long as the connection lasts.
    MIGRATING = 9  # machines that start together update the database one after the other

    # Held while a request is answered, in one transaction.
    ANSWERING_REQUEST = 50  # one for each Idempotency-Key: a repeat waits for the first

    # Held across transactions. Nobody waits for one.
    BUILDING_SET = 40  # a single worker builds replay sets, which leaves the rest to evaluations
    REFRESHING_OUTDATED = 41  # the same for refreshing verdicts in the background
    WORKING_OUT_FINDINGS = 45  # and for their findings
    TENDING_TRAFFIC = 46  # and for cutting and comparing workloads' traffic
    SEEDING_DEMO = 49  # so that the demo is not removed while it is being set up
    INDEXING_WORDS = 48  # one for each contest: a single worker indexes its pairs for searching

    # Held until the transaction ends, or by a worker until its advance does.
    CHANGING_PEOPLE = 20  # so that a name stays free, and the last admin stays, once checked
    NAMING = 21  # so that a provider's or an arm's name stays free once checked
    ADMINISTERING = 22  # admins' actions on evaluations, verdicts and prices take turns
    ADVANCING_JOB = 1  # one for each job: a single worker, or an admin, moves it on
    ADVANCING = 23  # shared by advances, so that an admin's action can keep them out
    WRITING_EVIDENCE = 30  # shared by reviewers, scorers and refreshes, so that erasing can wait
    ACTING_AS_REVIEWER = 31  # one for each reviewer: their votes, leases and exclusion take turns
    COUNTING_VOTES = 32  # under a vote cap, leases and votes take turns, so that none passes it
    LEASING_CALLS = 2  # a single worker leases or stores model calls, so limits hold across all


@contextmanager
def administering() -> Iterator[None]:
    """A transaction beside which no other admin's action runs. Also a decorator."""
    with transaction.atomic():
        hold(Lock.ADMINISTERING)
        yield


@contextmanager
def naming_and_administering() -> Iterator[None]:
    """The same, for an action that may also make arms or providers."""
    with transaction.atomic():
        hold(Lock.NAMING)
        hold(Lock.ADMINISTERING)
        yield


@contextmanager
def erasing() -> Iterator[None]:
    """A transaction beside which nothing writes evidence. Pages can still be read."""
    with administering():
        # In this order, reviewers and the engine go on while a slow advance is awaited.
        for lock in (Lock.ADVANCING, Lock.WRITING_EVIDENCE, Lock.LEASING_CALLS):
            hold(lock)
        yield


def share(lock: Lock) -> None:
    """Wait until nobody holds the lock alone, and share it until the transaction ends."""
    fetch("SELECT pg_advisory_xact_lock_shared(%(lock)s, 0)", lock=lock.value)


@contextmanager
def sharing(lock: Lock) -> Iterator[None]:
    """The same across transactions, to the end of the block."""
    fetch("SELECT pg_advisory_lock_shared(%(lock)s, 0)", lock=lock.value)
    try:
        yield
    finally:
        fetch("SELECT pg_advisory_unlock_shared(%(lock)s, 0)", lock=lock.value)


def hold(
    lock: Lock, key: int = 0, *, shared: Lock | None = None, idle_seconds: int | None = None
) -> None:
    """Wait for the lock, and keep it until the transaction ends.

    `shared` is an earlier lock to share first, which saves a query.
    With `idle_seconds`, PostgreSQL frees it if its holder is silent for that long, as when its
    machine has vanished.
    """
    sql = "SELECT pg_advisory_xact_lock(%(lock)s, %(key)s)"
    if idle_seconds:
        sql += f", set_config('idle_in_transaction_session_timeout', '{idle_seconds:d}s', true)"
    if shared:
        sql += f" FROM pg_advisory_xact_lock_shared({shared.value:d}, 0)"
    fetch(sql, lock=lock.value, key=key)


def hold_until_disconnected(lock: Lock) -> None:
    """Wait for the lock, and keep it until the connection closes."""
    fetch("SELECT pg_advisory_lock(%(lock)s, 0)", lock=lock.value)


@contextmanager
def trying(lock: Lock, key: int = 0) -> Iterator[bool]:
    """Yields whether it got the lock, which it keeps to the end of the block. It never waits."""
    ((held,),) = fetch("SELECT pg_try_advisory_lock(%(lock)s, %(key)s)", lock=lock.value, key=key)
    try:
        yield held
    finally:
        if held:
            fetch("SELECT pg_advisory_unlock(%(lock)s, %(key)s)", lock=lock.value, key=key)
