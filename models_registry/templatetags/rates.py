from django import template

register = template.Library()


@register.filter
def rate(usd: float) -> str:
    """A price as it was entered: in cents at least, and never rounded to them."""
    whole, _, fraction = f"{usd:,.8f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"
