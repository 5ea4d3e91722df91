"""All the gates together, with admins' waivers applied."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from judging.gates import acceptance, cost, failures, latency, probes
from judging.gates.gate import Gate, Status
from judging.latency import bursts
from judging.models import Verdict
from reviews.models import Evaluation

GATES: dict[str, Callable[[Verdict], Gate]] = {
    "failures": failures.assess,
    "acceptance": acceptance.assess,
    "probes": probes.assess,
    "latency": latency.assess,
    "cost": cost.assess,
}

# Gates that need calls of their own ask for them here, on every advance.
GATHERERS: list[Callable[[Evaluation, list[Verdict]], None]] = [probes.gather, bursts.gather]


def follow_needs(evaluation: Evaluation, verdicts: list[Verdict]) -> None:
    for gather in GATHERERS:
        gather(evaluation, verdicts)


def assess(verdict: Verdict, *, afresh: bool) -> list[dict[str, Any]]:
    """Unless `afresh`, a gate whose data is complete keeps its result: the data can't change."""
    kept = {} if afresh else {gate["name"]: gate for gate in verdict.gates if _is_final(gate)}
    return [
        kept.get(name) or _entry(name, check(verdict), verdict) for name, check in GATES.items()
    ]


def _is_final(gate: dict[str, Any]) -> bool:
    complete = gate["status"] in (Status.PASS, Status.FAIL) or gate["figures"].get("complete")
    return bool(complete) and gate["name"] != "probes"  # an admin can run those again


def _entry(name: str, gate: Gate, verdict: Verdict) -> dict[str, Any]:
    entry = {"name": name, **asdict(gate), "waived": False}
    # A waiver only stands in for missing data: a gate that completes speaks for itself.
    if gate.status == Status.PENDING and (waiver := verdict.waivers.get(name)):
        detail = f"Waived by {waiver['by']}: “{waiver['reason']}” {gate.detail}"
        entry |= {"status": Status.SKIPPED, "detail": detail, "waived": True}
    return entry


def cost_route_open(verdict: Verdict) -> bool:
    """Until the costs are known the route counts as open, so that nobody is turned down early."""
    gate = verdict.gate("cost")
    if not verdict.evaluation.rules.cost_route or gate is None:
        return False
    return gate["status"] == Status.PENDING or verdict.costs.get("clearly_cheaper", False)
