from celery import shared_task

from judging.webhooks import deliveries, events  # noqa: F401 (events connects the receivers)


@shared_task
def deliver() -> None:
    deliveries.deliver_due()
