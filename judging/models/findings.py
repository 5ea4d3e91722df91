"""What is stored of a verdict's findings. No decision reads these tables."""

import io
from collections.abc import Mapping

import numpy as np
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from accounts.models import User
from common.constraints import constrained
from judging.models.verdicts import Verdict
from models_registry.models import Arm, Call, Job
from reviews.models import Evaluation, Pair


class HoldsArrays(models.Model):
    """Figures for each of many prompts or pairs, which are costly to work out again."""

    packed = models.BinaryField(default=bytes)

    class Meta:
        abstract = True

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(np.load(io.BytesIO(self.packed))) if self.packed else {}

    def store(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Nothing is stored if a purge has deleted the row since it was read."""
        np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
        self.packed = file.getvalue()
        type(self)._default_manager.filter(pk=self.pk).update(packed=self.packed)


class PromptProfiles(HoldsArrays):
    """The language, turns and place among the topics of an evaluation's prompts."""

    evaluation = models.OneToOneField(Evaluation, models.CASCADE, related_name="+")
    whole_set = models.BooleanField(
        default=False, help_text="They are wanted for the prompts that have no pair too."
    )


@constrained()
class Findings(HoldsArrays):
    """How far a verdict's findings are. Its arrays have the measures of the pairs' answers."""

    class Topics(models.TextChoices):
        FOUND = "found"
        TOO_FEW = "too_few"
        NO_MODEL = "no_model"
        DOWNLOADING = "downloading"
        FAILED = "failed"

    verdict = models.OneToOneField(Verdict, models.CASCADE, related_name="findings")
    wanted = models.BooleanField(default=True, help_text="A worker is to bring them up to date.")
    was_read = models.BooleanField(default=False, help_text="Only then is the model downloaded.")
    evidence = models.TextField(blank=True, help_text="Sums up the scores that they rest on.")
    worked_out_at = models.DateTimeField(null=True)
    topics = models.CharField(max_length=12, choices=Topics, default=Topics.NO_MODEL)
    topics_error = models.TextField(blank=True)
    differences = models.JSONField(default=list)


class Named(models.Model):
    """Its name may hold words from prompts, answers or metadata, which readers may not see."""

    name = models.TextField()
    public_name = models.TextField()
    shared = models.BooleanField(default=False, help_text="An admin lets readers see its name.")

    class Meta:
        abstract = True

    def name_for(self, viewer: User | None) -> str:
        return self.name if self.shared or (viewer and viewer.is_admin) else self.public_name


@constrained()
class Slice(Named):
    """Some of a contest's prompts, and how the challenger fares on them."""

    class Source(models.TextChoices):
        CATEGORY = "category"
        METADATA = "metadata"
        SHAPE = "shape"
        TOPIC = "topic"

    verdict = models.ForeignKey(Verdict, models.CASCADE, related_name="slices", db_index=False)
    key = models.CharField(max_length=64, help_text="The same each time that it is worked out.")
    source = models.CharField(max_length=10, choices=Source)
    prompts = ArrayField(models.BigIntegerField(), help_text="Those that have a pair.")
    figures = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["verdict", "key"], name="one_slice")]


class Confirmation(Named):
    """Further votes that an admin asked for, to test one weak slice."""

    verdict = models.ForeignKey(Verdict, models.CASCADE, related_name="confirmations")
    slice = models.OneToOneField(Slice, models.SET_NULL, null=True, related_name="confirmation")
    pairs = ArrayField(models.BigIntegerField())
    fresh = models.BooleanField(help_text="The judge had not scored their prompts either.")


class ThemeSearch(models.Model):
    """An arm proposes themes from some of a verdict's pairs, and counts them on others."""

    verdict = models.ForeignKey(Verdict, models.CASCADE, related_name="theme_searches")
    arm = models.ForeignKey(Arm, models.PROTECT, related_name="+")
    job = models.OneToOneField(Job, models.PROTECT, related_name="theme_search")
    to_propose = ArrayField(models.BigIntegerField(), help_text="The ids of pairs.")
    to_count = ArrayField(models.BigIntegerField(), help_text="Pairs with other prompts.")
    proposed = ArrayField(models.TextField(), null=True, help_text="Null until it has proposed.")
    counted = models.PositiveIntegerField(null=True, help_text="Pairs with a readable reply.")
    created_at = models.DateTimeField(default=timezone.now)


class ThemeCall(models.Model):
    search = models.ForeignKey(ThemeSearch, models.CASCADE, related_name="calls")
    call = models.OneToOneField(Call, models.CASCADE, related_name="theme_call")
    pairs = ArrayField(models.BigIntegerField(), help_text="Several to propose, or one to count.")
    challenger_first = models.BooleanField(default=True)


class Theme(Named):
    """A model-written theme that held on the pairs on which it was counted."""

    search = models.ForeignKey(ThemeSearch, models.CASCADE, related_name="themes")
    pairs = models.ManyToManyField(Pair, related_name="+", help_text="Where its side shows it.")
    figures = models.JSONField()
