"""Who holds which calls. A driver's row is the lease on all that it has in flight.

The leased calls are exactly those in flight. So limits and spend caps hold across workers, and a
crash can pay twice only for calls in flight. They are sent again once the lease has lapsed.
"""

from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from common import locks
from common.locks import Lock
from models_registry.jobs import SENDING
from models_registry.models import Call, Driver, Provider

LEASE = timedelta(seconds=15)


def lock_engine() -> None:
    """Make this transaction the only one, on any worker, that leases or stores calls."""
    locks.hold(Lock.LEASING_CALLS, idle_seconds=30)


def acquire(worker: str) -> Driver | None:
    """A new lease, or None if this worker is driving already."""
    free_expired()
    driver, created = Driver.objects.get_or_create(
        worker=worker, defaults={"expires_at": timezone.now() + LEASE}
    )
    return driver if created else None


def renew(driver: Driver) -> bool:
    return bool(Driver.objects.filter(pk=driver.pk).update(expires_at=timezone.now() + LEASE))


def free_all_but(driver: Driver, call_ids: Iterable[int]) -> None:
    Call.objects.filter(driver=driver).exclude(pk__in=call_ids).update(driver=None)


def free_expired() -> None:
    expired = Driver.objects.filter(expires_at__lt=timezone.now())
    if expired.exists():
        with transaction.atomic():
            lock_engine()  # a driver that has only been waiting for this lock renews first
            expired.delete()


def sendable() -> QuerySet[Call]:
    """The calls that a worker could send now."""
    due = Q(not_before=None) | Q(not_before__lte=timezone.now())
    return Call.objects.filter(
        due, outcome="", driver=None, job__isnull=False, job__status__in=SENDING
    ).exclude(provider__kind=Provider.Kind.FUNCTION)
