"""Is the challenger's slow tail clearly slower than the incumbent's?"""

import math
from datetime import timedelta

from django.utils import timezone

from judging.gates.gate import Gate, Status, awaiting_sample, no_data
from judging.latency.bursts import planned_bursts
from judging.latency.measures import Measures, measure
from judging.models import Verdict
from judging.stats.quantiles import Comparison, compare
from reviews.policy import Policy

SHARE_OF_BURSTS = 0.8


def assess(verdict: Verdict) -> Gate:
    rules = verdict.evaluation.rules
    if rules.latency_days:
        if skipped := no_data(verdict, "can't be called for latency samples"):
            return skipped
        measures = measure(verdict)
        seen, planned = len(measures.bursts), planned_bursts(rules)
        basis = f"{seen:,} of {planned:,} planned bursts"
        days = (timezone.now() - verdict.evaluation.created_at) / timedelta(days=1)
        needed = math.ceil(SHARE_OF_BURSTS * planned)
        if days < rules.latency_days:
            elapsed = f"{math.floor(days * 10) / 10:g} of {rules.latency_days:g} days"
            return Gate(Status.PENDING, f"{elapsed}, with {basis}.")
        if seen < needed:
            return Gate(Status.PENDING, f"Gaps left {basis}; sampling goes on until {needed:,}.")
    else:
        if pending := awaiting_sample(verdict):
            return pending
        measures, basis = measure(verdict), "the run's own timings"
        if not measures.challenger.calls:
            why = "The two arms answered at different times, so their timings can't be compared."
            return Gate(Status.SKIPPED, why)
    if not measures.challenger.timed and measures.incumbent.timed and rules.latency_days:
        return Gate(Status.FAIL, f"Every one of its calls failed, over {basis}.")
    for arm, side in [
        (verdict.challenger, measures.challenger),
        (verdict.incumbent, measures.incumbent),
    ]:
        if not side.timed:
            return Gate(Status.SKIPPED, f"{arm} has no timed answer.")
    return _compare(measures, rules, basis)


def _compare(measures: Measures, rules: Policy, basis: str) -> Gate:
    first, total = (
        compare(measures.challenger.timings(kind), measures.incumbent.timings(kind))
        for kind in ("first", "total")
    )
    late = _exceeds(first, rules.ttft_tolerance_ms)
    slow = (
        _exceeds(total, rules.total_time_tolerance_ms)
        and total.challenger > rules.total_time_ratio * total.incumbent
    )
    return Gate(
        Status.FAIL if late or slow else Status.PASS,
        f"At p95, its first token takes {first.challenger:,.0f} ms against the incumbent's"
        f" {first.incumbent:,.0f} ms, and its whole answer {total.challenger:,.0f} ms against"
        f" {total.incumbent:,.0f} ms, from {basis}.",
        {
            "p95_ttft_ms": {"challenger": first.challenger, "incumbent": first.incumbent},
            "p95_total_ms": {"challenger": total.challenger, "incumbent": total.incumbent},
        },
    )


def _exceeds(times: Comparison, tolerance: float) -> bool:
    return times.difference.estimate > tolerance and times.difference.lower > 0
