from celery import shared_task
from django.core.cache import cache

from judging.notifications import (
    deliveries,
    events,  # noqa: F401 (events connects the receivers)
)

BUSY = "delivering-webhooks"


@shared_task
def deliver() -> None:
    """One at a time, or each scheduled run would tie up a worker on the same silent receiver."""
    if cache.add(BUSY, True, deliveries.LEASE.total_seconds()):
        try:
            deliveries.deliver_due()
        finally:
            cache.delete(BUSY)
