"""The part of an evaluation's page that compares its challengers, and what can follow it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.access import UserRequest, for_admins
from common.errors import Conflict
from common.inputs import reporting_refusals
from judging.evaluations import follow_ups, services
from judging.evaluations.call_forecast import Scenario
from judging.evaluations.plan import plan
from judging.models import Verdict
from judging.reports.candidates import candidates
from judging.reports.choice import choice_of, choose, finalists
from judging.verdicts.confirmations import confirmations_of
from judging.verdicts.refresh import brought_up_to_date, verdict_or_404, verdicts
from reviews.models import Evaluation


@dataclass(frozen=True)
class Offer:
    label: str
    url: str
    price: Scenario


def comparison(request: UserRequest, field: list[Verdict]) -> dict[str, Any]:
    """Readers get the figures, and admins also what they could start next."""
    table = candidates(field, request.GET.get("sort", ""), "reversed" in request.GET)
    choice, confirmations = choose(field), _confirmations(field)
    figures = {"field": field, "choice": choice, "table": table, "confirmations": confirmations}
    if not request.user.is_admin:
        return figures
    put_to_people = {verdict.challenger_id for verdict in confirmations}
    to_confirm = [each for each in finalists(field) if each.challenger_id not in put_to_people]
    offers = []
    with suppress(Conflict, ValidationError):  # as when the set has been purged since
        if choice.level_with and not choice.run_off:
            url = reverse("evaluation_run_off", args=[field[0].evaluation_id])
            price = plan(follow_ups.run_off(choice)).close
            offers.append(Offer("Start a run-off between them", url, price))
        for verdict in to_confirm:
            url = reverse("verdict_confirm", args=[verdict.pk])
            price = plan(follow_ups.confirmation(verdict)).clear
            offers.append(Offer(f"Have people confirm {verdict.challenger}", url, price))
    return figures | {"finalists": to_confirm, "offers": offers}


def _confirmations(field: list[Verdict]) -> list[Verdict]:
    of_any = reduce(or_, map(confirmations_of, field)).order_by("pk")
    latest = dict(of_any.values_list("challenger", "pk"))
    found = brought_up_to_date(verdicts().filter(pk__in=latest.values()))
    return [verdict for verdict in found if not verdict.abandoned]


@for_admins
@require_POST
def run_off(request: UserRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Evaluation, pk=pk)
    with reporting_refusals(request):
        return redirect(services.start_once(follow_ups.run_off(choice_of(found)), request.user))
    return redirect(found)


@for_admins
@require_POST
def confirm(request: UserRequest, pk: int) -> HttpResponse:
    found = verdict_or_404(pk)
    with reporting_refusals(request):
        return redirect(services.start_once(follow_ups.confirmation(found), request.user))
    return redirect(found)
