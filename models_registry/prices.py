"""Dated prices, applied when read.

Spend is added up by the day (UTC), so a new price also covers that day's earlier calls. Spend finds
a call's tier from its input rounded up to 1,000 tokens, while the cost gate uses the exact count.
"""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from accounts import audit
from accounts.models import User
from models_registry.models import Arm, Price, Spend
from models_registry.models.calls import Tokens
from models_registry.signals import price_changed
from models_registry.wire.types import Usage

RATES = ("input", "output", "cached_input", "cache_write")
TIER_STEP = 1000  # tokens. Totals are kept apart by the prompt's size, in these steps
YEARS = range(2000, 2101)


def current_prices(arm_ids: Iterable[int], at: datetime | None = None) -> dict[int, Price]:
    """Each arm's price in force, by arm id. An unpriced arm is absent."""
    prices = Price.objects.filter(arm__in=arm_ids, effective_from__lte=at or timezone.now())
    return {price.arm_id: price for price in prices.order_by("effective_from", "id")}


def price_for(price: Price | None, used: Usage | Tokens, lacks_tokens: bool) -> Price | None:
    """The price for an arm's calls that stated no cost. `used` adds up all its calls.

    Where the arm's own `price` can't tell, it is the mean of the calls that did state one.
    """
    if price and not (lacks_tokens and price.is_by_token):
        return price
    return for_each_call(used.cost_usd / used.calls_with_cost) if used.calls_with_cost else None


def for_each_call(usd: float) -> Price:
    """One that follows from stated costs, and is not stored."""
    return Price(input=0, output=0, per_call=usd)


def expected_prices(arms: Iterable[Arm]) -> dict[int, Price]:
    """For plans: the prices in force, but what an application has stated for its latest answers."""
    arms = list(arms)
    prices = current_prices(arm.pk for arm in arms)
    for arm in arms:
        if arm.capabilities.is_application:
            answered = Spend.objects.filter(arm=arm, calls__gt=F("failures"))
            if (latest := answered.order_by("pk").last()) and latest.calls_with_cost:
                prices[arm.pk] = for_each_call(latest.cost_usd / latest.calls_with_cost)
    return prices


def prompt_size(prompt_tokens: int) -> int:
    """Calls of one such size share a price tier, so their tokens can be added up."""
    return math.ceil(prompt_tokens / TIER_STEP) * TIER_STEP


def cost(used: Usage | Tokens, price: Price, prompt_tokens: int | None = None) -> float:
    """USD for this usage. Cache reads and writes without a price of their own count as input.

    Where `used` adds up several calls or attempts, `prompt_tokens` is the input of one.
    """
    if prompt_tokens is None:
        prompt_tokens = used.input_tokens + used.cached_tokens + used.cache_write_tokens
    rates: Mapping[str, Any] = vars(price)
    for tier in price.tiers:  # in rising order
        if prompt_tokens > tier["above"]:
            rates = tier
    read, written = (
        rates["input"] if rates[name] is None else rates[name]
        for name in ("cached_input", "cache_write")
    )
    for_calls = used.cost_usd + used.calls_without_cost * (price.per_call or 0)
    return (
        for_calls
        + (
            used.input_tokens * rates["input"]
            + used.cached_tokens * read
            + used.cache_write_tokens * written
            + used.output_tokens * rates["output"]
        )
        / 1e6
    )


@transaction.atomic
def add_price(arm: Arm, *, actor: User | None, **fields: Any) -> Price:
    """Of two prices with one date, the later added holds. One that is entered displaces
    any list price that would follow it.
    """
    if fields.get("per_call") is not None:
        if arm.capabilities.counts_tokens:
            raise ValidationError({"per_call": "A model is priced by its tokens, not by the call."})
        fields = {"input": 0, "output": 0} | fields
    if missing := [name for name in ("input", "output") if fields.get(name) is None]:
        other = "" if arm.capabilities.counts_tokens else ", or a price for each call"
        raise ValidationError(dict.fromkeys(missing, f"Give this rate{other}."))
    price = Price(arm=arm, **fields)
    price.tiers = _ordered_tiers(price.tiers)
    price.full_clean()
    if price.effective_from.year not in YEARS:
        raise ValidationError({"effective_from": f"Give a date from {YEARS[0]} to {YEARS[-1]}."})
    if not price.source:
        arm.prices.exclude(source="").filter(effective_from__gte=price.effective_from).delete()
    price.save()
    _announce(price, "price.added", actor)
    return price


def rates_in_force(arm: Arm) -> dict[str, Any] | None:
    price = current_prices([arm.pk]).get(arm.pk)
    return _rates_of(price) if price else None


def keep_at(arm: Arm, rates: dict[str, Any], *, actor: User | None) -> None:
    """Add this price, unless it is the one in force."""
    if _rates_of(Price(**rates)) != rates_in_force(arm):
        add_price(arm, actor=actor, **rates)


def _rates_of(price: Price) -> dict[str, Any]:
    names = (*RATES, "per_call") if price.is_by_token or price.per_call is None else ("per_call",)
    rates = {name: getattr(price, name) for name in (*names, "tiers")}
    return {name: rate for name, rate in rates.items() if rate not in (None, [])}


def _ordered_tiers(tiers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    by_start = {
        tier["above"]: {name: tier.get(name) for name in ("above", *RATES)} for tier in tiers
    }
    if len(by_start) < len(tiers):
        raise ValidationError({"tiers": "Two tiers start at the same number of tokens."})
    return [by_start[start] for start in sorted(by_start)]


@transaction.atomic
def remove_price(price: Price, *, actor: User) -> None:
    price.delete()
    _announce(price, "price.removed", actor)


def _announce(price: Price, action: str, actor: User | None) -> None:
    rates = {name: getattr(price, name) for name in RATES}
    rates |= {} if price.per_call is None else {"per_call": price.per_call}
    rates |= {"tiers": price.tiers} if price.tiers else {}
    audit.record(actor, action, price.arm, effective_from=price.effective_from.isoformat(), **rates)
    price_changed.send(Arm, arm=price.arm, effective_from=price.effective_from)
