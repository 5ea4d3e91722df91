"""Number formats that every template may use. A missing value is never shown as zero."""

from decimal import Decimal

from django import template

from unseat.shared.money import dollars

register = template.Library()


@register.filter
def percent(share: float | None, digits: int = 0) -> str:
    return "n/a" if share is None else f"{share:.{digits}%}"


@register.filter
def usd(amount: float | Decimal | None) -> str:
    return "unpriced" if amount is None else dollars(amount)


@register.filter
def duration(ms: float | None) -> str:
    if ms is None:
        return "n/a"
    return f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:.1f} s"
