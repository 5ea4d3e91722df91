"""The spend cap of a job that an admin starts by itself: a build, a probe run, a benchmark run."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError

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
        arm = Arm.objects.get(pk=min(unpriced))
        raise ValidationError({"spend_cap_usd": f"{arm} has no price, so no cap could hold it."})
