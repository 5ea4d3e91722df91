from django.db import models
from django.utils import timezone

from models_registry.models import Arm, Call
from replay_sets.models.sets import Prompt, ReplaySet


class Run(models.Model):
    """One arm's answers to one replay set. Evaluations share it while it is reusable."""

    arm = models.ForeignKey(Arm, models.PROTECT, related_name="runs")
    replay_set = models.ForeignKey(ReplaySet, models.PROTECT, related_name="runs")
    model_version = models.TextField(blank=True, help_text="The first version reported.")
    reusable = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["arm", "replay_set"],
                condition=models.Q(reusable=True),
                name="one_reusable_run",
            )
        ]


class Answer(models.Model):
    """One repeat of one prompt. Its text, outcome, timings and tokens are on its call."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="answers", db_index=False)
    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="answers")
    repeat = models.PositiveIntegerField()
    call = models.OneToOneField(Call, models.CASCADE, related_name="answer")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "prompt", "repeat"], name="one_answer")
        ]
