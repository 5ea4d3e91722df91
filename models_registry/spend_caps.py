"""What a job's spend cap needs: a price for every arm that the job calls."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError

from common.phrases import listed
from models_registry.models import Arm
from models_registry.prices import current_prices

MOST_USD = 10**9


def check_cap(cap: float | None, arm_ids: Iterable[int | None]) -> None:
    """Refuse a cap that could not be kept on calls to these arms."""
    if cap is None:
        return
    if not 0 <= cap <= MOST_USD:
        raise ValidationError({"spend_cap_usd": f"Give dollars, from 0 to {MOST_USD:,}."})
    called = set(filter(None, arm_ids))
    if unpriced := called - current_prices(called).keys():
        arms = Arm.objects.filter(pk__in=unpriced).order_by("pk")
        raise ValidationError({"spend_cap_usd": ask_for_prices(arms)})


def ask_for_prices(unpriced: Iterable[Arm]) -> str:
    names = [str(arm) for arm in unpriced]
    return (
        f"{listed(names)} {'has' if len(names) == 1 else 'have'} no price, so no cap could hold."
        " Enter a price, which may be zero, on the arm's page, or with --price in unseat evaluate."
    )
