"""Which deliveries are due, and what follows an attempt. Each arrives at least once."""

import time
from datetime import timedelta
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import Min
from django.utils import timezone

from judging.models import Delivery, Webhook
from judging.notifications import services
from judging.notifications.messages import Message
from judging.notifications.notices import tell_admins

if TYPE_CHECKING:
    from judging.notifications.sending import Outcome

TEST = "webhook.test"
HOUR = 3600
RETRY_WAITS = (5, 60, 300, HOUR / 2, 2 * HOUR, 5 * HOUR, 10 * HOUR, 24 * HOUR)  # seconds
LEASE = timedelta(minutes=1)  # after which an attempt that a dead worker held is made again
KEPT_FOR = timedelta(days=30)
SECONDS_AT_A_TIME = 3  # after which the worker is left to other tasks
GONE = 410


def deliver_due() -> None:
    """Send each webhook its oldest due message, round after round, until it refuses one."""
    Delivery.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
    refusing: set[int] = set()
    deadline = time.monotonic() + SECONDS_AT_A_TIME
    while time.monotonic() < deadline and (batch := _claim(refusing)):
        _attempt(batch)
        refusing |= {each.webhook_id for each in batch if each.status != Delivery.Status.DELIVERED}


def send_test(hook: Webhook) -> Delivery:
    """Make one attempt now, so that the admin sees what comes of it."""
    message = Message(f"This is a test of the webhook {hook}.", hook.get_absolute_url())
    delivery = hook.deliveries.create(
        event=TEST, body=message.body(TEST, slack=hook.slack), due_at=timezone.now() + LEASE
    )
    _attempt([delivery])
    return delivery


def send_again(delivery: Delivery) -> None:
    """Make one more attempt now, under the same id."""
    _attempt([delivery])


@transaction.atomic
def _claim(leave_out: set[int]) -> list[Delivery]:
    now = timezone.now()
    due = Delivery.objects.filter(due_at__lte=now, webhook__active=True)
    oldest = due.exclude(webhook__in=leave_out).values("webhook").annotate(first=Min("pk"))
    claimed = due.filter(pk__in=oldest.values("first")).select_related("webhook")
    batch = list(claimed.select_for_update(skip_locked=True, of=["self"]))
    Delivery.objects.filter(pk__in=[each.pk for each in batch]).update(due_at=now + LEASE)
    return batch


def _attempt(batch: list[Delivery]) -> None:
    from judging.notifications.sending import send

    for delivery, outcome in zip(batch, send(batch), strict=True):
        _record(delivery, outcome)


@transaction.atomic
def _record(delivery: Delivery, outcome: "Outcome") -> None:
    hook, now = delivery.webhook, timezone.now()
    try:
        locked = Delivery.objects.select_for_update()
        delivery.refresh_from_db(fields=["status", "attempts"], from_queryset=locked)
    except Delivery.DoesNotExist:
        return  # its webhook was deleted meanwhile
    made = len(delivery.attempts)
    delivery.attempts.append(
        {"at": now.isoformat(), "status": outcome.status, "error": outcome.error}
    )
    delivery.due_at = None
    if not outcome.error or delivery.status == Delivery.Status.DELIVERED:
        delivery.status = Delivery.Status.DELIVERED
    elif made < len(RETRY_WAITS) and outcome.status != GONE and delivery.event != TEST:
        delivery.status = Delivery.Status.PENDING
        wait = max(RETRY_WAITS[made], min(outcome.retry_after, RETRY_WAITS[-1]))
        delivery.due_at = now + timedelta(seconds=wait)
    else:
        delivery.status = Delivery.Status.FAILED
    if outcome.status == GONE and hook.active:
        services.change_webhook(hook, actor=None, active=False)
        text = f"The webhook {hook} answered 410 Gone, so it was switched off."
        tell_admins("webhook_gone", text, hook.get_absolute_url())
    delivery.save(update_fields=["status", "attempts", "due_at"])
