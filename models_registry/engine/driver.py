"""The engine's loop: store the replies that have come, lease more calls, and repeat.

Each worker runs at most one *driver*, whose event loop streams hundreds of calls. A turn of the
driver is one transaction, under a lock that all workers share. While the database is away, the
driver keeps its replies in memory.
"""

import logging
import time
from contextlib import suppress

from django.db import Error as DatabaseError
from django.db import InterfaceError, OperationalError, connection, transaction
from django.utils import timezone

from models_registry import jobs
from models_registry.engine import leases, trials
from models_registry.engine.claiming import claim
from models_registry.engine.preparing import prepare
from models_registry.engine.sharing import Allowances
from models_registry.engine.storing import store
from models_registry.engine.streams import FinishedAttempt, Streams
from models_registry.engine.timeouts import LearnedTimeouts
from models_registry.models import Driver

logger = logging.getLogger(__name__)

POLL = 0.1  # seconds between looks for new work
BATCH_WAIT = 0.01  # seconds to wait for more replies, so that they are stored together
NUDGE_EVERY = 1.0  # seconds between telling jobs that they have new replies


def drive(worker: str, *, linger: float = 3) -> None:
    """Send calls until none has been in flight for `linger` seconds.

    A worker runs one driver at a time, for all providers and jobs.
    """
    driver = leases.acquire(worker)
    if driver is None:
        return
    streams = Streams()
    loop = DriverLoop(driver, streams)
    try:
        with streams:
            loop.run(linger)
    finally:
        # On shutdown, keep the replies that are paid for and free the rest at once.
        with suppress(DatabaseError), transaction.atomic():
            leases.lock_engine()
            store(driver, loop.unstored + streams.collect(0), timezone.now())
            driver.delete()
    if linger and leases.sendable().exists():
        jobs.wake_driver()


class DriverLoop:
    """The main thread's side of a driver: all its work with the database."""

    def __init__(self, driver: Driver, streams: Streams) -> None:
        self.driver = driver
        self.streams = streams
        self.in_flight: set[int] = set()
        self.unstored: list[FinishedAttempt] = []
        self.changed_jobs: set[int] = set()
        self.nudged_at = 0.0
        self.lost_database = False
        self.timeouts = LearnedTimeouts()
        self.allowances = Allowances()

    def run(self, linger: float) -> None:
        busy_at = time.monotonic()
        while True:
            try:
                found_work = self._store_and_lease()
            except (OperationalError, InterfaceError) as error:
                logger.warning("Holding %d replies for the database: %s", len(self.unstored), error)
                self.lost_database = True
                connection.close()
                time.sleep(1)
                continue
            self._nudge_changed_jobs()
            if found_work or self.in_flight:
                busy_at = time.monotonic()
            elif time.monotonic() - busy_at >= linger:
                return
            self.unstored = self.streams.collect(POLL, BATCH_WAIT)
            self.timeouts.learn(self.unstored)
            self.in_flight -= {call.call_id for call, _ in self.unstored}

    def _store_and_lease(self) -> bool:
        """Returns whether there were calls to lease."""
        answered_jobs = {call.job_id for call, _ in self.unstored}
        self.allowances.release(answered_jobs)
        with transaction.atomic():
            leases.lock_engine()
            now = timezone.now()
            holds_lease = leases.renew(self.driver)
            if under_way := self.streams.trials_under_way():
                trials.release(under_way)
            store(self.driver, self.unstored, now)
            if self.lost_database:  # a commit may have gone through unacknowledged
                leases.free_all_but(self.driver, self.in_flight)
            claims = claim(self.driver, self.allowances, now) if holds_lease else []
        self.changed_jobs |= answered_jobs
        self.unstored, self.lost_database = [], False
        for calls in prepare(claims, self.allowances, now):
            self.in_flight |= {call.call_id for call in calls}
            self.streams.start([self.timeouts.apply_to(call) for call in calls])
        return bool(claims)

    def _nudge_changed_jobs(self) -> None:
        due = not self.in_flight or time.monotonic() - self.nudged_at >= NUDGE_EVERY
        if self.changed_jobs and due:
            while self.changed_jobs:
                jobs.wake(self.changed_jobs.pop())  # a job that has calls is not resting
            self.nudged_at = time.monotonic()
