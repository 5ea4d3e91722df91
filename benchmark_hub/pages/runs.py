"""Pages: starting a run, following it, and its items one by one."""

from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from accounts.access import UserRequest, for_admins
from benchmark_hub import archive, library, notes, plans, runs, scorecards
from benchmark_hub.kinds.base import Mark
from benchmark_hub.models import BenchmarkResult
from benchmark_hub.pages.forms import CapForm, RunForm
from benchmark_hub.pages.frame import PAGE_SIZE, for_raw_readers, show
from benchmark_hub.samples import question_of
from common.forms import showing_refusals
from common.inputs import reporting_refusals
from models_registry import troubles, waiting
from models_registry.models import Arm
from models_registry.spend import spent


@for_raw_readers
def run_list(request: UserRequest) -> HttpResponse:
    page = Paginator(runs.with_progress().order_by("-pk"), 50).get_page(request.GET.get("page"))
    live = any(run.job.status == "running" for run in page)
    return show(request, "runs", page=page, live=live)


@for_admins
def new_run(request: UserRequest) -> HttpResponse:
    form, plan = RunForm(request.POST or None, initial=request.GET.dict()), None
    if form.is_valid():
        with showing_refusals(form):
            fields = dict(form.cleaned_data)
            cap, benchmark = fields.pop("spend_cap_usd"), library.current(fields.pop("benchmark"))
            plan = plans.plan(benchmark, **fields)
            # Only the run whose cost was shown may start: a changed form shows its cost first.
            if request.POST.get("start") == plan.parameters:
                return redirect(runs.start(plan, request.user, cap))
    return show(
        request,
        "new_run",
        form=form,
        plan=plan,
        any_arms=Arm.objects.listed().taking_test_calls().exists(),
    )


@for_raw_readers
def run_detail(request: UserRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(runs.with_progress(), pk=pk)
    results = run.results.select_related("prompt").order_by("pk")
    if (mark := request.GET.get("mark", "")) in list(Mark):
        results = results.filter(mark=mark)
    counts = run.results.exclude(mark="").values_list("mark").annotate(Count("pk")).order_by("mark")
    return show(
        request,
        "run",
        run=run,
        row=scorecards.run_row(run, notes.notes_for(run)),
        differences=notes.differences(run),
        spent=spent(run.job),
        warnings=troubles.warnings(run.job),
        waiting_on=waiting.waiting_on(run.job),
        cap_form=CapForm(initial={"spend_cap_usd": run.job.spend_cap_usd}),
        archive_path=archive.path_of(run),
        marks=[(each, run.definition.mark_names.get(each, each), count) for each, count in counts],
        mark=mark,
        page=Paginator(results.defer("prompt__messages"), PAGE_SIZE).get_page(
            request.GET.get("page")
        ),
    )


@for_admins
@require_POST
def steer(request: UserRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(runs.stored(), pk=pk)
    with reporting_refusals(request):
        match request.POST.get("do"):
            case "pause":
                runs.RunControls(run).pause(request.user)
            case "resume":
                cap = CapForm.base_fields["spend_cap_usd"].clean(request.POST.get("spend_cap_usd"))
                runs.RunControls(run).resume(request.user, spend_cap_usd=cap)
            case "cancel":
                runs.RunControls(run).cancel(request.user)
    return redirect(run)


@for_raw_readers
def item(request: UserRequest, pk: int) -> HttpResponse:
    result = get_object_or_404(BenchmarkResult.objects.select_related("prompt"), pk=pk)
    run = result.run = runs.stored().get(pk=result.run_id)
    ids = run.results.order_by("pk").values_list("pk", flat=True)
    return show(
        request,
        "item",
        run=run,
        result=result,
        question=question_of(result.prompt),
        calls=next(archive.item_records(run, run.results.filter(pk=pk)))["calls"],
        previous=ids.filter(pk__lt=pk).last(),
        next=ids.filter(pk__gt=pk).first(),
    )
