"""The prices that a watch goes by: those that admins entered, or else those of a list.

A price in the provider's own list comes before that of genai-prices, which counts only if it is for
that very model.
"""

from judging.models import Watch
from judging.watch.sightings import Rates
from models_registry import list_prices, prices
from models_registry.models import Arm, Price, Provider
from models_registry.wire.types import OfferedModel


def follow(
    watch: Watch, provider: Provider, models: list[OfferedModel], has_todays_data: bool
) -> dict[str, Rates | None]:
    """Each model's price. The provider's arms are kept at the list's prices too.

    Otherwise a newcomer would look cheap beside a default whose own price has fallen. Without
    today's data of genai-prices, its older data only fills in where no price is known.
    """
    seen = watch.sightings.filter(provider=provider).exclude(price=None)
    priced = set(seen.values_list("model", flat=True))
    found: dict[str, Rates | None] = {}
    current = {}
    for model in models:
        listed = list_prices.look_up(provider.base_url, model.name, model.price)
        is_current = has_todays_data or model.price is not None
        is_usable = listed.is_its_own and (is_current or model.name not in priced)
        found[model.name] = listed.price if is_usable else None
        current[model.name] = found[model.name] if is_current else None
    arms = Arm.objects.filter(provider=provider).select_related("provider").in_bulk()
    in_force = prices.current_prices(arms)
    for arm in arms.values():
        is_entered = arm.pk in in_force and not in_force[arm.pk].source
        if not is_entered and (rates := current.get(arm.model)):
            prices.keep_at(arm, rates, actor=None)
    for price in sorted(in_force.values(), key=lambda each: (each.effective_from, each.pk)):
        if not price.source and arms[price.arm_id].model in found:
            found[arms[price.arm_id].model] = rates_of(price)
    return found


def rates_of(price: Price) -> Rates:
    return {name: getattr(price, name) for name in (*prices.RATES, "tiers", "source")}
