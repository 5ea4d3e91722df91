"""One table of an evaluation's challengers."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from django.db.models import Avg

from common.phrases import lower_bound, upper_bound
from judging.gates.category_scores import by_category
from judging.gates.timings import measure_sample
from judging.models import Status, Verdict
from judging.models.gate_figures import LatencyFigures
from judging.reports.costs import monthly_bill
from judging.stats import vetoes
from judging.stats.numbers import Interval
from judging.stats.quantiles import quantile
from judging.verdicts.figure_cache import cached_if_large
from reviews.models import Pair

FEWEST_IN_A_CATEGORY = 3  # pairs, for it to be called the worst
STANDING = ["promoted", "promote", "pending", "inconclusive", "set aside", "keep"]
BY_PREFERENCE = {
    "win": "won",
    "no_worse": "no worse",
    "no_clear_win": "no clear win",
    "exhausted": "the prompts ran out",
}
BY_PLACE = {
    "screening": "being screened",
    "leading": "leading",
    "next": "next in turn",
    "waiting": "waits its turn",
    "unlikely": "unlikely to win",
    "outrun": "another passed first",
    "withdrawn": "by an admin",
}


@dataclass(frozen=True)
class WorstCategory:
    name: str
    win_rate: float
    pairs: int


@dataclass(frozen=True)
class Candidate:
    verdict: Verdict
    win_rate: Interval | None
    screening: float | None
    """The judge's mean score on the prompts that screened a race."""
    worst_category: WorstCategory | None
    accepted: float | None
    p95_seconds: float | None
    """For a whole answer."""
    usd_per_thousand: float | None
    """For accepted answers."""
    monthly: float | None

    @property
    def bounds(self) -> str:
        return f"{lower_bound(self.verdict.lower)} to {upper_bound(self.verdict.upper)}"

    @property
    def why(self) -> str:
        """The reason for its decision, in a few words."""
        verdict = self.verdict
        if verdict.stale_reason or verdict.abandoned:
            return "cancelled" if verdict.abandoned else ""
        if vetoes := [gate.name for gate in verdict.gates_that(Status.FAIL)]:
            return f"vetoed: {', '.join(vetoes)}"
        if verdict.is_set_aside or verdict.undecided:
            gates = ", ".join(verdict.likely_vetoes)
            likely = gates and f"likely veto: {gates}"
            return "; ".join(filter(None, [BY_PLACE.get(verdict.place), likely]))
        if verdict.stopped_at_vote_cap:
            return "reached the vote cap"
        waits = ", gates pending" if verdict.decision == Verdict.Decision.PENDING else ""
        return BY_PREFERENCE[verdict.preference] + waits

    @property
    def standing(self) -> float:
        """Low for those that are nearest to a promotion."""
        label = self.verdict.label
        rank = STANDING.index(label) if label in STANDING else len(STANDING)
        return rank - (self.win_rate.estimate if self.win_rate else self.screening or 0) / 2


@dataclass(frozen=True)
class Column:
    title: str
    value: Callable[[Candidate], Any]
    """What to sort by, or None."""
    best_is_high: bool = False


COLUMNS = {
    "name": Column("Challenger", lambda each: str(each.verdict.challenger).casefold()),
    "decision": Column("Decision", lambda each: each.standing),
    "win-rate": Column("Win rate", lambda each: each.win_rate and each.win_rate.estimate, True),
    "category": Column(
        "Worst category", lambda each: each.worst_category and each.worst_category.win_rate, True
    ),
    "accepted": Column("Accepted", lambda each: each.accepted, True),
    "time": Column("p95 time", lambda each: each.p95_seconds),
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
    rows = [_candidate(verdict, screening.get(verdict.contest_id)) for verdict in field]
    sort = sort if sort in COLUMNS else "decision"
    column = COLUMNS[sort]
    descending = column.best_is_high != worst_first
    known = [(value, row) for row in rows if (value := column.value(row)) is not None]
    known.sort(key=lambda each: each[0], reverse=descending)
    unknown = [row for row in rows if column.value(row) is None]
    return Table([row for _, row in known] + unknown, sort, descending)


def _candidate(verdict: Verdict, screening: float | None) -> Candidate:
    sample, usd = verdict.costs.challenger, verdict.costs.challenger.estimate
    worst, p95 = cached_if_large(
        "candidate", [verdict], lambda: (_worst_category(verdict), _p95_seconds(verdict))
    )
    rate = Interval(**verdict.win_rate, n=verdict.observations)
    return Candidate(
        verdict,
        win_rate=rate if rate.n else None,
        screening=screening,
        worst_category=worst,
        accepted=sample.accepted / sample.answers if sample.answers else None,
        p95_seconds=p95,
        usd_per_thousand=usd and 1000 * usd,
        monthly=monthly_bill(usd, verdict.evaluation.workload),
    )


def _worst_category(verdict: Verdict) -> WorstCategory | None:
    if len(verdict.evaluation.order.categories) < 2 or not verdict.has_evidence:
        return None
    rates = [
        WorstCategory(name, fmean(each.voted), len(each.voted))
        for name, each in by_category(verdict).items()
        if len(each.voted) >= FEWEST_IN_A_CATEGORY
    ]
    return min(rates, key=lambda each: (each.win_rate, -each.pairs), default=None)


def _p95_seconds(verdict: Verdict) -> float | None:
    """The latency gate's figure or, while it has none, that of the sample's answers so far."""
    if gates := verdict.figures(LatencyFigures).p95_total_ms:
        return gates.challenger / 1000
    side = measure_sample(verdict).challenger
    return quantile(side.timings("total"), vetoes.TAIL) / 1000 if side.timed("total") else None
