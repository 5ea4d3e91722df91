"""Each reviewer's record, and what in it stands out."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from math import sqrt
from statistics import median
from typing import Any

from django.db.models import Aggregate, Count, FloatField, Max, Q

from accounts.models import User
from reviews.models import Choice, Vote
from reviews.quality import overlap
from reviews.reviewing.skips import every_skip

ENOUGH_VOTES = 20
ENOUGH_OVERLAP = 10
BEYOND_CHANCE = 3  # standard errors
CAREFUL_PASS_RATE = 0.9
FEWEST_FAILED_CHECKS = 3
HASTY_SHARE = 0.25  # of the others' time


class Median(Aggregate):
    template = "percentile_cont(0.5) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = FloatField()


@dataclass
class Record:
    reviewer: User
    votes: int = 0
    skips: int = 0
    median_seconds: float | None = None
    lefts: int = 0
    rights: int = 0
    checks: int = 0
    checks_passed: int = 0
    last_vote_at: datetime | None = None
    compared: int = 0
    agreed: int = 0
    outliers: list[str] = field(default_factory=list)

    @property
    def excluded(self) -> bool:
        return hasattr(self.reviewer, "exclusion")

    @property
    def left_share(self) -> float | None:
        """Of the votes that picked a side."""
        return _share(self.lefts, self.lefts + self.rights)

    @property
    def tie_share(self) -> float | None:
        return _share(self.votes - self.lefts - self.rights, self.votes)

    @property
    def agreement(self) -> float | None:
        return _share(self.agreed, self.compared)


@dataclass(frozen=True)
class Panel:
    """All reviewers' records, and their agreement as Krippendorff's `alpha`."""

    records: dict[int, Record]
    reviewed_twice: int
    alpha: float | None


def panel() -> Panel:
    """Everyone who has voted or skipped, most votes first. Excluded votes still describe them."""
    twice = overlap.opinions()  # first, so that each voter has a row
    rows: Iterable[Any] = (
        Vote.objects.filter(original=None)
        .exclude(status=Vote.Status.WITHDRAWN)
        .values("reviewer")
        .annotate(
            votes=Count("*"),
            median_seconds=Median("seconds"),
            lefts=Count("pk", filter=Q(choice=Choice.LEFT)),
            rights=Count("pk", filter=Q(choice=Choice.RIGHT)),
            checks=Count("passed"),
            checks_passed=Count("pk", filter=Q(passed=True)),
            last_vote_at=Max("created_at"),
        )
        .order_by("-votes", "reviewer")
    )
    skips = dict(every_skip().values_list("reviewer").annotate(Count("pk")).order_by("reviewer"))
    ids = [*(row["reviewer"] for row in rows), *skips]
    people = User.objects.select_related("exclusion").in_bulk(ids)
    records = {r["reviewer"]: Record(**{**r, "reviewer": people[r["reviewer"]]}) for r in rows}
    for reviewer, count in skips.items():
        records.setdefault(reviewer, Record(people[reviewer])).skips = count
    for (reviewers, scores), times in twice.items():
        for reviewer, score in zip(reviewers, scores, strict=True):
            records[reviewer].compared += times * (len(scores) - 1)
            records[reviewer].agreed += times * (scores.count(score) - 1)
    counted = [record for record in records.values() if not record.excluded]
    experienced = [record for record in counted if record.votes >= ENOUGH_VOTES]
    paces = _among_others(experienced, "median_seconds")
    ties = _among_others(experienced, "tie_share")
    agreed, compared = sum(r.agreed for r in counted), sum(r.compared for r in counted)
    for record in records.values():
        own = Record(record.reviewer) if record.excluded else record
        agreement = _share(agreed - own.agreed, compared - own.compared)
        record.outliers = _outliers(record, paces(own), ties(own), agreement)
    return Panel(records, twice.total(), overlap.alpha(twice))


def _among_others(experienced: list[Record], field: str) -> Callable[[Record], list[float]]:
    """Gives the field's values but for one record's. They are sorted once, so medians are quick."""
    values = sorted(
        value for record in experienced if (value := getattr(record, field)) is not None
    )

    def without(record: Record) -> list[float]:
        if record.votes < ENOUGH_VOTES or (own := getattr(record, field)) is None:
            return values
        place = bisect_left(values, own)
        return values[:place] + values[place + 1 :]

    return without


def _outliers(
    record: Record, times: list[float], ties: list[float], usual_agreement: float | None
) -> list[str]:
    """How the record stands out. `times`, `ties` and `usual_agreement` are the others'."""
    enough = record.votes >= ENOUGH_VOTES
    found = {
        "Favours one side": enough
        and abs(_z_score(record.lefts, record.lefts + record.rights, 0.5)) > BEYOND_CHANCE,
        "Much faster than the others": enough
        and times
        and record.median_seconds is not None
        and record.median_seconds < HASTY_SHARE * median(times),
        "Seldom picks a side": enough and ties and (record.tie_share or 0) > (1 + median(ties)) / 2,
        "Fails attention checks": record.checks - record.checks_passed >= FEWEST_FAILED_CHECKS
        and _z_score(record.checks_passed, record.checks, CAREFUL_PASS_RATE) < -BEYOND_CHANCE,
        "Disagrees with the others": record.compared >= ENOUGH_OVERLAP
        and _z_score(record.agreed, record.compared, usual_agreement or 0) < -BEYOND_CHANCE,
    }
    return [name for name, holds in found.items() if holds]


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _z_score(hits: int, n: int, expected: float) -> float:
    """How many standard errors the count lies above what is expected."""
    spread = sqrt(n * expected * (1 - expected))
    return (hits - n * expected) / spread if spread else 0
