from django import forms
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from accounts.access import UserRequest, for_admins
from common.forms import showing_refusals
from common.inputs import reporting_refusals
from judging.models import ProbeRun
from judging.probes import planning, services
from judging.probes.kinds import PROBES
from judging.probes.results import results
from models_registry import troubles, waiting
from models_registry.models import Arm

RUNS_LISTED = 10
FAULTS_ON_A_PAGE = 10


class StartForm(forms.Form):
    spend_cap_usd = forms.FloatField(
        label="Spend cap, USD", required=False, help_text="It pauses before spending more."
    )
    whole_window = forms.BooleanField(label="Test recall up to the stated window", required=False)
    quick = forms.BooleanField(label="A quick look, with a tenth of the prompts", required=False)
    fresh = forms.BooleanField(label="Ask again instead of reusing answers", required=False)


@for_admins
def arm_probes(request: UserRequest, pk: int) -> HttpResponse:
    arm = get_object_or_404(Arm.objects.select_related("provider"), pk=pk)
    form = StartForm(request.POST if request.method == "POST" else request.GET)
    if request.method == "POST" and form.is_valid():
        with showing_refusals(form):
            return redirect(services.start(arm, request.user, **form.cleaned_data))
    options = {name: bool(form[name].value()) for name in ("whole_window", "quick", "fresh")}
    options["whole_window"] &= bool(arm.context_window)
    probe_runs = arm.probe_runs.select_related("job").order_by("-pk")
    wanted = request.GET.get("run", "")
    shown = (
        get_object_or_404(probe_runs, pk=wanted[:18]) if wanted.isdecimal() else probe_runs.first()
    )
    context = {
        "arm": arm,
        "form": form,
        "plan": arm.capabilities.takes_test_calls and planning.arm_plan(arm, **options),
        "probe_runs": probe_runs[:RUNS_LISTED],
        "shown": shown,
    }
    if shown:
        context |= {
            "results": results(shown),
            "waiting_on": waiting.waiting_on(shown.job),
            "warnings": troubles.warnings(shown.job),
        }
    return render(request, "probes/arm.html", context)


@for_admins
@require_POST
def resume(request: UserRequest, pk: int) -> HttpResponse:
    probe_run = get_object_or_404(ProbeRun, pk=pk)
    with reporting_refusals(request):
        cap = forms.FloatField(required=False).clean(request.POST.get("spend_cap_usd"))
        services.ProbeControls(probe_run).resume(request.user, spend_cap_usd=cap)
    return redirect(probe_run)


@for_admins
@require_POST
def cancel(request: UserRequest, pk: int) -> HttpResponse:
    probe_run = get_object_or_404(ProbeRun, pk=pk)
    with reporting_refusals(request):
        services.ProbeControls(probe_run).cancel(request.user)
    return redirect(probe_run)


@for_admins
def faults(request: UserRequest, pk: int, probe: str) -> HttpResponse:
    probe_run = get_object_or_404(ProbeRun.objects.select_related("arm"), pk=pk)
    if probe not in PROBES:
        raise Http404
    faulty = probe_run.answers.filter(run__replay_set__probe_set__probe=probe, finding__faulty=True)
    listed = faulty.select_related("finding").prefetch_related("prompt").order_by("prompt")
    page = Paginator(listed, FAULTS_ON_A_PAGE).get_page(request.GET.get("page"))
    context = {"probe_run": probe_run, "probe": PROBES[probe], "page": page}
    return render(request, "probes/faults.html", context)
