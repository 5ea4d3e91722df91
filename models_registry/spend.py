"""What a job has spent, and the most that a call can add."""

from dataclasses import dataclass
from datetime import UTC, datetime, time

import orjson
from django.db.models import Sum

from models_registry.models import Arm, Job, Price
from models_registry.prices import cost, current_prices
from models_registry.wire.types import Request, Usage


@dataclass(frozen=True)
class Spent:
    usd: float
    by_purpose: dict[str, float]
    calls: int
    unpriced: list[Arm]
    estimated: bool


def spent(job: Job) -> Spent:
    """Each day's tokens at that day's price, or at today's where the arm had none yet."""
    rows = list(job.spend.select_related("arm"))
    arm_ids = {row.arm_id for row in rows}
    today = current_prices(arm_ids)
    prices = {
        day: today | current_prices(arm_ids, datetime.combine(day, time.max, UTC))
        for day in {row.day for row in rows} - {datetime.now(UTC).date()}
    }
    by_purpose: dict[str, float] = {}
    for row in rows:
        if price := prices.get(row.day, today).get(row.arm_id):
            usd = cost(row, price, row.prompt_size)
            by_purpose[row.purpose] = by_purpose.get(row.purpose, 0) + usd
    return Spent(
        usd=sum(by_purpose.values()),
        by_purpose=by_purpose,
        calls=sum(row.calls for row in rows),
        unpriced=list({row.arm for row in rows if row.arm_id not in today}),
        estimated=any(row.estimated for row in rows),
    )


def usual_output(job: Job) -> dict[int, int]:
    """By arm, the mean output tokens of a call. It lacks the arms that have finished none."""
    sums = job.spend.values_list("arm").annotate(Sum("output_tokens"), Sum("calls"))
    return {arm: tokens // calls for arm, tokens, calls in sums if calls}


def worst_case(request: Request, budget: int, price: Price) -> float:
    """USD if every byte sent were a token at the dearest rate, and the whole budget were used."""
    sent = len(orjson.dumps(request))
    as_input, as_written = Usage(sent, 0, 0, budget), Usage(0, 0, sent, budget)
    return max(cost(as_input, price), cost(as_written, price))
