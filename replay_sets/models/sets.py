import json
from typing import Any

from django.contrib.postgres.indexes import HashIndex
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from accounts.models import User
from common.constraints import constrained


class OrderedJSONField(models.JSONField):
    """JSON kept as text, since `jsonb` would reorder a schema's properties."""

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json.dumps(value)


class Privacy(models.TextChoices):
    KEEP = "keep"
    SCRUB = "scrub"
    REBUILD = "rebuild"


@constrained(version_counts_from_one=Q(version__gte=1))
class ReplaySet(models.Model):
    """A fixed list of prompts, identified by the hash of its content."""

    class Status(models.TextChoices):
        BUILDING = "building"
        READY = "ready"
        FAILED = "failed"

    DEMO_MARK = " (demo, model-written)"  # ends the name of each of the demo's sets

    name = models.CharField(max_length=200)
    status = models.CharField(max_length=10, choices=Status, default=Status.BUILDING)
    sha256 = models.CharField(max_length=64, blank=True, db_index=True)
    prompt_count = models.PositiveIntegerField(default=0)
    internal = models.BooleanField(
        default=False, help_text="A probe or a benchmark sample, not one of the team's sets."
    )
    created_at = models.DateTimeField(default=timezone.now)

    privacy = models.CharField(max_length=10, choices=Privacy, default=Privacy.KEEP)
    report = models.JSONField(default=dict, help_text="What was read, left out and replaced.")
    source = models.CharField(
        max_length=64, blank=True, help_text="A keyed hash of the file and how it was read."
    )
    error = models.TextField(blank=True, help_text="Why it failed.")
    origin = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="+", help_text="Its first version."
    )
    version = models.PositiveIntegerField(default=1)
    sample_read_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return self.name if self.version == 1 else f"{self.name} (version {self.version})"

    def get_absolute_url(self) -> str:
        return reverse("replay_set", args=[self.pk])

    @property
    def is_demo(self) -> bool:
        """The demo uses no network, so no model is downloaded for the sake of its prompts."""
        return self.name.endswith(self.DEMO_MARK)

    @property
    def unread(self) -> bool:
        """Whether it was cleaned of private data, and no admin has looked at the result."""
        return (
            self.status == "ready" and self.privacy != Privacy.KEEP and not self.sample_read_by_id
        )


@constrained(came_at_least_once=Q(count__gte=1))
class Prompt(models.Model):
    """A request as the team's pipeline sends it, in the shape of OpenAI's chat API."""

    replay_set = models.ForeignKey(ReplaySet, models.CASCADE, related_name="prompts")
    key = models.TextField(help_text="Its `id` in files: the file's own, where it gave one.")
    messages = models.JSONField()
    tools = OrderedJSONField(null=True)
    tool_choice = models.JSONField(null=True, help_text="Null where the model chooses for itself.")
    response_format = OrderedJSONField(null=True)
    category = models.TextField(blank=True)
    checks = models.JSONField(default=list)
    reference = models.TextField(blank=True)
    metadata = OrderedJSONField(default=dict, help_text="The file's other columns, by name.")
    meta = models.JSONField(default=dict, help_text="What a probe or benchmark scores it by.")
    size = models.PositiveIntegerField(default=0, help_text="Characters of text sent.")
    count = models.PositiveIntegerField(default=1, help_text="How often it came in the traffic.")
    conversation_id = models.PositiveIntegerField(
        default=0, help_text="Shared by the set's calls of one conversation. 0 for a lone call."
    )
    model_labelled = models.BooleanField(default=False, help_text="A model chose its category.")
    purged = models.BooleanField(
        default=False, help_text="Its text and its answers' were erased. Never send or show it."
    )

    class Meta:
        indexes = [
            models.Index(fields=["replay_set"], condition=models.Q(purged=True), name="purged"),
            # For finding a prompt's copies in every set. A key may be too long for a B-tree.
            HashIndex(fields=["key"], name="prompt_by_key"),
            models.Index(fields=["size"], name="prompt_by_size"),
        ]
