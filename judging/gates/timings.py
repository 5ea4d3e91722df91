"""The timings and failed first attempts that the latency gate and its page rest on.

A first attempt has failed if it met a server error, a time-out or a cut stream, even if a retry
answered. It has not if it waited out a rate limit, had its budget lowered or its images or
tools rejected, was refused and then answered, or fell in an outage or a stall of Unseat's own.

Uploaded answers are compared on the timings that they give, and their file's order is taken as
the order of sending.
"""

from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from django.db.models import F, QuerySet, Value

from judging.gates.draws import NOT_TAKEN
from judging.gates.repeat_hits import usage_without_repeat_hits
from judging.gates.sample import both_sides
from judging.models import Verdict
from judging.stats import spells, vetoes
from judging.stats.quantiles import Timings
from models_registry.wire.types import Outcome
from reviews.acceptance.comparison.repeats import state_of
from reviews.acceptance.sample import sample_answers
from reviews.models import Answer, Evaluation

SAME_LOAD = timedelta(hours=1)
Kind = Literal["first_token", "total"]
Slot = tuple[int, int, int]  # a burst, a prompt and a repeat: one call to each arm


class Timing(NamedTuple):
    burst: int
    prompt: int
    copy: int
    """Which draw of that prompt it answers."""
    repeat: int
    arm: int
    outcome: str
    finish_reason: str
    first_attempt_failed: bool | None
    timed_out: bool
    ttft_ms: float | None
    total_ms: float | None
    finished_at: datetime

    @property
    def draw(self) -> tuple[int, int, int]:
        return self.burst, self.prompt, self.copy

    @property
    def slot(self) -> Slot:
        return self.burst, self.prompt, self.repeat

    def ms(self, kind: Kind) -> float | None:
        """An error that came back early says nothing about speed. A time-out does."""
        if self.outcome == Outcome.ERROR:
            return self.total_ms if self.timed_out else None
        return self.ttft_ms if kind == "first_token" else self.total_ms


@dataclass(frozen=True)
class FirstAttempts:
    """One arm's, in the order of sending. Uploaded answers have none."""

    failed: list[bool]
    bursts: list[int]
    in_outages: int
    """How many others were left out, having failed in an outage."""

    @property
    def failure_rate(self) -> float | None:
        return sum(self.failed) / len(self.failed) if self.failed else None


@dataclass(frozen=True)
class Side:
    calls: list[Timing]
    in_bursts: bool

    @property
    def error_rate(self) -> float | None:
        """The share of calls that ended in an error, after any retries."""
        errors = sum(call.outcome == Outcome.ERROR for call in self.calls)
        return errors / len(self.calls) if self.calls else None

    def timed(self, kind: Kind) -> list[Timing]:
        return [call for call in self.calls if call.ms(kind) is not None]

    def timings(self, kind: Kind) -> Timings:
        timed = self.timed(kind)
        if self.in_bursts:
            return Timings([call.ms(kind) or 0 for call in timed], [call.burst for call in timed])
        count = min(vetoes.TIMED_STRETCHES, len({call.draw for call in timed}))
        return Timings([call.ms(kind) or 0 for call in timed], spells.stretches(len(timed), count))

    def first_attempts(self) -> FirstAttempts:
        """An outage is part of a week's record, but says nothing in a run of a few minutes."""
        tried = [call for call in self.calls if call.first_attempt_failed is not None]
        kept = tried
        if not self.in_bursts:
            outage = spells.in_outage([bool(call.first_attempt_failed) for call in tried])
            kept = [call for call, left_out in zip(tried, outage, strict=True) if not left_out]
        failed = [bool(call.first_attempt_failed) for call in kept]
        return FirstAttempts(failed, [call.burst for call in kept], len(tried) - len(kept))

    def only(self, draws: set[tuple[int, int, int]]) -> "Side":
        return Side([call for call in self.calls if call.draw in draws], self.in_bursts)

    def without(self, slots: set[Slot]) -> "Side":
        return Side([call for call in self.calls if call.slot not in slots], self.in_bursts)


@dataclass(frozen=True)
class Measures:
    """Both arms' calls, on the draws that both could take."""

    challenger: Side
    incumbent: Side
    bursts: list[int]
    answered_apart: set[Slot]
    """Where one arm's answer is from another time than the other's, and so met another load."""

    def comparable(self, kind: Kind) -> tuple[Side, Side] | None:
        """The challenger's and the incumbent's calls, on the draws that are timed for both."""
        new, old = (side.without(self.answered_apart) for side in (self.challenger, self.incumbent))
        both = {call.draw for call in new.timed(kind)} & {call.draw for call in old.timed(kind)}
        return (new.only(both), old.only(both)) if both else None


def measure(verdict: Verdict) -> Measures:
    """The bursts that both arms have finished or, with no latency days, the sample's answers."""
    if not verdict.evaluation.frozen_policy.latency_days:
        return measure_sample(verdict)
    samples = verdict.evaluation.latency_samples.annotate(copy=F("place"), repeat=F("place"))
    of_call = {name: F(f"call__{name}") for name in Timing._fields[4:]}
    samples = samples.filter(call__arm__in=(verdict.challenger_id, verdict.incumbent_id))
    calls = _calls(samples.annotate(**of_call))
    made = [call for call in calls if not _was_given_up(call)]
    arms = Counter(burst for burst, _ in {(call.burst, call.arm) for call in made})
    unfinished = {call.burst for call in calls if not call.outcome}
    bursts = {burst for burst, count in arms.items() if count == 2} - unfinished
    whole = [call for call in made if call.burst in bursts]
    sides = _sides(verdict, whole, in_bursts=True)
    return Measures(*sides, sorted(bursts), set())


def measure_sample(verdict: Verdict) -> Measures:
    calls = _calls_for(both_sides(verdict), verdict.evaluation)
    # Unseat knows when an answer was made only if it made the call.
    called = all(arm.capabilities.can_be_called for arm in (verdict.challenger, verdict.incumbent))
    apart = _answered_apart(calls) if called else set()
    return Measures(*_sides(verdict, calls, in_bursts=False), [], apart)


def challengers_samples(field: list[Verdict]) -> dict[Verdict, Side]:
    """The challenger's side of `measure_sample`, for verdicts of one evaluation, read at once."""
    if not field:
        return {}
    evaluation, by_arm = field[0].evaluation, defaultdict(list)
    runs = [evaluation.incumbent_run_id, *(verdict.contest.run_id for verdict in field)]
    for call in _calls_for(sample_answers(evaluation, *runs), evaluation):
        by_arm[call.arm].append(call)
    untaken = _left_out(by_arm[field[0].incumbent_id])
    own = {verdict: by_arm[verdict.challenger_id] for verdict in field}
    return {v: _side(calls, untaken | _left_out(calls), False) for v, calls in own.items()}


def _calls_for(answers: QuerySet[Answer], evaluation: Evaluation) -> list[Timing]:
    finished = answers.exclude(outcome="")
    sped_up = usage_without_repeat_hits(finished)
    copy = F("repeat") / evaluation.frozen_policy.repeats
    return _calls(finished.annotate(burst=Value(0), copy=copy, arm=F("run__arm")), sped_up)


def _was_given_up(sample: Timing) -> bool:
    """In an outage or under a rate limit, so that the model was never tried."""
    return sample.outcome == Outcome.ERROR and sample.first_attempt_failed is None


def _calls(rows: QuerySet[Any], untimed: Container[int] = ()) -> list[Timing]:
    """In the order of queueing, which for each arm is the order of sending."""
    return [
        Timing(*row)._replace(ttft_ms=None, total_ms=None) if pk in untimed else Timing(*row)
        for pk, *row in rows.order_by("pk").values_list("pk", *Timing._fields)
    ]


def _sides(verdict: Verdict, calls: list[Timing], in_bursts: bool) -> tuple[Side, Side]:
    left_out = _left_out(calls)
    challenger, incumbent = (
        _side([call for call in calls if call.arm == arm], left_out, in_bursts)
        for arm in (verdict.challenger_id, verdict.incumbent_id)
    )
    return challenger, incumbent


def _left_out(calls: list[Timing]) -> set[tuple[int, int, int]]:
    return {c.draw for c in calls if state_of(c.outcome, c.finish_reason) in NOT_TAKEN}


def _side(calls: list[Timing], left_out: set[tuple[int, int, int]], in_bursts: bool) -> Side:
    return Side([call for call in calls if call.draw not in left_out], in_bursts)


def _answered_apart(calls: list[Timing]) -> set[Slot]:
    moments = defaultdict(list)
    for call in calls:
        moments[call.slot].append(call.finished_at)
    return {slot for slot, times in moments.items() if max(times) - min(times) > SAME_LOAD}
