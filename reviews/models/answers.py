from django.db import models
from django.utils import timezone

from common.constraints import constrained
from models_registry.models import Arm, Call
from models_registry.models.calls import StoredReply
from replay_sets.models.sets import Prompt, ReplaySet


class Run(models.Model):
    """One arm's answers to one replay set. Evaluations share it while it is reusable."""

    arm = models.ForeignKey(Arm, models.PROTECT, related_name="runs")
    replay_set = models.ForeignKey(ReplaySet, models.PROTECT, related_name="runs")
    model_version = models.TextField(blank=True, help_text="The first version reported.")
    reusable = models.BooleanField(default=True)
    uploaded_repeats = models.PositiveSmallIntegerField(
        default=0, help_text="How many answers to each prompt came from a file."
    )
    stands_in_for = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        related_name="stood_in_for_by",
        help_text="An application's earlier run, until an answer shows if its version still holds.",
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["arm", "replay_set"],
                condition=models.Q(reusable=True),
                name="one_reusable_run",
            )
        ]


@constrained(has_an_outcome_or_a_call=models.Q(call__isnull=False) | ~models.Q(outcome=""))
class Answer(StoredReply):
    """One repeat of one prompt, with its own outcome, text, timings and tokens.

    `call` is the call that fills these in. An uploaded answer has none.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="answers", db_index=False)
    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="answers")
    repeat = models.PositiveIntegerField()
    call = models.OneToOneField(Call, models.PROTECT, null=True, related_name="answer")
    # What an application says it did to reach the answer. Both lists are empty for a model.
    sources = models.JSONField(default=list)  # of {"title", "text"}, both strings
    steps = models.JSONField(default=list)  # of {"name", "input", "output"}, all strings

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "prompt", "repeat"], name="one_answer")
        ]
