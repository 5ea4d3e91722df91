"""Latency in full: quantiles with intervals, each day apart, and charts over the window."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime
from itertools import groupby
from typing import TypeVar

from django.utils import timezone
from pydantic import BaseModel, Field

from judging.gates.provider_words import outages
from judging.gates.timings import Kind, Side, Timing, measure
from judging.latency.bursts import Timetable, interval, planned_bursts
from judging.models import Verdict
from judging.reports.charts import Axis, Chart
from judging.stats.numbers import Interval
from judging.stats.quantiles import quantile, quantiles

LEVELS = {"p50": 0.5, "p95": 0.95, "p99": 0.99}
Key = TypeVar("Key")


class Times(BaseModel):
    """Milliseconds."""

    quantiles: dict[str, Interval]
    p95_by_day: dict[date, float]
    p95_by_burst: dict[int, float]

    @property
    def daily_range(self) -> tuple[float, float] | None:
        days = self.p95_by_day.values()
        return (min(days), max(days)) if len(days) > 1 else None


class ArmLatency(BaseModel):
    side: str
    name: str
    calls: int
    error_rate: float | None = Field(description="Calls that ended in an error, after any retries.")
    first_attempt_failure_rate: float | None = Field(description="Null where it was not measured.")
    calls_in_outages: int = Field(description="Failed first attempts that the rate leaves out.")
    time_outs: int
    first_token: Times | None
    total: Times | None


class LatencyReport(BaseModel):
    bursts_seen: int
    bursts_planned: int
    gaps: list[tuple[datetime, datetime]]
    arms: list[ArmLatency]
    outages: list[str] = Field(description="A sentence for each model that was down.")


def latency_report(verdict: Verdict) -> LatencyReport:
    measures, timetable = measure(verdict), Timetable(verdict.evaluation)
    planned = planned_bursts(verdict.evaluation.frozen_policy)
    seen = measures.bursts
    due = min(timetable.burst_at(timezone.now()), planned)
    missed = sorted(set(range(max([due, *seen]))) - set(seen))
    stretches = [
        [b for _, b in run] for _, run in groupby(enumerate(missed), lambda m: m[1] - m[0])
    ]
    sides = measures.challenger, measures.incumbent
    # The figures are the gate's. Where it has nothing to compare, each arm still shows its own.
    first_tokens = measures.comparable("first_token") or sides
    totals = measures.comparable("total") or sides
    arms = [("challenger", verdict.challenger), ("incumbent", verdict.incumbent)]
    return LatencyReport(
        bursts_seen=len(seen),
        bursts_planned=planned,
        gaps=[(timetable.start_of(run[0]), timetable.start_of(run[-1] + 1)) for run in stretches],
        outages=outages(verdict),
        arms=[
            ArmLatency(
                side=label,
                name=str(arm),
                calls=len(side.calls),
                error_rate=side.error_rate,
                first_attempt_failure_rate=side.first_attempts().failure_rate,
                calls_in_outages=side.first_attempts().in_outages,
                time_outs=sum(call.timed_out for call in side.calls),
                first_token=_times(first, "first_token", timetable),
                total=_times(total, "total", timetable),
            )
            for (label, arm), side, first, total in zip(
                arms, sides, first_tokens, totals, strict=True
            )
        ],
    )


def _times(side: Side, kind: Kind, timetable: Timetable) -> Times | None:
    if not side.timed(kind):
        return None

    def p95_by(key: Callable[[Timing], Key]) -> dict[Key, float]:
        groups = defaultdict(list)
        for call in side.timed(kind):
            groups[key(call)].append(call)
        return {k: quantile(replace(side, calls=g).timings(kind), 0.95) for k, g in groups.items()}

    found = quantiles(side.timings(kind), list(LEVELS.values()))
    return Times(
        quantiles=dict(zip(LEVELS, found, strict=True)),
        p95_by_day=p95_by(lambda call: timetable.start_of(call.burst).date()),
        p95_by_burst=p95_by(lambda call: call.burst),
    )


def chart(verdict: Verdict, report: LatencyReport, kind: str, title: str) -> Chart | None:
    """Each burst's p95 over the window. The line breaks where a burst was missed."""
    series = {arm.side: times.p95_by_burst for arm in report.arms if (times := getattr(arm, kind))}
    if not report.bursts_seen or not series:
        return None
    policy = verdict.evaluation.frozen_policy
    day = interval(policy).total_seconds() / 86_400
    last = max(max(bursts) for bursts in series.values()) * day
    drawn = Chart(
        f"{title} for each burst, both models",
        Axis.around([last, policy.latency_days], "{:g}".format, "Days since the start"),
        Axis.around([ms for s in series.values() for ms in s.values()], "{:,g}".format, title),
    )
    for side, bursts in series.items():
        for _, run in groupby(enumerate(sorted(bursts)), lambda item: item[1] - item[0]):
            points = [(burst * day, bursts[burst]) for _, burst in run]
            drawn.line(points, side)
            if len(points) == 1:
                drawn.dot(points[0], side, radius=3)
    return drawn
