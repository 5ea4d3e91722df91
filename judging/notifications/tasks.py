from celery import shared_task

from judging.notifications import (
    deliveries,
    events,  # noqa: F401 (events connects the receivers)
)


@shared_task
def deliver() -> None:
    """Retries, and messages whose errand was lost."""
    for webhook_id in deliveries.due().values_list("webhook", flat=True).order_by().distinct():
        deliveries.send_due.start(webhook_id)


@shared_task
def forget_old_deliveries() -> None:
    deliveries.forget_old()
