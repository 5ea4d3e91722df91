"""What vendors charge, from the data bundled with genai-prices."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from django.utils import timezone

LISTED_AS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached_input": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}


@dataclass(frozen=True)
class ListPrice:
    price: dict[str, Any] | None  # the fields of a `Price`
    context_window: int | None


def look_up(base_url: str, model: str) -> ListPrice:
    """The vendor is told by its address alone: any server can borrow a model's name."""
    if not base_url.startswith("https://"):
        return ListPrice(None, None)

    from genai_prices import __version__, data_snapshot

    vendors = data_snapshot.get_snapshot().providers
    vendor = next((each for each in vendors if _serves(each.api_pattern, base_url)), None)
    name = model.lower().removeprefix("models/")  # as Gemini's own list writes it
    found = vendor and vendor.find_model(name, all_providers=vendors)
    if not found:
        return ListPrice(None, None)
    # Off-peak discounts would make the price depend on when it was looked up.
    day = [found.get_prices(timezone.now().replace(hour=hour)) for hour in range(24)]
    peak = max(day, key=lambda listed: _rates(listed, above=0)["output"] or 0)
    starts = {tier.start for name in LISTED_AS.values() for tier in _tiers(peak, name)}
    price: dict[str, Any] = {
        **_rates(peak, above=0),
        "tiers": [{"above": start, **_rates(peak, above=start)} for start in sorted(starts)],
        "source": f"genai-prices {__version__}, as {found.id}",
    }
    return ListPrice(price if price["input"] and price["output"] else None, found.context_window)


def _serves(pattern: str, base_url: str) -> bool:
    """Whether the pattern covers the whole host, and not just how it starts."""
    match = re.match(pattern, base_url)
    return bool(match and match.end() >= len(f"https://{urlsplit(base_url).hostname}"))


def _rates(listed: object, above: int) -> dict[str, float | None]:
    """The rates for a prompt that is just longer than so many tokens."""
    rates = {}
    for ours, theirs in LISTED_AS.items():
        rate = getattr(listed, theirs, None)
        passed = [tier.price for tier in _tiers(listed, theirs) if tier.start <= above]
        rate = passed[-1] if passed else getattr(rate, "base", rate)
        rates[ours] = None if rate is None else float(rate)
    return rates


def _tiers(listed: object, name: str) -> list[Any]:
    return getattr(getattr(listed, name, None), "tiers", [])
