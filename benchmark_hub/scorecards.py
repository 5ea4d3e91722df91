"""The score shown for each arm and benchmark, with what a reader should know of it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from benchmark_hub import runs
from benchmark_hub.kinds import KINDS
from benchmark_hub.kinds.base import Kind
from benchmark_hub.models import BenchmarkRun, ImportedScore
from benchmark_hub.notes import Note, notes_on
from models_registry.models import Arm


@dataclass(frozen=True)
class Row:
    kind: Kind
    source: str
    score: float | None
    lower: float | None
    upper: float | None
    n: int | None
    model_version: str | None
    date: date
    notes: Sequence[Note] = ()
    run: BenchmarkRun | None = None
    imported: ImportedScore | None = None

    @property
    def standing(self) -> tuple[bool, bool, float]:
        """Sorts the best first. Failures rank before scores do."""
        return self.score is None, bool(self.run and self.run.incomplete), -(self.score or 0)


Card = dict[str, Row]  # by kind


def scorecards(arm: Arm | None = None) -> dict[Arm, Card]:
    """Every arm that has a score, or just this one. Our own full run replaces an import."""
    own, imports = runs.finished(), ImportedScore.objects.select_related("arm")
    if arm:
        own = own.filter(parameters__in=arm.benchmark_runs.values("parameters"))
        imports = imports.filter(arm=arm)
    histories, same_parameters = defaultdict(list), defaultdict(list)
    for run in own.defer("categories", "figures"):
        same_parameters[run.parameters].append(run)
        if arm in (None, run.arm):
            histories[run.arm, run.definition.slug].append(run)
    rows = {}
    for key, history in histories.items():
        run = max(history, key=_precedence)
        rows[key] = run_row(run, notes_on(run, same_parameters[run.parameters], history))
    latest = {(each.arm, each.kind): each for each in imports.order_by("pk")}
    for key, imported in latest.items():
        row = rows.get(key)
        if not (row and row.run and row.score is not None) or _is_trial(row.run, imported):
            rows[key] = imported_row(imported)
    cards: dict[Arm, Card] = defaultdict(dict)
    for owner, kind in sorted(rows, key=lambda key: list(KINDS).index(key[1])):
        cards[owner][kind] = rows[owner, kind]
    return dict(cards)


def _is_trial(run: BenchmarkRun, imported: ImportedScore) -> bool:
    """Whether it had fewer items than the import, and than the benchmark's usual sample."""
    theirs = imported.n or run.definition.size or run.sample.benchmark.item_count or 0
    return run.sample.size < min(theirs, run.definition.size or theirs)


def scorecard(arm: Arm) -> Card:
    return scorecards(arm).get(arm, {})


def uneven(cards: Iterable[Card], kind: Kind) -> bool:
    """Whether the arms' runs of this benchmark had different samples or judges."""
    rows = (row for card in cards if (row := card.get(kind.slug)) and row.score is not None)
    return len({(row.run.sample.sha256, row.run.judge_id) for row in rows if row.run}) > 1


def _precedence(run: BenchmarkRun) -> tuple[object, ...]:
    """The highest is shown, so that a broken run or a small trial never displaces a full one."""
    return run.score is not None, not run.incomplete, run.sample.quarter, run.sample.size, run.pk


def run_row(run: BenchmarkRun, notes: Sequence[Note] = ()) -> Row:
    day = (run.finished_at or run.created_at).date()
    version = run.model_version or None
    return Row(
        run.definition, "run", run.score, run.lower, run.upper, run.n, version, day, notes, run
    )


def imported_row(imported: ImportedScore) -> Row:
    from judging.stats.paired import proportion

    lower = upper = None
    if imported.n:
        share = proportion(imported.score / 100 * imported.n, imported.n)
        lower, upper = 100 * share.lower, 100 * share.upper
    note = Note("imported", "Not run here, so its prompts and settings may differ from yours.")
    return Row(
        KINDS[imported.kind],
        "imported",
        imported.score,
        lower,
        upper,
        imported.n,
        imported.model_version or None,
        imported.imported_on,
        [note],
        imported=imported,
    )
