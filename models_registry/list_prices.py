"""What vendors charge: by their own lists of models, or else by the data of genai-prices."""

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
DATE = re.compile(r"[-@](?:20\d\d-?\d\d-?\d\d|latest)$")


@dataclass(frozen=True)
class ListPrice:
    price: dict[str, Any] | None  # the fields of a `Price`
    context_window: int | None
    is_its_own: bool = False
    """False if it is that of a model with a similar name, which a newer one may far exceed."""


def look_up(base_url: str, model: str, stated: dict[str, float] | None = None) -> ListPrice:
    """`stated` holds the rates in the provider's own list of models, which come first."""
    if stated:
        unstated: dict[str, Any] = {**dict.fromkeys(LISTED_AS), "tiers": []}
        source = {"source": "the provider's list of models"}
        return ListPrice(unstated | stated | source, None, True)
    if not (vendor := _vendor_at(base_url)):
        return ListPrice(None, None)

    from genai_prices import __version__, data_snapshot

    data = data_snapshot.get_snapshot()
    name = model.lower().removeprefix("models/")  # as Gemini's own list writes it
    if not (found := vendor.find_model(name, all_providers=data.providers)):
        return ListPrice(None, None)
    edition = f"of {data.timestamp:%Y-%m-%d}" if data.from_auto_update else __version__
    # Off-peak discounts would make the price depend on when it was looked up.
    day = [found.get_prices(timezone.now().replace(hour=hour)) for hour in range(24)]
    peak = max(day, key=lambda listed: _rates(listed, above=0)["output"] or 0)
    starts = {tier.start for name in LISTED_AS.values() for tier in _tiers(peak, name)}
    price: dict[str, Any] = {
        **_rates(peak, above=0),
        "tiers": [{"above": start, **_rates(peak, above=start)} for start in sorted(starts)],
        "source": f"genai-prices {edition}, as {found.id}",
    }
    is_its_own = undated(name).replace(".", "-") == undated(found.id.lower()).replace(".", "-")
    is_priced = price["input"] and price["output"]
    return ListPrice(price if is_priced else None, found.context_window, is_its_own)


def undated(model: str) -> str:
    return DATE.sub("", model)


def covers(base_url: str) -> bool:
    """Whether genai-prices has this vendor."""
    return _vendor_at(base_url) is not None


def download() -> None:
    """From now on this process uses today's data of genai-prices, which knows newer models."""
    from genai_prices import UpdatePrices, data_snapshot

    data_snapshot.set_custom_snapshot(UpdatePrices().fetch())


def _vendor_at(base_url: str) -> Any:
    """It is told by its address alone: any server can borrow a model's name."""
    if not base_url.startswith("https://"):
        return None

    from genai_prices import data_snapshot

    vendors = data_snapshot.get_snapshot().providers
    return next((each for each in vendors if _serves(each.api_pattern, base_url)), None)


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
