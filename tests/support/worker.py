"""A worker's duties, run in the test's own thread and transaction."""

import time

from django.utils import timezone

from models_registry import jobs
from models_registry.engine import driver, leases
from models_registry.models import Call, Job


def settle(timeout=60):
    """Advance every job and make its calls, until only people or time can move things on."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        for job in Job.objects.order_by("pk"):
            jobs.ADVANCERS[job.kind](job)
        if not leases.sendable().exists() and not _skip_backoff():
            return
        while leases.sendable().exists() or _skip_backoff():
            driver.drive("test", linger=0)
            if time.monotonic() > deadline:
                break
    raise AssertionError(f"calls were still waiting after {timeout} s")


def _skip_backoff():
    retries = Call.objects.filter(outcome="", attempts__gt=0, not_before__gt=timezone.now())
    return retries.update(not_before=None)
