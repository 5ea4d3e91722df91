"""Formats that every template may use. A missing value is never shown as zero."""

from decimal import Decimal

from django import template

from common.phrases import lower_bound, upper_bound
from common.wording import name_in_words, with_labels
from reviews import policy
from unseat.shared.import_options import OPTIONS
from unseat.shared.money import dollars

register = template.Library()

LABELS = {
    "policy": policy.LABELS | {"max_tokens": "Completion budget"},
    # A name of one word may as well be a column of someone's file.
    "import": {name: option.label for name, option in OPTIONS.items() if "_" in name},
}


@register.filter
def labelled(text: str, fields: str) -> str:
    """A sentence that the command and REST give too, with the pages' labels for these fields."""
    return with_labels(text, LABELS[fields])


register.filter("in_words", name_in_words)
register.filter(lower_bound)
register.filter(upper_bound)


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
