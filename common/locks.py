"""Every PostgreSQL advisory lock that Unseat takes, and the order in which to take them.

They hold across processes and machines, and end at the latest with their holder's connection.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, unique

from common.prepared_sql import fetch


@unique
class Lock(Enum):
    """Whoever needs two takes the one listed first, first. So no two holders wait for each other.

    Never change or reuse a number: during an upgrade, old and new processes share the database.
    """

    # Held for as long as the connection lasts.
    MIGRATING = 9  # machines that start together update the database one after the other

    # Held while a request is answered, in one transaction.
    ANSWERING_REQUEST = 50  # one for each Idempotency-Key: a repeat waits for the first

    # Held across transactions. Only a deletion waits for one.
    ADVANCING_JOB = 1  # one for each job: a single worker moves it on
    BUILDING_SET = 40  # a single worker builds replay sets, which leaves the rest to evaluations

    # Held until the transaction ends.
    CHANGING_PEOPLE = 20  # so that a name stays free, and the last admin stays, once checked
    NAMING = 21  # so that a provider's or an arm's name stays free once checked
    ACTING_AS_REVIEWER = 31  # one for each reviewer: their votes, leases and exclusion take turns
    LEASING_CALLS = 2  # a single worker leases or stores model calls, so limits hold across all


def hold(lock: Lock, key: int = 0, *, idle_seconds: int | None = None) -> None:
    """Wait for the lock, and keep it until the transaction ends.

    With `idle_seconds`, PostgreSQL frees it if its holder is silent for that long, as when its
    machine has vanished.
    """
    sql = "SELECT pg_advisory_xact_lock(%(lock)s, %(key)s)"
    if idle_seconds:
        sql += f", set_config('idle_in_transaction_session_timeout', '{idle_seconds:d}s', true)"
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
