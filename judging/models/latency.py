from django.db import models

from models_registry.models import Call
from replay_sets.models import Prompt
from reviews.models import Evaluation


class LatencySample(models.Model):
    """One call of a burst. Every arm gets the same prompts in the same burst."""

    evaluation = models.ForeignKey(
        Evaluation, models.CASCADE, related_name="latency_samples", db_index=False
    )
    burst = models.PositiveIntegerField(help_text="Counted in intervals since the start.")
    place = models.PositiveSmallIntegerField()
    prompt = models.ForeignKey(Prompt, models.PROTECT, related_name="+")
    call = models.OneToOneField(Call, models.CASCADE, related_name="latency_sample")

    class Meta:
        indexes = [models.Index(fields=["evaluation", "burst"], name="sample_by_burst")]
