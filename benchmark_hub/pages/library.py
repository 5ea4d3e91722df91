"""Pages: the benchmarks with their methods, loading them, and the settings."""

from random import Random

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.access import UserRequest, for_admins, for_readers
from benchmark_hub import library, settings
from benchmark_hub.kinds import KINDS, ORIGINAL, PUBLIC
from benchmark_hub.models import Benchmark, HubSettings, Sample
from benchmark_hub.pages.forms import LoadForm, SettingsForm
from benchmark_hub.pages.frame import show
from common.forms import showing_refusals
from common.inputs import reporting_refusals


@for_readers
def benchmarks(request: UserRequest) -> HttpResponse:
    loads = list(Benchmark.objects.order_by("loaded_at"))
    latest = {load.kind: load for load in loads}
    ready = {load.kind: load for load in loads if load.status == library.Status.READY}
    loading = {load.kind: load for load in loads if load.status == library.Status.BUILDING}
    adopted = [
        (kind, ready.get(slug), latest.get(slug), loading.get(slug))
        for slug, kind in PUBLIC.items()
    ]
    return show(request, "benchmarks", original=ORIGINAL.values(), adopted=adopted, loading=loading)


@for_readers
def benchmark(request: UserRequest, kind: str) -> HttpResponse:
    if kind not in KINDS:
        raise Http404
    examples = []
    if definition := ORIGINAL.get(kind):
        examples = [definition.generate(n, Random(f"example {n}")) for n in range(definition.least)]
    samples = Sample.objects.filter(benchmark__kind=kind, runs__isnull=False).distinct()
    return show(
        request,
        f"methods/{kind}",
        kind=KINDS[kind],
        examples=examples,
        samples=samples.select_related("benchmark").order_by("-quarter", "-size"),
    )


@for_admins
def load(request: UserRequest, kind: str) -> HttpResponse:
    if not (definition := PUBLIC.get(kind)):
        raise Http404
    form = LoadForm(request.POST, request.FILES) if request.method == "POST" else LoadForm()
    form.fields["file"].help_text = f"It takes {definition.file_help}."
    if form.is_valid():
        with showing_refusals(form):
            library.load(kind, form.cleaned_data["file"], request.user)
            return redirect("benchmarks")
    gated = " It is gated, so that needs a Hugging Face token in the settings." * definition.gated
    context = {
        "heading": f"Load {definition.name}",
        "lead": f"Upload its file, or choose none to download it from the publisher.{gated}",
        "form": form,
        "submit": "Load",
        "back": reverse("benchmarks"),
    }
    return render(request, "form_page.html", context)


@for_admins
@require_POST
def cancel_download(request: UserRequest, pk: int) -> HttpResponse:
    with reporting_refusals(request):
        library.cancel_download(get_object_or_404(Benchmark, pk=pk), request.user)
    return redirect("benchmarks")


@for_admins
def hub_settings(request: UserRequest) -> HttpResponse:
    current = HubSettings.current()
    initial = {
        "search_url": current.search_url,
        "private_networks": current.private_networks,
        "archive_readers": settings.granted(),
    }
    form = SettingsForm(request.POST or None, initial=initial)
    if not current.sealed_token:
        del form.fields["forget_token"]
    if form.is_valid():
        fields = dict(form.cleaned_data)
        if not (fields.pop("forget_token", False) or fields["hugging_face_token"]):
            del fields["hugging_face_token"]
        with showing_refusals(form):
            settings.change(request.user, **fields)
            messages.success(request, "Saved.")
            return redirect("benchmark-settings")
    return show(request, "settings", form=form)
