"""Preference, quality, speed and cost, each as a pair of bars, from a verdict's stored figures."""

from collections.abc import Callable
from dataclasses import dataclass

from judging.models import Status, Verdict
from judging.models.gate_figures import AcceptanceFigures, LatencyFigures
from judging.reports.costs import monthly_bill
from judging.reports.rows import Row
from unseat.shared.money import dollars


@dataclass(frozen=True)
class Bar:
    text: str
    length: float
    """From 0 to 1."""


@dataclass(frozen=True)
class Tile:
    measure: str
    challenger: Bar
    default: Bar
    note: str
    alarm: str = ""
    """`veto` or `warning`, if a gate on this measure gives one."""


def glance(verdict: Verdict) -> dict[str, Tile | None]:
    """By title. A measure with no figures has no tile."""
    return {
        "preference": _preference(verdict),
        "quality": _quality(verdict),
        "speed": _speed(verdict),
        "cost": _cost(verdict),
    }


def _preference(verdict: Verdict) -> Tile | None:
    row = Row(verdict)
    if (rate := row.win_rate) is None or row.is_too_early:
        return None
    won = f"{rate.estimate:.0%}"
    lost = f"{100 - int(won[:-1])}%"  # so that the two add up
    note = f"The challenger's true rate: {row.bounds}"
    return Tile("win rate", Bar(won, rate.estimate), Bar(lost, 1 - rate.estimate), note)


def _quality(verdict: Verdict) -> Tile | None:
    figures = verdict.figures(AcceptanceFigures)
    new, old = figures.challenger, figures.incumbent
    if not (new and old and new.answers and old.answers):
        return None
    shares = (side.accepted / side.answers for side in (new, old))
    ours, theirs = (Bar(_share(share), share) for share in shares)
    note = f"Complete, and passing any checks: {new.accepted:,} of {new.answers:,}"
    return Tile("answers accepted", ours, theirs, note, _alarm(verdict, "failures", "acceptance"))


def _speed(verdict: Verdict) -> Tile | None:
    figures = verdict.figures(LatencyFigures)
    whole, first = figures.p95_total_ms, figures.p95_ttft_ms
    if (times := whole or first) is None:
        return None
    note = ""
    if whole and first:
        note = f"Started within {_seconds(first.challenger)}, against {_seconds(first.incumbent)}"
    return Tile(
        f"19 in 20 {'finish' if whole else 'start'} within",
        *_bars(times.challenger, times.incumbent, _seconds),
        note,
        _alarm(verdict, "latency"),
    )


def _cost(verdict: Verdict) -> Tile | None:
    costs, workload = verdict.costs, verdict.evaluation.workload
    if not costs.ratio:
        return None
    about = "~" if costs.challenger.tokens_estimated or costs.incumbent.tokens_estimated else ""

    def bill(each: float) -> str:
        return about + dollars(monthly_bill(each, workload) or 1000 * each)

    change, volume = Row(verdict).cost_change, workload.monthly_volume
    return Tile(
        f"{volume:,} answers a month" if volume else "1,000 accepted answers",
        *_bars(costs.challenger.estimate, costs.incumbent.estimate, bill),
        change and f"An accepted answer costs {change}",
        _alarm(verdict, "cost"),
    )


def _bars(new: float | None, old: float | None, shown: Callable[[float], str]) -> tuple[Bar, Bar]:
    """The larger fills its track. A cost is None where no answer was accepted."""
    most = max(new or 0, old or 0) or 1

    def bar(value: float | None) -> Bar:
        return Bar("n/a", 0) if value is None else Bar(shown(value), value / most)

    return bar(new), bar(old)


def _alarm(verdict: Verdict, *names: str) -> str:
    gates = [gate for gate in verdict.gates if gate.name in names]
    if any(gate.status == Status.FAIL for gate in gates):
        return "veto"
    return "warning" if any(gate.warning for gate in gates) else ""


def _share(share: float) -> str:
    """Only all of them is 100%."""
    return f"{min(share, 0.999):.1%}" if 0.99 < share < 1 else f"{share:.0%}"


def _seconds(ms: float) -> str:
    if ms < 100:
        return f"{ms:.2g} ms" if ms < 10 else f"{ms:.0f} ms"
    return f"{ms / 1000:.2f} s" if ms < 10_000 else f"{ms / 1000:,.0f} s"
