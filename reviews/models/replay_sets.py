from django.db import models
from django.utils import timezone


class ReplaySet(models.Model):
    """A fixed list of prompts, identified by the hash of its content."""

    class Status(models.TextChoices):
        BUILDING = "building"
        READY = "ready"
        FAILED = "failed"

    name = models.CharField(max_length=200)
    status = models.CharField(max_length=10, choices=Status, default=Status.BUILDING)
    sha256 = models.CharField(max_length=64, blank=True, db_index=True)
    prompt_count = models.PositiveIntegerField(default=0)
    internal = models.BooleanField(
        default=False, help_text="A probe or a benchmark sample, not one of the team's sets."
    )
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class Prompt(models.Model):
    """A request as the team's pipeline sends it, in the shape of OpenAI's chat API."""

    replay_set = models.ForeignKey(ReplaySet, models.CASCADE, related_name="prompts")
    key = models.TextField(help_text="Its `id` in files: the file's own, where it gave one.")
    messages = models.JSONField()
    tools = models.JSONField(null=True)
    response_format = models.JSONField(null=True)
    category = models.TextField(blank=True)
    checks = models.JSONField(default=list)
    reference = models.TextField(blank=True)
    meta = models.JSONField(default=dict, help_text="What a probe or benchmark scores it by.")
    size = models.PositiveIntegerField(default=0, help_text="Characters of text sent.")
