"""One table of an evaluation's challengers."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from django.db.models import Avg

from judging.gates.category_scores import CategoryScores, each_by_category
from judging.gates.timings import challengers_samples
from judging.models import Verdict
from judging.models.gate_figures import LatencyFigures
from judging.reports.costs import monthly_bill
from judging.reports.rows import Row
from judging.stats import vetoes
from judging.stats.quantiles import quantile
from judging.verdicts.figure_cache import cached_if_large
from reviews.models import Pair

FEWEST_IN_A_CATEGORY = 3  # pairs, for it to be called the worst


@dataclass(frozen=True)
class WorstCategory:
    name: str
    win_rate: float
    pairs: int


@dataclass(frozen=True)
class Candidate(Row):
    screening: float | None
    """The judge's mean score on the prompts that screened a race."""
    worst_category: WorstCategory | None
    accepted: float | None
    p95_seconds: float | None
    """For a whole answer."""
    usd_per_thousand: float | None
    """For accepted answers."""
    monthly: float | None


@dataclass(frozen=True)
class Column:
    title: str
    value: Callable[[Candidate], Any]
    """What to sort by, or None."""
    best_is_high: bool = False


COLUMNS = {
    "name": Column("Challenger", lambda each: str(each.verdict.challenger).casefold()),
    "decision": Column("Verdict", lambda each: each.standing),
    "win-rate": Column("Win rate", lambda each: each.win_rate and each.win_rate.estimate, True),
    "category": Column(
        "Worst category", lambda each: each.worst_category and each.worst_category.win_rate, True
    ),
    "accepted": Column("Accepted", lambda each: each.accepted, True),
    "time": Column("19 in 20 within", lambda each: each.p95_seconds),
    "cost": Column("Cost", lambda each: each.usd_per_thousand),
}


@dataclass(frozen=True)
class Table:
    rows: list[Candidate]
    sort: str
    descending: bool

    @property
    def titles(self) -> dict[str, str]:
        return {key: column.title for key, column in COLUMNS.items()}


def candidates(field: list[Verdict], sort: str = "", worst_first: bool = False) -> Table:
    """Those that lack the figure sorted by come last."""
    screened = Pair.objects.filter(contest__in=[v.contest_id for v in field], is_screening=True)
    screening = dict(screened.values_list("contest").annotate(Avg("judge_score")))
    worst, p95 = cached_if_large(
        "candidates", field, lambda: (_worst_categories(field), _p95_seconds(field))
    )
    rows = [
        _candidate(v, screening.get(v.contest_id), worst.get(v.pk), p95.get(v.pk)) for v in field
    ]
    sort = sort if sort in COLUMNS else "decision"
    column = COLUMNS[sort]
    descending = column.best_is_high != worst_first
    known = [(value, row) for row in rows if (value := column.value(row)) is not None]
    known.sort(key=lambda each: each[0], reverse=descending)
    unknown = [row for row in rows if column.value(row) is None]
    return Table([row for _, row in known] + unknown, sort, descending)


def _candidate(
    verdict: Verdict, screening: float | None, worst: WorstCategory | None, p95: float | None
) -> Candidate:
    sample, usd = verdict.costs.challenger, verdict.costs.challenger.estimate
    return Candidate(
        verdict,
        screening=screening,
        worst_category=worst,
        accepted=sample.accepted / sample.answers if sample.answers else None,
        p95_seconds=p95,
        usd_per_thousand=usd and 1000 * usd,
        monthly=monthly_bill(usd, verdict.evaluation.workload),
    )


def _worst_categories(field: list[Verdict]) -> dict[int, WorstCategory | None]:
    """By verdict id."""
    if len(field[0].evaluation.order.categories) < 2:
        return {}
    found = each_by_category([verdict for verdict in field if verdict.has_evidence])
    return {verdict.pk: _worst_of(categories) for verdict, categories in found.items()}


def _worst_of(categories: dict[str, CategoryScores]) -> WorstCategory | None:
    rates = [
        WorstCategory(name, fmean(each.voted), len(each.voted))
        for name, each in categories.items()
        if len(each.voted) >= FEWEST_IN_A_CATEGORY
    ]
    return min(rates, key=lambda each: (each.win_rate, -each.pairs), default=None)


def _p95_seconds(field: list[Verdict]) -> dict[int, float]:
    """By verdict id: the latency gate's figure or, while it has none, that of the sample so far."""
    of_gates = {verdict: verdict.figures(LatencyFigures).p95_total_ms for verdict in field}
    found = {verdict.pk: ms.challenger / 1000 for verdict, ms in of_gates.items() if ms}
    for verdict, side in challengers_samples([v for v in field if not of_gates[v]]).items():
        if side.timed("total"):
            found[verdict.pk] = quantile(side.timings("total"), vetoes.TAIL) / 1000
    return found
