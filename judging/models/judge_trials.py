from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from accounts.models import User
from common.constraints import both_or_neither, constrained
from judging.models.judge import Briefing, Judgment
from models_registry.models import Arm, Call, Job
from replay_sets.models import Prompt
from reviews.models import Pair, Workload


class JudgeTrial(models.Model):
    """A judge and instructions, set against the workload's own on pairs that people voted on.

    With a `writer` it is a suggestion: that arm first rewrites the instructions.
    """

    workload = models.ForeignKey(Workload, models.CASCADE, related_name="judge_trials")
    job = models.OneToOneField(Job, models.PROTECT, related_name="judge_trial")
    criteria = models.TextField(blank=True, help_text="The workload's guidelines, as they were.")
    shown_metadata = ArrayField(models.CharField(max_length=200), default=list)
    pairs = models.ManyToManyField(Pair, related_name="+", help_text="Those that it is scored on.")

    writer = models.ForeignKey(Arm, models.PROTECT, null=True, related_name="+")
    writer_call = models.OneToOneField(Call, models.SET_NULL, null=True, related_name="suggestion")
    prompts_seen = models.ManyToManyField(Prompt, related_name="+", help_text="By the writer.")
    quotations_dropped = models.PositiveIntegerField(default=0, help_text="In sentences.")
    failure = models.TextField(blank=True, help_text="Why it has no instructions to adopt.")

    adopted_as = models.ForeignKey(Briefing, models.SET_NULL, null=True, related_name="trials")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Judge trial {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("judge_trial", args=[self.pk])

    def side(self, role: str) -> "TrialSide | None":
        return next((side for side in self.sides.all() if side.role == role), None)


@constrained()
class TrialSide(models.Model):
    """A judge with one text of instructions."""

    class Role(models.TextChoices):
        CURRENT = "current"  # the workload's own. A trial of just that has no such side
        TRIED = "tried"
        DRAFT = "draft"  # what a writer starts from. Its mistakes are the writer's examples

    trial = models.ForeignKey(JudgeTrial, models.CASCADE, related_name="sides", db_index=False)
    role = models.CharField(max_length=10, choices=Role)
    judge = models.ForeignKey(Arm, models.PROTECT, related_name="+")
    instructions = models.TextField(blank=True, help_text="Blank once a purge has erased them.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trial", "role"], name="one_trial_side")]


@constrained(winner_only_if_read=both_or_neither(Q(state="read"), ~Q(winner="")))
class TrialJudgment(models.Model):
    """As a `Judgment`, but apart from all that a verdict reads. It may share one's call."""

    side = models.ForeignKey(TrialSide, models.CASCADE, related_name="judgments", db_index=False)
    pair = models.ForeignKey(Pair, models.CASCADE, related_name="+")
    challenger_first = models.BooleanField()
    attempt = models.PositiveSmallIntegerField(default=1)
    latest = models.BooleanField(default=True, help_text="False once asked again, or purged.")
    call = models.ForeignKey(Call, models.CASCADE, related_query_name="trial_judgment")
    state = models.CharField(max_length=10, choices=Judgment.State, default=Judgment.State.ASKED)
    winner = models.CharField(max_length=3, blank=True)
    is_example = models.BooleanField(default=False, help_text="The writer is shown it.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["side", "pair", "challenger_first", "attempt"], name="one_trial_judgment"
            )
        ]
