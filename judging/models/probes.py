from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse
from django.utils import timezone

from models_registry.models import Arm, Job
from replay_sets.models import ReplaySet
from reviews.models import Answer, Evaluation, Run


class ProbeSet(models.Model):
    """A probe's prompts as a replay set. Recall has one for each length."""

    replay_set = models.OneToOneField(ReplaySet, models.CASCADE, related_name="probe_set")
    probe = models.CharField(max_length=20)
    length = models.PositiveIntegerField()
    seed = models.PositiveIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["probe", "length", "seed"], name="one_probe_set")
        ]


class ProbeRun(models.Model):
    """All five probes on one arm, for an evaluation or at an admin's request."""

    arm = models.ForeignKey(Arm, models.PROTECT, related_name="probe_runs")
    job = models.ForeignKey(Job, models.PROTECT, related_name="probe_runs")
    evaluation = models.ForeignKey(Evaluation, models.CASCADE, null=True, related_name="probe_runs")
    lengths = ArrayField(models.PositiveIntegerField(), help_text="Of recall, in tokens.")
    quick = models.BooleanField(default=False, help_text="A tenth of the prompts.")
    shares = models.JSONField(
        default=dict, help_text="By probe: the share of its prompts asked for so far, if not all."
    )
    runs = models.ManyToManyField(Run, related_name="probe_runs")
    answers = models.ManyToManyField(Answer, related_name="probe_runs")
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Probe run {self.pk}"

    def get_absolute_url(self) -> str:
        return f"{reverse('arm_probes', args=[self.arm_id])}?run={self.pk}"

    @property
    def status(self) -> str:
        if self.finished_at:
            return Job.Status.FINISHED
        abandoned = self.job.status == Job.Status.FINISHED  # its challenger went out meanwhile
        return Job.Status.CANCELLED if abandoned else self.job.status


class Finding(models.Model):
    """What a probe made of one answer."""

    answer = models.OneToOneField(Answer, models.CASCADE, related_name="finding")
    faulty = models.BooleanField(null=True, help_text="Null after a budget or error outcome.")
    fault = models.TextField(blank=True)
