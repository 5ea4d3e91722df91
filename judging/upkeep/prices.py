"""Verdicts follow prices, with no model call and no new vote.

Admins are told if a challenger that was out now qualifies, needs more votes, or could take the
cost route. One that needs votes waits until an admin resumes it.
"""

from datetime import datetime
from typing import Any

from django.dispatch import receiver

from common import locks
from common.locks import Lock
from judging.models import Verdict
from judging.notifications.notices import tell_admins
from judging.signals import became_cheaper, decision_changed
from judging.verdicts.causes import Cause
from judging.verdicts.outlook import votes_by_cost_route, votes_remaining
from judging.verdicts.requests import request_refresh, standing_with
from models_registry.models import Arm
from models_registry.signals import price_changed

Decision = Verdict.Decision


@receiver(price_changed)
def on_price(arm: Arm, effective_from: datetime, **_: Any) -> None:
    # So that no evaluation starts, and nobody promotes, on the old price once this one is stored.
    locks.hold(Lock.ADMINISTERING)
    request_refresh(standing_with(arm.pk), Cause.PRICE, effective_from)


@receiver(became_cheaper)
def offer_cost_route(verdict: Verdict, **_: Any) -> None:
    if verdict.could_take_cost_route:
        tell_admins(
            "cost_route",
            f"{verdict.challenger} is now clearly cheaper than {verdict.incumbent}. Switch on the"
            " cost route to find out whether it is no worse:"
            f" {_votes(votes_by_cost_route(verdict))}.",
            verdict.get_absolute_url(),
        )


@receiver(decision_changed)
def on_second_chance(verdict: Verdict, before: str, cause: Cause, **_: Any) -> None:
    revived = before == Decision.KEEP and cause == Cause.PRICE and not verdict.eliminated
    if not revived or verdict.evaluation.is_check:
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
