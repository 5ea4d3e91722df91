"""A probe run's findings, added up by probe, by group and by length."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from judging.models import ProbeRun
from judging.probes.kinds import PROBES
from judging.stats.paired import proportion
from models_registry.wire.types import Outcome

USABLE = 0.85  # the share of facts found, at a length and at each shorter one


class Row(NamedTuple):
    answer: int
    prompt: int
    probe: str
    length: int
    group: str
    outcome: str
    faulty: bool | None

    @property
    def is_scored(self) -> bool:
        return self.faulty is not None or self.outcome in (Outcome.BUDGET, Outcome.ERROR)


@dataclass(frozen=True)
class Tally:
    """The rate is over scored answers; budget and error outcomes are counted beside it."""

    name: str
    scored: int
    faults: int
    rate: float | None
    lower: float
    upper: float
    budget: int
    error: int

    @property
    def passed(self) -> float | None:
        return None if self.rate is None else 1 - self.rate


@dataclass(frozen=True)
class ProbeResult:
    probe: str
    title: str
    finds: str
    overall: Tally
    groups: list[Tally]


@dataclass(frozen=True)
class RecallLength:
    tokens: int
    overall: Tally
    depths: list[Tally]


@dataclass(frozen=True)
class Results:
    done: int
    total: int
    model_versions: list[str]
    probes: list[ProbeResult]
    recall: list[RecallLength]
    usable_window: int | None
    """In tokens: 0 if even the shortest length fails, None if it has no scored answer."""
    stated_window: int | None


def rows(probe_run: ProbeRun) -> list[Row]:
    found = probe_run.answers.order_by("prompt").values_list(
        "pk",
        "prompt",
        "run__replay_set__probe_set__probe",
        "run__replay_set__probe_set__length",
        "prompt__category",
        "outcome",
        "finding__faulty",
    )
    return list(map(Row._make, found))


def tally(name: str, found: list[Row]) -> Tally:
    scored = [row.faulty for row in found if row.faulty is not None]
    share = proportion(sum(scored), len(scored))
    outcomes = [row.outcome for row in found]
    return Tally(
        name=name,
        scored=len(scored),
        faults=sum(scored),
        rate=share.estimate if scored else None,
        lower=share.lower,
        upper=share.upper,
        budget=outcomes.count(Outcome.BUDGET),
        error=outcomes.count(Outcome.ERROR),
    )


def results(probe_run: ProbeRun) -> Results:
    found = rows(probe_run)
    by_probe, by_length = split(found, "probe"), split(found, "length")
    recall = [
        RecallLength(length, tally("All depths", own), _groups(own))
        for length in probe_run.lengths
        if (own := by_length[length])
    ]
    versions = probe_run.answers.exclude(model_version="").values_list("model_version")
    return Results(
        done=sum(bool(row.outcome) for row in found),
        total=len(found),
        model_versions=sorted(version for (version,) in versions.distinct()),
        probes=[
            ProbeResult(
                name, p.title, p.finds, tally("All", by_probe[name]), _groups(by_probe[name])
            )
            for name, p in PROBES.items()
        ],
        recall=recall,
        usable_window=_usable_window(recall),
        stated_window=probe_run.arm.context_window,
    )


def split(found: Iterable[Row], field: str) -> defaultdict[Any, list[Row]]:
    parts = defaultdict(list)
    for row in found:
        parts[getattr(row, field)].append(row)
    return parts


def _groups(found: list[Row]) -> list[Tally]:
    return [tally(group, own) for group, own in split(found, "group").items()]


def _usable_window(recall: list[RecallLength]) -> int | None:
    usable = None
    for length in recall:
        if length.overall.passed is None:
            break
        if length.overall.passed < USABLE:
            return usable or 0
        usable = length.tokens
    return usable
