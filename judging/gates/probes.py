"""Does the challenger fail a built-in probe more often than the incumbent?"""

from dataclasses import asdict
from typing import Any

from judging.gates.failures import beyond
from judging.gates.gate import Gate, Status, no_data
from judging.models import Verdict
from judging.probes import planning, results, services
from judging.probes.kinds import PROBES
from judging.probes.models import ProbeRun
from judging.stats.paired import excess
from models_registry import jobs
from models_registry.models import Arm
from models_registry.wire.types import Outcome
from reviews.models import Evaluation

CONFIDENCE = 0.99
MOST_ERRORS = 0.2  # past this share of a probe's calls, it shows an outage and not the arm


def assess(verdict: Verdict) -> Gate:
    if skipped := _skipped(verdict):
        return skipped
    latest = _latest(verdict.evaluation)
    ours, theirs = latest.get(verdict.challenger_id), latest.get(verdict.incumbent_id)
    if not (ours and theirs):
        return Gate(Status.PENDING, "The probes run once the preference is won.")
    sides = results.rows(ours), results.rows(theirs)
    if not (ours.finished_at and theirs.finished_at):
        done = [bool(row.outcome) for side in sides for row in side]
        return Gate(Status.PENDING, f"{sum(done):,} of {len(done):,} probe answers are in.")
    compared = [_compare(name, *sides, verdict.evaluation.rules.probe_tolerance) for name in PROBES]
    figures = {"probes": compared, "challenger_run": ours.pk, "incumbent_run": theirs.pk}
    if failed := [probe for probe in compared if probe["fails"]]:
        return Gate(Status.FAIL, " ".join(map(_sentence, failed)), figures)
    for probe_run, side in zip((ours, theirs), sides, strict=True):
        if _outage(side):
            detail = f"Too many probe calls to {probe_run.arm} ended in errors."
            return Gate(Status.PENDING, f"{detail} Run its probes again from its page.", figures)
    return Gate(Status.PASS, _passing(compared), figures)


def _skipped(verdict: Verdict) -> Gate | None:
    if not verdict.evaluation.rules.probes:
        return Gate(Status.SKIPPED, "The policy turns the probes off.")
    return no_data(verdict, "can't be sent the probes")


def _latest(evaluation: Evaluation) -> dict[int, ProbeRun]:
    return {run.arm_id: run for run in evaluation.probe_runs.select_related("job").order_by("pk")}


def _compare(
    name: str, ours: list[results.Row], theirs: list[results.Row], tolerance: float
) -> dict[str, Any]:
    challenger, incumbent = (
        {row.prompt: row.faulty for row in side if row.probe == name and row.faulty is not None}
        for side in (ours, theirs)
    )
    both = challenger.keys() & incumbent.keys()
    gap = excess([challenger[p] for p in both], [incumbent[p] for p in both], CONFIDENCE)
    return {"probe": name, **asdict(gap), "fails": beyond(gap, tolerance)}


def _sentence(probe: dict[str, Any]) -> str:
    return (
        f"{PROBES[probe['probe']].title}: it failed {probe['challenger']:.0%} of {probe['n']}"
        f" prompts, against the incumbent's {probe['incumbent']:.0%}."
    )


def _passing(compared: list[dict[str, Any]]) -> str:
    worst = max(compared, key=lambda probe: probe["difference"])
    said = ["No probe shows it clearly worse."]
    if worst["difference"] > 0:
        said.append(_sentence(worst))
    if blank := [PROBES[probe["probe"]].title.lower() for probe in compared if not probe["n"]]:
        said.append(f"Nothing could be compared within the arms' budgets on {', '.join(blank)}.")
    return " ".join(said)


def _outage(side: list[results.Row]) -> bool:
    return any(
        sum(row.outcome == Outcome.ERROR for row in own) > MOST_ERRORS * len(own)
        for own in results.split(side, "probe").values()
    )


def gather(evaluation: Evaluation, verdicts: list[Verdict]) -> None:
    """Probe each challenger that has won and is still in, and the incumbent with them."""
    winners = [v for v in verdicts if v.preferred and not v.out and not _skipped(v)]
    arms = {arm.pk: arm for v in winners for arm in (v.incumbent, v.challenger)}
    latest = _latest(evaluation)
    for arm_id, probe_run in latest.items():
        if arm_id not in arms and not probe_run.finished_at:
            jobs.park(jobs.open_calls(evaluation.job).filter(pk__in=services.open_calls(probe_run)))
    for arm in arms.values():
        current = latest.get(arm.pk)
        if current is None or _made_good(current):
            current = _begin(evaluation, arm)
        if services.follow(current):
            jobs.nudge(evaluation.job_id)  # the gate was assessed before these were scored


def _begin(evaluation: Evaluation, arm: Arm) -> ProbeRun:
    lengths = planning.workload_lengths([evaluation.replay_set_id])
    return evaluation.probe_runs.create(arm=arm, job=evaluation.job, lengths=lengths)


def _made_good(probe_run: ProbeRun) -> bool:
    """Whether it met an outage, and an admin has since probed the arm again."""
    later = ProbeRun.objects.filter(arm=probe_run.arm_id, evaluation=None)
    return bool(
        probe_run.finished_at
        and later.filter(finished_at__gt=probe_run.finished_at).exists()
        and _outage(results.rows(probe_run))
    )
