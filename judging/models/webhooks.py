from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse
from django.utils import timezone

from common.constraints import constrained


class Event(models.TextChoices):
    PAIRS_WAITING = "pairs.waiting", "Pairs are waiting for reviewers"
    VERDICT_REACHED = "verdict.reached", "A verdict was reached"
    VERDICT_REOPENED = "verdict.reopened", "A verdict is pending again"
    VERDICT_STALE = "verdict.stale", "A verdict went stale"
    EVALUATION_PAUSED = "evaluation.paused", "An evaluation was paused"
    DEFAULT_CHANGED = "default.changed", "A workload's default changed"
    NOTICE_POSTED = "notice.posted", "Other notices for admins"


@constrained()
class Webhook(models.Model):
    """An address that is told of events. A Slack address is a secret itself, so each is sealed."""

    name = models.CharField(max_length=100)
    sealed_url = models.TextField()
    host = models.TextField(help_text="The part of the address that may be shown.")
    sealed_secret = models.TextField()
    events = ArrayField(models.CharField(max_length=30, choices=Event))
    slack = models.BooleanField(default=False)
    active = models.BooleanField(default=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("webhook", args=[self.pk])


@constrained()
class Delivery(models.Model):
    """One message for one webhook, and what became of each attempt to send it."""

    class Status(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    # Unchecked, so that deleting a webhook can't fail a verdict or promotion that is announcing.
    webhook = models.ForeignKey(
        Webhook, models.CASCADE, related_name="deliveries", db_index=False, db_constraint=False
    )
    message_id = models.UUIDField(default=uuid4, help_text="The `webhook-id` header.")
    event = models.CharField(max_length=30)
    subject_id = models.BigIntegerField(null=True, help_text="Set where repeats are held back.")
    body = models.TextField()
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    attempts = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    due_at = models.DateTimeField(null=True, default=timezone.now, help_text="The next attempt.")

    class Meta:
        indexes = [
            models.Index(fields=["webhook", "-id"], name="delivery_log"),
            models.Index(
                fields=["due_at"], condition=models.Q(due_at__isnull=False), name="delivery_due"
            ),
        ]
