"""A fair sample of a workload's conversations, of bounded size and age.

A keyed hash of its id gives each conversation a *rank* from 0 to 1, and the lowest ranks are held
(bottom-k sampling). So each conversation has the same chance, whenever it came and however often
it was sent. Each day has a *bar*, below which all its ranks are held. The bar is set by that day
and the later ones alone, so the sample is still full and fair once earlier days have expired.

Steady heavy traffic therefore stores about four times the sample.
"""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import islice
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Min, QuerySet
from django.utils import timezone

from common.prepared_sql import fetch
from judging.models import TrafficCall, TrafficDay, TrafficSample
from judging.traffic.keys import Key
from replay_sets import limits
from replay_sets.items import Item
from reviews.models import Workload

DAYS = 30
MOST_CALLS = 10_000
MOST_BYTES = 100 * limits.MB  # compressed
TRIM_AT_GROWTH = 0.1

RANKS = """
SELECT day, array_agg(rank) AS ranks, array_agg(octet_length(sealed)) AS sizes
FROM judging_trafficcall WHERE sample_id = %(sample)s AND passes GROUP BY day
"""


@dataclass(frozen=True)
class HeldCall:
    """What is sealed in a `TrafficCall`. None of it is scrubbed."""

    item: Item
    model: str
    name: str
    attributes: dict[str, str]
    names_conversation: bool
    """Whether it had a conversation's id, and not just a trace's."""

    def record(self) -> dict[str, Any]:
        return vars(self) | {"item": self.item.record()}


def rank_of(conversation: int, count: int) -> float:
    """A row that stands for `count` calls gets the lowest of as many ranks."""
    return -math.expm1(math.log1p(-(conversation % 2**53) / 2**53) / count)


def first_day(days: int = DAYS) -> date:
    return timezone.localdate() - timedelta(days=days - 1)


class Sample:
    def __init__(self, row: TrafficSample) -> None:
        self.row, self.key = row, Key(row.salt)

    @classmethod
    def of(cls, workload_id: int, *, lock: bool = False) -> "Sample | None":
        """None if it has none, or one from before the installation's secret was changed."""
        rows = TrafficSample.objects.filter(workload=workload_id)
        row = (rows.select_for_update(no_key=True) if lock else rows).first()
        sample = cls(row) if row else None
        return sample if sample and sample.key.check == sample.row.key_check else None

    def days(self, latest: int = DAYS) -> QuerySet[TrafficDay]:
        return self.row.days.filter(day__gte=first_day(latest))

    def drawn(self, days: int = DAYS) -> dict[int, float]:
        """One call's id for each conversation of the latest days.

        With each goes the chance that a further call which its row stands for is in the sample.
        """
        bar = self.days(days).aggregate(bar=Min("bar", default=0))["bar"]
        held = self.row.calls.filter(day__gte=first_day(days), passes=True, rank__lt=bar)
        lowest = held.order_by("conversation", "lot", "-day").distinct("conversation")
        return {pk: (bar - rank) / (1 - rank) for pk, rank in lowest.values_list("pk", "rank")}

    def items(self, drawn: dict[int, float]) -> Iterator[tuple[int, HeldCall]]:
        """Each with its count cut down to the sample's share of the traffic."""
        for pk, call in self.read(drawn):
            if call.item.count > 1:
                further = np.random.default_rng(pk).binomial(call.item.count - 1, drawn[pk])
                call.item.count = 1 + int(further)
            yield pk, call

    def read(self, ids: Iterable[int] | None = None) -> Iterator[tuple[int, HeldCall]]:
        """Those of these calls that are still there, in this order. By default, all."""
        rest = iter(self.row.calls.values_list("pk", flat=True) if ids is None else ids)
        while batch := list(islice(rest, 100)):
            sealed = dict(TrafficCall.objects.filter(pk__in=batch).values_list("pk", "sealed"))
            for pk in filter(sealed.__contains__, batch):
                record = self.key.unseal(sealed[pk])
                yield pk, HeldCall(**record | {"item": Item(**record["item"])})

    def trim(self) -> None:
        """Drop what is too old, or ranks too high to be drawn again. The sample must be locked."""
        self.row.calls.filter(day__lt=first_day()).delete()
        self.row.days.filter(day__lt=first_day()).delete()
        held = {each.day: each for each in fetch(RANKS, sample=self.row.pk)}
        ranks, sizes, bar = np.empty(0), np.empty(0), 1.0
        for day in self.row.days.order_by("-day").only("sample", "day", "bar"):
            if day.day in held:
                ranks = np.concatenate([ranks, held[day.day].ranks])
                sizes = np.concatenate([sizes, held[day.day].sizes])
            order = np.argsort(ranks)[: MOST_CALLS + 1]
            ranks, sizes = ranks[order], sizes[order]
            fitting = min(MOST_CALLS, int(np.searchsorted(sizes.cumsum(), MOST_BYTES, "right")))
            bar = min(bar, day.bar, float(ranks[fitting]) if fitting < len(ranks) else 1)
            if bar < day.bar:
                TrafficDay.objects.filter(pk=day.pk).update(bar=bar)
                self.row.calls.filter(day=day.day, rank__gte=bar).delete()
        self.row.growth = 0


@contextmanager
def changing(workload_id: int) -> Iterator[Sample]:
    """A transaction with the workload's sample locked. It is made if there is none."""
    with transaction.atomic():
        while not (sample := Sample.of(workload_id, lock=True)):
            Workload.objects.select_for_update(no_key=True).get(pk=workload_id)  # to make only one
            if not Sample.of(workload_id):
                destroy(workload_id)
                salt = os.urandom(32)
                TrafficSample.objects.create(
                    workload_id=workload_id, salt=salt, key_check=Key(salt).check
                )
        yield sample
        sample.row.save()


@transaction.atomic
def destroy(workload_id: int) -> None:
    """With its key, its counts and its comparison."""
    for row in TrafficSample.objects.filter(workload=workload_id).select_for_update():
        row.delete()
