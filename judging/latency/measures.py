"""The timings that the latency gate and its page rest on."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import Max, Min, QuerySet, Value

from judging.gates.gate import both_sides
from judging.models import Verdict
from judging.stats.quantiles import Timings
from reviews.models import Answer

SAME_LOAD = timedelta(hours=1)
CALL_FIELDS = ("arm", "outcome", "timed_out", "ttft_ms", "total_ms")


class Timing(NamedTuple):
    burst: int
    prompt: int
    arm: int
    outcome: str
    timed_out: bool
    ttft_ms: float | None
    total_ms: float | None

    @property
    def timed(self) -> bool:
        """An error that came back early says nothing about speed. A time-out does."""
        return self.total_ms is not None and (self.timed_out or self.outcome != "error")


@dataclass(frozen=True)
class Side:
    calls: list[Timing]

    @property
    def timed(self) -> list[Timing]:
        return [call for call in self.calls if call.timed]

    @property
    def error_rate(self) -> float | None:
        errors = sum(call.outcome == "error" for call in self.calls)
        return errors / len(self.calls) if self.calls else None

    def times(self, measure: str) -> list[float]:
        """Times to the `first` token, or `total` times. With no token, the wait was the total."""
        first = measure == "first"
        return [(call.ttft_ms if first else None) or call.total_ms or 0 for call in self.timed]

    def timings(self, measure: str) -> Timings:
        return Timings(self.times(measure), [call.prompt for call in self.timed])


@dataclass(frozen=True)
class Measures:
    challenger: Side
    incumbent: Side

    @property
    def bursts(self) -> list[int]:
        return sorted({call.burst for call in self.challenger.calls})


def measure(verdict: Verdict) -> Measures:
    """The bursts that both arms have finished or, with no latency days, the sample's answers."""
    arms = (verdict.challenger_id, verdict.incumbent_id)
    rows: QuerySet[Any]
    if verdict.evaluation.rules.latency_days:
        rows = verdict.evaluation.latency_samples.filter(call__arm__in=arms)
    else:
        answers = both_sides(verdict).exclude(call__outcome="")
        rows = answers.exclude(prompt__in=_answered_apart(answers)).annotate(burst=Value(0))
    fields = ("burst", "prompt", *(f"call__{name}" for name in CALL_FIELDS))
    calls = list(map(Timing._make, rows.order_by("pk").values_list(*fields)))
    sides = Counter(burst for burst, _ in {(call.burst, call.arm) for call in calls})
    unfinished = {call.burst for call in calls if not call.outcome}
    whole = [call for call in calls if sides[call.burst] == 2 and call.burst not in unfinished]
    return Measures(*(Side([call for call in whole if call.arm == arm]) for arm in arms))


def _answered_apart(answers: QuerySet[Answer]) -> list[int]:
    """Prompts with an answer that was reused from another time, and so met another load."""
    spans = answers.values("prompt").annotate(
        span=Max("call__finished_at") - Min("call__finished_at")
    )
    return list(spans.filter(span__gt=SAME_LOAD).values_list("prompt", flat=True))
