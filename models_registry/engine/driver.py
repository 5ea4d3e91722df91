"""The engine's loop: store what has landed, lease more, repeat until nothing is left."""

import logging
import time
from contextlib import suppress

from django.db import Error as DatabaseError
from django.db import InterfaceError, OperationalError, connection, transaction
from django.utils import timezone

from models_registry import jobs
from models_registry.engine import leases
from models_registry.engine.claiming import claim
from models_registry.engine.patience import Patience
from models_registry.engine.storing import store
from models_registry.engine.streams import Landing, Streams
from models_registry.models import Driver

logger = logging.getLogger(__name__)

POLL = 0.1  # seconds between looks for new work
GATHER = 0.01  # seconds to wait for more replies, so that they are stored together
NUDGE_EVERY = 1.0


def drive(worker: str, *, linger: float = 3) -> None:
    """Send calls until none has been in flight for `linger` seconds.

    A worker runs one driver at a time, for all providers and jobs.
    """
    driver = leases.acquire(worker)
    if driver is None:
        return
    streams = Streams()
    turns = Turns(driver, streams)
    try:
        with streams:
            turns.run(linger)
    finally:
        # On shutdown, keep the replies that are paid for and free the rest at once.
        with suppress(DatabaseError), transaction.atomic():
            leases.take_turn()
            store(driver, turns.landed + streams.collect(0), timezone.now())
            driver.delete()
    if linger and leases.sendable().exists():
        jobs.wake_driver()


class Turns:
    def __init__(self, driver: Driver, streams: Streams) -> None:
        self.driver = driver
        self.streams = streams
        self.flying: set[int] = set()
        self.landed: list[Landing] = []
        self.changed_jobs: set[int] = set()
        self.nudged_at = 0.0
        self.interrupted = False
        self.patience = Patience()

    def run(self, linger: float) -> None:
        busy_at = time.monotonic()
        while True:
            try:
                self._take_turn()
            except (OperationalError, InterfaceError) as error:
                logger.warning("Holding %d replies for the database: %s", len(self.landed), error)
                self.interrupted = True
                connection.close()
                time.sleep(1)
                continue
            self._nudge()
            if self.flying:
                busy_at = time.monotonic()
            elif time.monotonic() - busy_at >= linger:
                return
            self.landed = self.streams.collect(POLL, GATHER)
            self.patience.learn(self.landed)
            self.flying -= {flight.call_id for flight, _ in self.landed}

    def _take_turn(self) -> None:
        with transaction.atomic():
            leases.take_turn()
            now = timezone.now()
            leased = leases.renew(self.driver)
            store(self.driver, self.landed, now)
            if self.interrupted:  # a commit may have gone through unacknowledged
                leases.free_all_but(self.driver, self.flying)
            flights = claim(self.driver, now) if leased else []
        self.changed_jobs |= {flight.job_id for flight, _ in self.landed}
        self.landed, self.interrupted = [], False
        self.flying |= {flight.call_id for flight in flights}
        self.streams.start([self.patience.applied(flight) for flight in flights])

    def _nudge(self) -> None:
        due = not self.flying or time.monotonic() - self.nudged_at >= NUDGE_EVERY
        if self.changed_jobs and due:
            while self.changed_jobs:
                jobs.nudge(self.changed_jobs.pop())
            self.nudged_at = time.monotonic()
