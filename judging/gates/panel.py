"""All the gates together, with admins' waivers applied."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from judging.gates import cost, failures, latency, probes
from judging.gates.gate import Gate, Status
from judging.latency import bursts
from judging.models import Verdict
from reviews.models import Evaluation

GATES: dict[str, Callable[[Verdict], Gate]] = {
    "failures": failures.assess,
    "probes": probes.assess,
    "latency": latency.assess,
    "cost": cost.assess,
}

# Gates that need calls of their own ask for them here, on every advance.
GATHERERS: list[Callable[[Evaluation, list[Verdict]], None]] = [probes.gather, bursts.gather]


def follow_needs(evaluation: Evaluation, verdicts: list[Verdict]) -> None:
    for gather in GATHERERS:
        gather(evaluation, verdicts)


def assess_all(verdict: Verdict) -> list[dict[str, Any]]:
    return [_entry(name, assess(verdict), verdict) for name, assess in GATES.items()]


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
