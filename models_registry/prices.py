"""Dated prices, applied when read."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from accounts import audit
from accounts.models import User
from models_registry.models import Arm, Price
from models_registry.models.calls import Tokens
from models_registry.signals import price_changed
from models_registry.wire.types import Usage

RATES = ("input", "output", "cached_input", "cache_write")
YEARS = range(2000, 2101)


def current_prices(arm_ids: Iterable[int], at: datetime | None = None) -> dict[int, Price]:
    """Each arm's price in force, by arm id. An unpriced arm is absent."""
    prices = Price.objects.filter(arm__in=arm_ids, effective_from__lte=at or timezone.now())
    return {price.arm_id: price for price in prices.order_by("effective_from", "id")}


def cost(used: Usage | Tokens, price: Price) -> float:
    """USD for these tokens. Cache reads and writes without a price of their own count as input."""
    read = price.input if price.cached_input is None else price.cached_input
    written = price.input if price.cache_write is None else price.cache_write
    return (
        used.input_tokens * price.input
        + used.cached_tokens * read
        + used.cache_write_tokens * written
        + used.output_tokens * price.output
    ) / 1e6


@transaction.atomic
def add_price(arm: Arm, *, actor: User | None, **fields: Any) -> Price:
    """Of two prices with one date, the later added holds. One that is entered displaces
    any list price that would follow it.
    """
    price = Price(arm=arm, **fields)
    price.full_clean()
    if price.effective_from.year not in YEARS:
        raise ValidationError({"effective_from": f"Give a date from {YEARS[0]} to {YEARS[-1]}."})
    if not price.source:
        arm.prices.exclude(source="").filter(effective_from__gte=price.effective_from).delete()
    price.save()
    _announce(price, "price.added", actor)
    return price


@transaction.atomic
def remove_price(price: Price, *, actor: User) -> None:
    price.delete()
    _announce(price, "price.removed", actor)


def _announce(price: Price, action: str, actor: User | None) -> None:
    rates = {name: getattr(price, name) for name in RATES}
    audit.record(actor, action, price.arm, effective_from=price.effective_from.isoformat(), **rates)
    price_changed.send(Arm, arm=price.arm)
