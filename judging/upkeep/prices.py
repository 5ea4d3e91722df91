"""Verdicts follow prices, with no model call and no new vote."""

from typing import Any

from celery import shared_task
from django.core.cache import cache
from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import receiver
from django.utils import timezone

from judging.gates.cost import price_ids
from judging.models import Verdict
from judging.notifications.notices import tell_admins
from judging.signals import decision_changed
from judging.verdicts.causes import Cause
from judging.verdicts.outlook import votes_by_cost_route, votes_remaining
from judging.verdicts.refresh import refresh
from models_registry.models import Arm, Price
from models_registry.prices import current_prices
from models_registry.signals import price_changed

Decision = Verdict.Decision
REPRICED_AT = "repriced-at"


@receiver(price_changed)
def on_price(arm: Arm, **_: Any) -> None:
    _reprice(Verdict.objects.filter(Q(challenger=arm) | Q(incumbent=arm)))


@shared_task
def reprice() -> None:
    """Catch the prices that were entered ahead of their date."""
    now, since = timezone.now(), cache.get(REPRICED_AT)  # without it, every arm is looked at
    begun = Price.objects.filter(effective_from__lte=now)
    arms = (begun.filter(effective_from__gt=since) if since else begun).values("arm")
    _reprice(Verdict.objects.filter(Q(challenger__in=arms) | Q(incumbent__in=arms)))
    cache.set(REPRICED_AT, now, timeout=None)


def _reprice(verdicts: QuerySet[Verdict]) -> None:
    standing = list(verdicts.filter(stale_reason=""))
    prices = current_prices({arm for v in standing for arm in (v.challenger_id, v.incumbent_id)})
    for before in standing:
        if before.costs.price_ids != price_ids(before, prices):
            with transaction.atomic():
                _offer_cost_route(before, refresh(before.pk, Cause.PRICE))


def _offer_cost_route(before: Verdict, verdict: Verdict) -> None:
    newly_cheap = verdict.costs.clearly_cheaper and not before.costs.clearly_cheaper
    if newly_cheap and verdict.could_take_cost_route:
        tell_admins(
            "cost_route",
            f"{verdict.challenger} is now clearly cheaper than {verdict.incumbent}. Switch on the"
            " cost route to find out whether it is no worse:"
            f" {_votes(votes_by_cost_route(verdict))}.",
            verdict.get_absolute_url(),
        )


@receiver(decision_changed)
def on_second_chance(verdict: Verdict, before: str, cause: Cause, **_: Any) -> None:
    if before != Decision.KEEP or cause != Cause.PRICE or verdict.eliminated:
        return
    text = f"At the new prices, {verdict.challenger} is no longer kept out."
    if verdict.awaits_admin:
        need = _votes(votes_remaining(verdict) or 0)
        text += f" Resume the evaluation to carry on with its evidence intact: {need}."
    elif verdict.abandoned:
        text += " Its evaluation was cancelled. Run it again to go on from its answers and votes."
    else:
        text += f" {verdict.headline}"
    tell_admins("qualifies", text, verdict.get_absolute_url())


def _votes(count: int) -> str:
    return f"it needs about {count:,} more votes" if count else "it needs no more votes"
