"""Running the probes on an arm, and scoring its answers as they come in.

An empty or refused answer is a fault. So is a context overflow, except in the truncation probe,
where it means that the provider owned up. Errors and spent budgets are not scored.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.models import User
from common.bulk import insert_rows
from common.errors import Conflict
from judging.models import Finding, ProbeRun, ProbeSet
from judging.probes import planning
from judging.probes.kinds import PROBES
from judging.probes.kinds.probe import SEED, Probe
from models_registry import jobs
from models_registry.controls import Controls
from models_registry.models import Arm, Call, Job
from models_registry.spend_caps import check_cap
from models_registry.wire.types import Outcome
from replay_sets.models import ReplaySet
from replay_sets.services import create_set
from reviews.answers import ask, current_run
from reviews.models import Run

KIND = "probes"
PURPOSE = "probe"


@transaction.atomic
def start(
    arm: Arm,
    actor: User | None,
    *,
    whole_window: bool = False,
    quick: bool = False,
    fresh: bool = False,
    spend_cap_usd: float | None = None,
) -> ProbeRun:
    """Probe an arm outside any evaluation. Unless `fresh`, stored answers are reused."""
    if not arm.capabilities.takes_test_calls:
        raise ValidationError({"arm": "Its answers are uploaded, so it can't be sent the probes."})
    check_cap(spend_cap_usd, [arm.pk])
    lengths = planning.arm_lengths(arm, whole_window=whole_window)
    Arm.objects.select_for_update(no_key=True).get(pk=arm.pk)
    unfinished = (Job.Status.RUNNING, Job.Status.PAUSED)
    if arm.probe_runs.filter(evaluation=None, job__status__in=unfinished).exists():
        raise Conflict("This model is being probed already. Wait for that, or cancel it.")
    if fresh:
        Run.objects.filter(arm=arm, replay_set__probe_set__isnull=False).update(reusable=False)
    job = jobs.start(KIND, spend_cap_usd=spend_cap_usd)
    probe_run = ProbeRun.objects.create(arm=arm, job=job, lengths=lengths, quick=quick)
    audit.record(actor, "probes.started", arm, lengths=lengths, spend_cap_usd=spend_cap_usd)
    return probe_run


class ProbeControls(Controls):
    audited_as = "probes"

    def __init__(self, probe_run: ProbeRun) -> None:
        super().__init__(subject=probe_run.arm)
        self.probe_run = probe_run

    def job(self) -> Job:
        if self.probe_run.evaluation_id:
            raise Conflict("These probes are part of an evaluation. Resume or cancel that instead.")
        return self.probe_run.job

    def arm_ids(self, job: Job) -> list[int]:
        return [self.probe_run.arm_id]


@jobs.advances(KIND)
def advance(job: Job) -> None:
    probe_run = job.probe_runs.select_related("arm").get()
    follow(probe_run)
    if probe_run.finished_at:
        jobs.finish(job)


def follow(probe_run: ProbeRun) -> bool:
    """Ask for what is missing and score what is in. Returns whether anything was new."""
    if probe_run.finished_at:
        return False
    sending = probe_run.job.status in jobs.SENDING
    if not probe_run.runs.exists():
        if not sending:
            return False
        _ask(probe_run)
    open_ids = list(open_calls(probe_run).values_list("pk", flat=True))
    scored = _score(probe_run)
    if not open_ids:
        probe_run.finished_at = timezone.now()
        probe_run.save(update_fields=["finished_at"])
    elif sending:
        jobs.adopt(probe_run.job, open_ids)
    return scored or not open_ids


@transaction.atomic
def extend(probe_run: ProbeRun, shares: Mapping[str, float]) -> None:
    """Ask for at least these shares of the probes' prompts."""
    more = {name: share for name, share in shares.items() if share > probe_run.shares.get(name, 1)}
    if more and probe_run.job.status in jobs.SENDING:
        probe_run.shares, probe_run.finished_at = probe_run.shares | more, None
        _ask(probe_run)
        probe_run.save(update_fields=["shares", "finished_at"])


def open_calls(probe_run: ProbeRun) -> QuerySet[Call]:
    return Call.objects.filter(answer__probe_runs=probe_run, outcome="")


@transaction.atomic
def _ask(probe_run: ProbeRun) -> None:
    begun = {run.replay_set_id: run for run in probe_run.runs.all()}
    for part in planning.parts(probe_run.lengths):
        replay_set = _replay_set(*part)
        run = begun.get(replay_set.pk) or current_run(probe_run.arm, replay_set)
        prompts = run.replay_set.prompts.order_by("pk").values_list("pk", flat=True)
        count = planning.prompt_count(part, quick=probe_run.quick)
        wanted = prompts[: planning.share_of(count, probe_run.shares.get(part[0], 1))]
        slots = {(prompt, 0): position for position, prompt in enumerate(wanted)}
        probe_run.answers.add(*ask(probe_run.job, run, slots, PURPOSE).values())
        probe_run.runs.add(run)


def _replay_set(name: str, length: int) -> ReplaySet:
    def create() -> ReplaySet:
        title = f"{PROBES[name].title} at {length:,} tokens" if length else PROBES[name].title
        return create_set(title, PROBES[name].items(length), internal=True)

    lazily: dict[str, Any] = {"replay_set": create}
    made, _ = ProbeSet.objects.get_or_create(lazily, probe=name, length=length, seed=SEED)
    return made.replay_set


@transaction.atomic
def _score(probe_run: ProbeRun) -> bool:
    list(probe_run.runs.select_for_update(no_key=True, of=["self"]).order_by("replay_set"))
    new = probe_run.answers.filter(finding=None).exclude(outcome="")
    rows = new.values_list(
        "pk", "run__replay_set__probe_set__probe", "outcome", "text", "prompt__meta"
    )
    faults = {pk: _fault(PROBES[name], end, text, meta) for pk, name, end, text, meta in rows}
    columns: dict[str, Sequence[Any]] = {
        "answer_id": list(faults),
        "faulty": [None if fault is None else bool(fault) for fault in faults.values()],
        "fault": [fault or "" for fault in faults.values()],
    }
    return bool(faults and insert_rows(Finding, columns))


def _fault(probe: Probe, outcome: str, text: str, meta: dict[str, Any]) -> str | None:
    """None where the answer says nothing about the model."""
    if outcome in (Outcome.BUDGET, Outcome.ERROR):
        return None
    if outcome == Outcome.CONTEXT_OVERFLOW:
        return "The prompt did not fit its window." if probe.overflow_is_fault else ""
    return probe.fault(text, meta) if outcome == Outcome.OK else f"Gave no answer ({outcome})."
