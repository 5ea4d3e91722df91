"""Which deliveries are due, and what follows an attempt. Each arrives at least once."""

from datetime import timedelta
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from common import errands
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
GONE = 410


def due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(due_at__lte=timezone.now(), webhook__active=True)


@errands.Errand
def send_due(webhook_id: int) -> None:
    """Send the webhook its due messages, oldest first, until it refuses one."""
    while delivery := _claim(webhook_id):
        _attempt(delivery)
        if delivery.status != Delivery.Status.DELIVERED:
            return


def forget_old() -> None:
    Delivery.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()


def send_test(hook: Webhook) -> Delivery:
    """Make one attempt now, so that the admin sees what comes of it."""
    message = Message(f"This is a test of the webhook {hook}.", hook.get_absolute_url())
    delivery = hook.deliveries.create(
        event=TEST, body=message.body(TEST, slack=hook.slack), due_at=timezone.now() + LEASE
    )
    _attempt(delivery)
    return delivery


def send_again(delivery: Delivery) -> None:
    """Make one more attempt now, under the same id."""
    _attempt(delivery)


@transaction.atomic
def _claim(webhook_id: int) -> Delivery | None:
    waiting = due().filter(webhook=webhook_id).select_related("webhook").order_by("pk")
    if delivery := waiting.select_for_update(skip_locked=True, of=["self"]).first():
        Delivery.objects.filter(pk=delivery.pk).update(due_at=timezone.now() + LEASE)
    return delivery


def _attempt(delivery: Delivery) -> None:
    from judging.notifications.sending import send

    _record(delivery, errands.wait_for(send(delivery)))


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
