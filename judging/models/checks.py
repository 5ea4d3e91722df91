from django.db import models

from judging.models.verdicts import Verdict
from reviews.models import Evaluation


class Check(models.Model):
    """What CI adds to an evaluation that asks only whether a change made things worse."""

    evaluation = models.OneToOneField(
        Evaluation, models.CASCADE, primary_key=True, related_name="as_check"
    )
    commit = models.CharField(max_length=100, blank=True)
    branch = models.CharField(max_length=255, blank=True)
    token_name = models.CharField(
        max_length=100, blank=True, help_text="Of the check token that started it, if one did."
    )
    max_drop = models.FloatField(help_text="The drop in win rate, from 0.5, that a pass rules out.")

    def __str__(self) -> str:
        return f"Check {self.pk}"

    @property
    def verdict(self) -> Verdict:
        return self.evaluation.verdicts.all()[0]
