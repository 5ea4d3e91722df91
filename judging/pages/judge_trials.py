from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from accounts.access import UserRequest, for_admins
from common.errors import Conflict
from common.forms import showing_refusals
from common.inputs import reporting_refusals
from judging.judge.services import LONGEST_TEXT, instructions_of, judge_of
from judging.models import JudgeTrial, TrialSide
from judging.trials import planning, services
from judging.trials.report import report
from models_registry import waiting
from models_registry.models import Arm
from reviews.models import Workload

TRIALS_LISTED = 20


class TrialForm(forms.Form):
    judge = forms.ModelChoiceField(Arm.objects.listed().able_to_judge())
    instructions = forms.CharField(widget=forms.Textarea({"rows": 7}), max_length=LONGEST_TEXT)
    writer = forms.ModelChoiceField(
        Arm.objects.listed().able_to_judge(),
        label="Have a model suggest better ones",
        required=False,
        empty_label="No, try them as they are",
        help_text="It reads pairs on which the judge and people disagreed, with reviewers' notes."
        " Its suggestion is tried on other pairs.",
    )
    pairs = forms.IntegerField(
        label="Pairs, at most", min_value=planning.FEWEST_PAIRS, max_value=planning.MOST_PAIRS
    )
    spend_cap_usd = forms.FloatField(label="Spend cap, USD", required=False)


@for_admins
def trials(request: UserRequest, pk: int) -> HttpResponse:
    workload = get_object_or_404(Workload, pk=pk)
    initial = _initial(workload, request)
    form = TrialForm(request.POST or None, initial=initial)
    planned, refusal = None, ""
    if not form.is_bound or form.is_valid():
        given = dict(form.cleaned_data if form.is_bound else initial)
        cap = given.pop("spend_cap_usd", None)
        wanted = planning.Wanted(workload, **given)
        try:
            planned = planning.plan(wanted)
        except (Conflict, ValidationError) as error:
            refusal = " ".join(getattr(error, "messages", [str(error)]))
        # Nothing is spent that the page has not shown.
        if planned and request.POST.get("start") == _cost(planned):
            with showing_refusals(form):
                return redirect(services.start(wanted, request.user, cap))
        elif planned and "start" in request.POST:
            refusal = "The cost has changed since it was shown. Look again, then start."
    earlier = workload.judge_trials.select_related("job", "writer", "adopted_as").order_by("-pk")
    context = {
        "workload": workload,
        "form": form,
        "plan": planned,
        "shown_cost": planned and _cost(planned),
        "refusal": refusal,
        "trials": [
            (each, each.side(TrialSide.Role.TRIED) or each.side(TrialSide.Role.DRAFT))
            for each in earlier.prefetch_related("sides__judge")[:TRIALS_LISTED]
        ],
    }
    return render(request, "judges/trials.html", context)


def _cost(planned: planning.TrialPlan) -> str:
    return f"{planned.calls} {planned.usd or 0:.2g}"


def _initial(workload: Workload, request: UserRequest) -> dict[str, Any]:
    """The workload's own, or those of the `version` or the `trial` that the address names."""
    judge, instructions = judge_of(workload), instructions_of(workload)
    version, earlier = (request.GET.get(name, "")[:9] for name in ("version", "trial"))
    if version.isdecimal():
        instructions = get_object_or_404(workload.briefings, version=version).instructions
    elif earlier.isdecimal():
        sides = TrialSide.objects.filter(trial__workload=workload, role=TrialSide.Role.TRIED)
        side = get_object_or_404(sides, trial=earlier)
        judge, instructions = side.judge, side.instructions
    return {"judge": judge, "instructions": instructions, "pairs": planning.USUAL_PAIRS}


@for_admins
def trial(request: UserRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(JudgeTrial.objects.select_related("job", "workload"), pk=pk)
    shown = report(found)
    named = [("Current", shown.current), ("Suggested" if found.writer else "Tried", shown.tried)]
    context = {
        "trial": found,
        "report": shown,
        "sides": [(name, side) for name, side in named if side] if shown.tried else [],
        "points": shown.difference
        and [f"{100 * getattr(shown.difference, end):+.0f}" for end in ("lower", "upper")],
        "waiting_on": waiting.waiting_on(found.job),
        "why_not": services.why_not_adoptable(found, found.workload),
    }
    return render(request, "judges/trial.html", context)


@for_admins
@require_POST
def act(request: UserRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(JudgeTrial, pk=pk)
    with reporting_refusals(request):
        if "adopt" in request.POST:
            version = services.adopt(found, request.user).version
            messages.success(request, f"Adopted. New evaluations will use version {version}.")
        elif "cancel" in request.POST:
            services.TrialControls(found).cancel(request.user)
        elif "resume" in request.POST:
            cap = forms.FloatField(required=False).clean(request.POST.get("spend_cap_usd"))
            services.TrialControls(found).resume(request.user, spend_cap_usd=cap)
    return redirect(found)
