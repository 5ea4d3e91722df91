"""What a job has spent, and the most that a call can add."""

from dataclasses import dataclass
from datetime import UTC, datetime, time

import orjson
from django.db.models import Sum, prefetch_related_objects
from django.utils import timezone

from models_registry.models import Arm, Job, Price, Spend
from models_registry.models.calls import Tokens
from models_registry.prices import cost
from models_registry.wire.types import Request, Usage


@dataclass(frozen=True)
class Spent:
    usd: float
    by_purpose: dict[str, float]
    calls: int
    unpriced: list[Arm]
    estimated: bool


def spent(job: Job) -> Spent:
    return _priced(list(job.spend.select_related("arm")))


def spent_by_all() -> Spent:
    """Rows that share a price are added up first, so that the number of jobs does not matter."""
    summed = [field.name for field in Tokens._meta.fields if field.name != "estimated"]
    summed += ["calls", "failures"]
    alike = Spend.objects.values("arm_id", "purpose", "day", "prompt_size", "estimated")
    rows = [Spend(**row) for row in alike.annotate(**{name: Sum(name) for name in summed})]
    prefetch_related_objects(rows, "arm")
    return _priced(rows)


def _priced(rows: list[Spend]) -> Spent:
    """Each day's tokens at that day's price, or at today's where the arm had none yet."""
    arm_ids = {row.arm_id for row in rows}
    dated = list(Price.objects.filter(arm__in=arm_ids).order_by("effective_from", "id"))
    today = _in_force(dated, timezone.now())
    prices = {
        day: today | _in_force(dated, datetime.combine(day, time.max, UTC))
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


def _in_force(dated: list[Price], at: datetime) -> dict[int, Price]:
    return {price.arm_id: price for price in dated if price.effective_from <= at}


def usual_output(job: Job) -> dict[int, int]:
    """By arm, the mean output tokens of a call. It lacks the arms that have finished none."""
    sums = job.spend.values_list("arm").annotate(Sum("output_tokens"), Sum("calls"))
    return {arm: tokens // calls for arm, tokens, calls in sums if calls}


def worst_case(request: Request, budget: int, price: Price) -> float:
    """USD if every byte sent were a token at the dearest rate, and the whole budget were used."""
    sent = len(orjson.dumps(request))
    as_input, as_written = Usage(sent, 0, 0, budget), Usage(0, 0, sent, budget)
    return max(cost(as_input, price), cost(as_written, price))
