"""What is stored for reading a verdict's pairs. No decision reads these tables."""

from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models

from reviews.models import Pair


class PairWords(models.Model):
    """Makes searching a large contest quick. A pair without this row is read instead."""

    pair = models.OneToOneField(Pair, models.CASCADE, primary_key=True, related_name="indexed")
    judged = models.BooleanField(help_text="The pair's, when its words were taken.")
    words = SearchVectorField(null=True, help_text="Null if there are too many to store.")

    class Meta:
        indexes = [GinIndex(fields=["words"], name="pair_by_word")]


class MemoExample(models.Model):
    """A pair that an admin has picked for its verdict's memo."""

    pair = models.OneToOneField(Pair, models.CASCADE, related_name="memo_example")
