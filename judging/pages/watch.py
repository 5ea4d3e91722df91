"""A workload's watch for new models: its settings, and what it has seen."""

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from accounts.access import UserRequest, for_admins
from common.forms import KeepsNewerSaves, showing_refusals
from common.inputs import reporting_refusals
from judging.models import Sighting, Watch
from judging.stats.screening import MOST_PROMPTS
from judging.watch import budget, report, services
from models_registry.models import Arm
from reviews.models import Workload

State = Sighting.State


class WatchForm(KeepsNewerSaves, forms.ModelForm):
    providers = forms.ModelMultipleChoiceField(
        services.watchable_providers(),
        widget=forms.CheckboxSelectMultiple,
        help_text="Their new models are sent this workload's prompts.",
    )
    judge = forms.ModelChoiceField(
        Arm.objects.listed().able_to_judge(),
        required=False,
        empty_label="The workload's",
        help_text="It compares each new model's answers with the default's.",
    )

    class Meta:
        model = Watch
        fields = ["providers", "pattern", "price_ceiling_usd", "monthly_budget_usd", "judge"]


class RatesForm(forms.Form):
    input = forms.FloatField(min_value=0)
    output = forms.FloatField(min_value=0)


def _watch(pk: int) -> Watch:
    return services.watch_of(get_object_or_404(Workload.objects.listed(), pk=pk))


@for_admins
def page(request: UserRequest, pk: int) -> HttpResponse:
    watch = _watch(pk)
    workload = watch.workload
    if "off" in request.POST:
        with reporting_refusals(request):
            services.save(workload, request.user, enabled=False)
        return redirect(watch)
    form = WatchForm(request.POST or None, instance=_watch(pk))
    if form.is_valid():
        with showing_refusals(form):
            return redirect(
                services.save(workload, request.user, enabled=True, **form.cleaned_data)
            )
    rows = report.seen_models(watch)
    is_busy = not watch.looked_at or any(row.state == State.SCREENING for row in rows)
    # A router lists hundreds of other models, which are not in the part that is redrawn.
    is_redraw = request.headers.get("HX-Trigger") == "seen"
    context = {
        "workload": workload,
        "watch": watch,
        "form": form,
        "spent": budget.spent_this_month(watch),
        "prompts": MOST_PROMPTS,
        "is_busy": watch.enabled and is_busy,
        "seen": [row for row in rows if row.state != State.KNOWN],
        "known": [row for row in rows if row.state == State.KNOWN and not is_redraw],
    }
    return render(request, "workloads/watch.html", context)


@for_admins
@require_POST
def look(request: UserRequest, pk: int) -> HttpResponse:
    watch = _watch(pk)
    with reporting_refusals(request):
        services.look_now(watch)
        messages.success(request, "Asking the providers for their models.")
    return redirect(watch)


@for_admins
@require_POST
def screen(request: UserRequest, pk: int) -> HttpResponse:
    sighting, rates = get_object_or_404(Sighting, pk=pk), RatesForm(request.POST)
    with reporting_refusals(request):
        if not rates.is_valid() and rates.has_changed():
            raise ValidationError("Give both prices as plain numbers, such as 0.5.")
        services.screen(sighting, request.user, rates.cleaned_data or None)
    return redirect(sighting.watch)


@for_admins
@require_POST
def confirm(request: UserRequest, pk: int) -> HttpResponse:
    sighting = get_object_or_404(Sighting, pk=pk)
    with reporting_refusals(request):
        return redirect(services.confirm(sighting, request.user))
    return redirect(sighting.watch)
