"""Quality against cost, for every arm tried on a workload, at today's prices."""

import math
from dataclasses import dataclass
from typing import Any

from django.db.models import JSONField
from django.db.models.functions import Cast

from judging.gates.cost import price_of_sample
from judging.models import Gate, Verdict
from judging.reports.charts import Axis, Chart
from models_registry.prices import cost, current_prices
from models_registry.wire.types import Usage
from reviews.models import Workload
from unseat.shared.money import dollars


@dataclass(frozen=True)
class ArmCost:
    per_accepted: float | None
    monthly: float | None


def monthly_bill(per_accepted: float | None, workload: Workload) -> float | None:
    """What it costs to have every request of a month end in an accepted answer."""
    if per_accepted is None or not workload.monthly_volume:
        return None
    return per_accepted * workload.monthly_volume


def arm_costs(workload: Workload) -> dict[int, ArmCost]:
    """By arm id, from what its latest sample used. An unpriced arm is absent."""
    samples: dict[int, Any] = {}
    its_own = {"evaluation__workload": workload, "evaluation__is_check": workload.for_checks}
    latest_first = Verdict.objects.filter(**its_own).order_by("-pk")
    unread = Cast("gates", JSONField())  # since most verdicts of a long history are passed over
    for challenger, incumbent, gates in latest_first.values_list("challenger", "incumbent", unread):
        if challenger in samples and incumbent in samples:
            continue
        costs = Verdict(gates=list(map(Gate.from_json, gates))).costs
        for arm_id, totals in [(challenger, costs.challenger), (incumbent, costs.incumbent)]:
            billed = (*totals.tokens.values(), totals.calls_with_cost, totals.calls_without_cost)
            if totals.accepted and any(billed):
                samples.setdefault(arm_id, totals)
    found, prices = {}, current_prices(samples)
    for arm_id, totals in samples.items():
        if (price := price_of_sample(totals, prices.get(arm_id))) is None:
            continue
        calls = Usage(cost_usd=totals.cost_usd, calls_without_cost=totals.calls_without_cost)
        by_size = totals.tokens_by_prompt_size or {0: totals.tokens}
        usd = cost(calls, price) + sum(
            cost(Usage(**used, estimated=False), price, size) for size, used in by_size.items()
        )
        each = usd / totals.accepted
        found[arm_id] = ArmCost(each, monthly_bill(each, workload))
    return found


def chart(points: list[tuple[str, bool, float, float]]) -> Chart | None:
    """Each point is an arm's name, whether it is the default, its cost and its strength.

    Strengths are drawn as the win rate that they imply against the default, or else the first.
    """
    if len(points) < 2:
        return None
    rival, _, _, level = next((point for point in points if point[1]), points[0])
    drawn = Chart(
        "Expected win rate against cost, for each model",
        Axis.around(
            [usd * 1000 for _, _, usd, _ in points], dollars, "Cost of 1,000 accepted answers"
        ),
        Axis(
            0,
            1,
            [(share / 4, f"{share / 4:.0%}") for share in range(5)],
            f"Expected win rate against {rival}. It informs; only a verdict promotes.",
        ),
    )
    for name, is_default, usd, strength in points:
        rate = (1 + math.tanh((strength - level) / 2)) / 2  # the logistic function
        drawn.dot((usd * 1000, rate), "incumbent" if is_default else "challenger", name, 5)
    return drawn
