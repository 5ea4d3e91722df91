"""What a reader should know of a score: gaps in it, runs that disagree, and possible leakage."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import F, QuerySet

from benchmark_hub.kinds.base import Mark
from benchmark_hub.models import BenchmarkResult, BenchmarkRun
from benchmark_hub.runs import finished
from benchmark_hub.samples import this_quarter

SHOWN = 100


@dataclass(frozen=True)
class Note:
    flag: str
    text: str


def notes_for(run: BenchmarkRun) -> list[Note]:
    history = finished().filter(arm=run.arm, sample__benchmark__kind=run.definition.slug)
    return notes_on(run, finished().filter(parameters=run.parameters), history)


def notes_on(
    run: BenchmarkRun, same_parameters: Iterable[BenchmarkRun], history: Iterable[BenchmarkRun]
) -> list[Note]:
    if run.score is None:
        return [Note("no score", run.no_score)] if run.no_score else []
    notes = []
    if run.incomplete:
        text = f"{run.unscored} prompts are left out because a call or the judge failed."
        notes.append(Note("incomplete", f"{text} The rest may be the easier ones."))
    unreadable = run.marks.get(Mark.UNREADABLE, 0)
    if unreadable > sum(run.marks.values()) / 2:
        text = f"No answer could be read in {unreadable:,} of its replies, which count as wrong."
        notes.append(Note("mostly unreadable", f"{text} The score says little about skill."))
    if others := with_other_scores(run, same_parameters):
        scores = ", ".join(
            f"{other.definition.shown(other.score)} (run {other.pk})" for other in others
        )
        notes.append(Note("differs", f"With the same parameters, it also scored {scores}."))
    if old := higher_on_older_sample(run, history):
        text = (
            f"It scored clearly higher on the {old.sample.quarter} sample"
            f" ({old.definition.shown(old.score)}), whose items may have leaked into its training."
        )
        if old.model_version != run.model_version:
            text += " The model version also changed between the two runs."
        notes.append(Note("possible leakage", text))
    if run.definition.tools and not run.search_url:
        notes.append(Note("no search", "It ran without a search service."))
    if run.judge and run.judge.simulated:
        notes.append(Note("simulated judge", f"It was judged by {run.judge}."))
    if run.sample.quarter != this_quarter():
        notes.append(Note(run.sample.quarter, "It ran on an earlier quarter's sample."))
    return notes


def with_other_scores(
    run: BenchmarkRun, same_parameters: Iterable[BenchmarkRun]
) -> list[BenchmarkRun]:
    """The last three of the runs with the same parameters that scored otherwise."""
    if run.score is None:
        return []
    others = [
        t for t in same_parameters if t.score is not None and not math.isclose(t.score, run.score)
    ]
    return others[-3:]


@dataclass(frozen=True)
class Difference:
    run: BenchmarkRun
    other: BenchmarkRun
    keys: list[str]

    @property
    def first(self) -> list[tuple[BenchmarkResult, BenchmarkResult]]:
        """The first few of those items, as each of the two runs has them."""
        ours, theirs = (
            run.results.filter(prompt__key__in=self.keys[:SHOWN]).order_by("pk")
            for run in (self.run, self.other)
        )
        return list(zip(ours.annotate(key=F("prompt__key")), theirs, strict=True))


def differences(run: BenchmarkRun) -> list[Difference]:
    """The items on which the latest runs with the same parameters and another score differ."""

    def scored(of: BenchmarkRun) -> QuerySet[BenchmarkResult, Any]:
        return of.results.order_by("pk").values_list("mark", "points", "detail__confidence")

    keys = run.results.order_by("pk").values_list("prompt__key", flat=True)
    found, ours = [], scored(run)
    for other in with_other_scores(run, finished().filter(parameters=run.parameters)):
        pairs = zip(keys, ours, scored(other), strict=True)
        found.append(Difference(run, other, [key for key, a, b in pairs if a != b]))
    return found


def higher_on_older_sample(
    run: BenchmarkRun, history: Iterable[BenchmarkRun]
) -> BenchmarkRun | None:
    """A run on an older sample that is clearly higher, by Newcombe's interval for a difference."""
    if run.score is None or run.upper is None or run.incomplete:
        return None
    latest = {old.sample_id: old for old in history if not old.incomplete}
    for old in reversed(latest.values()):
        comparable = (
            old.sample.quarter < run.sample.quarter
            and old.sample.benchmark.sha256 == run.sample.benchmark.sha256
            and old.sample.replay_set.sha256 != run.sample.replay_set.sha256
            and (old.judge_id, old.attempts) == (run.judge_id, run.attempts)
            and bool(old.search_url) == bool(run.search_url)
        )
        if not comparable or old.score is None or old.lower is None:
            continue
        if old.score - run.score > math.hypot(old.score - old.lower, run.upper - run.score):
            return old
    return None
