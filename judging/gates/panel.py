"""All the gates together, with admins' waivers applied.

To add a gate, write `assess(verdict) -> Gate` in this package and list it in `GATES`. Its figures
go in `judging/models/gate_figures.py`, its rule and its risk in `judging/stats/vetoes.py`, and what
it waits for in `judging/verdicts/wording.py`.
"""

from collections.abc import Callable, Collection
from dataclasses import replace

from judging.gates import acceptance, categories, cost, failures, growth, latency, probes
from judging.latency import bursts
from judging.models import Gate, Status, Verdict
from judging.models.gate_figures import Figures
from reviews.models import Contest, Evaluation

GATES: dict[str, Callable[[Verdict], Gate]] = {
    "failures": failures.assess,
    "acceptance": acceptance.assess,
    categories.NAME: categories.assess,
    "probes": probes.assess,
    "latency": latency.assess,
    "cost": cost.assess,
}


def sync_gate_calls(evaluation: Evaluation, verdicts: list[Verdict]) -> None:
    """Queue the calls that some gates make for themselves, and park those no longer needed."""
    probes.sync_probe_calls(evaluation, verdicts)
    bursts.sync_latency_calls(evaluation, verdicts)


def assess(verdict: Verdict, names: Collection[str]) -> None:
    """Bring these gates up to date, in `verdict.gates`. The others keep their results."""
    _update(verdict, {name: _result(GATES[name], verdict) for name in names})


def reprice(verdict: Verdict) -> None:
    _update(verdict, {"cost": _result(cost.reprice, verdict)})


def _result(gate: Callable[[Verdict], Gate], verdict: Verdict) -> Gate:
    if verdict.evaluation.is_run_off:
        return Gate(Status.SKIPPED, "A run-off has no gates.", Figures(complete=True))
    return gate(verdict)


def _update(verdict: Verdict, fresh: dict[str, Gate]) -> None:
    results = {gate.name: gate for gate in verdict.gates}
    for name, gate in fresh.items():
        results[name] = replace(_excused(name, gate, verdict), name=name)
    verdict.gates = [results[name] for name in GATES if name in results]


def unfinished(verdict: Verdict) -> set[str]:
    """The gates whose data can still change."""
    return {gate.name for gate in verdict.gates if not _is_final(gate, verdict.contest)}


def _is_final(gate: Gate, contest: Contest) -> bool:
    if contest.sample_can_grow and gate.figures.stage == contest.stage:
        return True  # until the sample grows
    complete = gate.status in (Status.PASS, Status.FAIL) or gate.figures.complete
    return complete and gate.name != "probes"  # an admin can run those again


def _excused(name: str, gate: Gate, verdict: Verdict) -> Gate:
    # A waiver only stands in for missing data: a gate that completes speaks for itself.
    if gate.status == Status.PENDING and (waiver := verdict.waivers.get(name)):
        detail = f"Waived by {waiver['by']}: “{waiver['reason']}” {gate.detail}"
        return replace(gate, status=Status.SKIPPED, detail=detail, waived=True)
    only_warns = name == "latency" and not verdict.evaluation.frozen_policy.latency_vetoes
    if gate.status == Status.FAIL and only_warns:
        warning = f"Latency does not veto here, but {gate.veto}."
        figures = gate.figures.model_copy(update={"complete": True})
        return Gate(Status.SKIPPED, warning, figures, warning=warning)
    return gate


def cost_route_open(verdict: Verdict) -> bool:
    """Until the costs are known the route counts as open, so that nobody is turned down early."""
    gate = verdict.gate("cost")
    if not verdict.evaluation.frozen_policy.cost_route or gate is None:
        return False
    if growth.waits_for_a_win(verdict) and verdict.costs.stage and (ratio := verdict.costs.ratio):
        # No more will be known before then, and votes should not go to one that is not cheap.
        return (ratio.lower or 0) < verdict.evaluation.frozen_policy.cost_route_ratio
    return gate.status == Status.PENDING or (verdict.costs.clearly_cheaper and not gate.waived)
