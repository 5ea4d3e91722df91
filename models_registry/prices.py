"""Dated prices, applied when read."""

from collections.abc import Iterable
from datetime import datetime

from django.utils import timezone

from models_registry.models import Price
from models_registry.models.calls import Tokens
from models_registry.wire.types import Usage


def current_prices(arm_ids: Iterable[int], at: datetime | None = None) -> dict[int, Price]:
    """Each arm's price in force, by arm id. An unpriced arm is absent."""
    prices = Price.objects.filter(arm__in=arm_ids, effective_from__lte=at or timezone.now())
    return {price.arm_id: price for price in prices.order_by("effective_from", "id")}


def cost(used: Usage | Tokens, price: Price) -> float:
    """USD for these tokens."""
    cached = price.input if price.cached_input is None else price.cached_input
    return (
        (used.input_tokens + used.cache_write_tokens) * price.input
        + used.cached_tokens * cached
        + used.output_tokens * price.output
    ) / 1e6
