"""Sets that are not ready yet. Their text is never in these rows, but encrypted in a `Vault`."""

from uuid import uuid4

from django.db import models
from django.urls import reverse

from accounts.models import User
from common.constraints import constrained
from models_registry.models import Job
from replay_sets.models.sets import Privacy, ReplaySet


@constrained()
class Upload(models.Model):
    """A file that an admin is previewing."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    name = models.CharField(max_length=200)
    privacy = models.CharField(max_length=10, choices=Privacy)
    suffix = models.CharField(max_length=10, blank=True)
    vault = models.CharField(max_length=40)
    expires_at = models.DateTimeField()

    def get_absolute_url(self) -> str:
        return reverse("replay_set_preview", args=[self.pk])


@constrained()
class Build(models.Model):
    """A set that is `building`. The row goes, with its vault, when the set is ready or failed."""

    class Stage(models.TextChoices):
        READING = "reading", "Reading the file"
        SCRUBBING = "scrubbing", "Scrubbing"
        CLASSIFYING = "classifying", "Sorting into categories"
        REWRITING = "rewriting", "Rewriting"
        REVIEW = "review", "Waiting for an admin to read a sample"

    replay_set = models.OneToOneField(ReplaySet, models.CASCADE, related_name="build")
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    vault = models.CharField(max_length=40)
    stage = models.CharField(max_length=12, choices=Stage, default=Stage.READING)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    interruptions = models.PositiveSmallIntegerField(
        default=0, help_text="Workers that took it up and died, since it last moved on."
    )
    expires_at = models.DateTimeField()
