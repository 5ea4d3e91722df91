"""The hub's Delete buttons."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from accounts.access import UserRequest, for_admins
from benchmark_hub import deleting
from benchmark_hub.models import Benchmark, BenchmarkRun, ImportedScore


@for_admins
@require_POST
def benchmark(request: UserRequest, kind: str) -> HttpResponse:
    deleting.delete_benchmarks(Benchmark.objects.filter(kind=kind), request.user)
    messages.success(request, "Its items and runs are deleted.")
    return redirect("benchmarks")


@for_admins
@require_POST
def run(request: UserRequest, pk: int) -> HttpResponse:
    deleting.delete_runs(BenchmarkRun.objects.filter(pk=pk), request.user)
    messages.success(request, f"Deleted run {pk}.")
    return redirect("benchmark-runs")


@for_admins
@require_POST
def score(request: UserRequest, pk: int) -> HttpResponse:
    deleting.delete_score(imported := get_object_or_404(ImportedScore, pk=pk), request.user)
    messages.success(request, "Deleted the imported score.")
    return redirect("scorecard", imported.arm_id)
