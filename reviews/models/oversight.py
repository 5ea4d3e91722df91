"""What admins and reviewers say about pairs and people, apart from votes."""

from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.models import User
from common.constraints import constrained
from reviews.models.evaluations import SCORES, Pair

WINNERS = {"challenger": 1.0, "tie": 0.5, "incumbent": 0.0}


class Exclusion(models.Model):
    """While it exists, the reviewer gets no pairs and none of their votes count."""

    reviewer = models.OneToOneField(User, models.CASCADE, primary_key=True)
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)


@constrained(score_is_win_tie_or_loss=Q(score__in=SCORES))
class GoldPair(models.Model):
    """A pair with an answer that an admin vouches for, used as an attention check."""

    pair = models.OneToOneField(Pair, models.CASCADE, related_name="gold")
    score = models.FloatField(help_text="The challenger's: 1, 0.5 or 0.")
    marked_by = models.ForeignKey(User, models.PROTECT, related_name="+")

    @property
    def winner(self) -> str:
        return next(name for name, score in WINNERS.items() if score == self.score)


@constrained()
class Flag(models.Model):
    class Reason(models.TextChoices):
        BROKEN = "broken", "Broken"
        REVEALS_MODEL = "reveals_model", "Gives away the model"
        PRIVATE_DATA = "private_data", "Holds private data"

    pair = models.ForeignKey(Pair, models.CASCADE, related_name="flags", db_index=False)
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")
    reason = models.CharField(max_length=20, choices=Reason)
    note = models.TextField(blank=True)
    resolved = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["pair", "reviewer", "reason"], name="one_flag")
        ]


def withheld_prompts() -> models.QuerySet[Flag, Any]:
    """The ids of prompts said to hold private data, which nobody gets until an admin has looked."""
    flags = Flag.objects.filter(reason=Flag.Reason.PRIVATE_DATA, resolved=False)
    return flags.values("pair__prompt")
