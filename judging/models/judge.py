from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.models import User
from common.constraints import both_or_neither, constrained
from models_registry.models import Call
from reviews.models import Evaluation, Pair, Workload


class Briefing(models.Model):
    """What a workload's judge is told. An edit makes a new version."""

    workload = models.ForeignKey(Workload, models.CASCADE, related_name="briefings")
    version = models.PositiveIntegerField()
    instructions = models.TextField()
    criteria = models.TextField(blank=True, help_text="The workload's guidelines, as they were.")
    evaluations = models.ManyToManyField(Evaluation, related_name="briefings")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workload", "version"], name="one_briefing")]


@constrained(
    winner_is_a_side_or_tie=Q(winner__in=["A", "B", "tie", ""]),
    winner_only_if_read=both_or_neither(Q(state="read"), ~Q(winner="")),
    attempts_count_from_one=Q(attempt__gte=1),
)
class Judgment(models.Model):
    """One reply of the judge to one pair, in one of the two orders."""

    class State(models.TextChoices):
        ASKED = "asked"
        READ = "read"
        UNREADABLE = "unreadable"  # it replied, with no verdict that can be read
        FAILED = "failed"  # the call brought no complete reply

    pair = models.ForeignKey(Pair, models.CASCADE, related_name="judgments", db_index=False)
    evaluation = models.ForeignKey(
        Evaluation, models.CASCADE, related_name="judgments", db_index=False
    )
    challenger_first = models.BooleanField()
    attempt = models.PositiveSmallIntegerField(default=1)
    latest = models.BooleanField(default=True, help_text="False once it has been asked again.")
    # A contest that is started again shares the replies of its earlier starts.
    call = models.ForeignKey(Call, models.CASCADE, related_query_name="judgment")
    state = models.CharField(max_length=10, choices=State, default=State.ASKED)
    winner = models.CharField(max_length=3, blank=True, help_text="A, B or tie, as it was shown.")

    class Meta:
        indexes = [models.Index(fields=["evaluation", "state"], name="judgment_state")]
        constraints = [
            models.UniqueConstraint(
                fields=["pair", "challenger_first", "attempt"], name="one_judgment"
            )
        ]
