"""Deleting a benchmark's items, a run or an imported score."""

from django.db import transaction
from django.db.models import Q, QuerySet

from accounts import audit
from accounts.models import User
from benchmark_hub.models import Benchmark, BenchmarkRun, ImportedScore
from common import locks
from common.deleting import delete_with_dependants
from models_registry import jobs
from models_registry.models import Call
from replay_sets.models import ReplaySet
from reviews.models import Run


@locks.erasing()
def delete_benchmarks(benchmarks: QuerySet[Benchmark], actor: User) -> None:
    """With their samples, and every run on them. Imported scores stay."""
    downloads = list(benchmarks.exclude(download=None).values_list("download", flat=True))
    delete_runs(BenchmarkRun.objects.filter(sample__benchmark__in=benchmarks), actor)
    jobs.retire(downloads)
    for benchmark in benchmarks:
        audit.record(actor, "benchmark.deleted", benchmark, source=benchmark.source)
    drawn = Q(pk__in=benchmarks.values("samples__replay_set"))
    delete_with_dependants(ReplaySet.objects.filter(drawn), orphans=Call)
    delete_with_dependants(benchmarks)


@locks.erasing()
def delete_runs(runs: QuerySet[BenchmarkRun], actor: User) -> None:
    """With their scores and raw outputs. One that is running is cancelled."""
    jobs.retire(runs.values_list("job", flat=True))
    for run in runs:
        audit.record(actor, "benchmark_run.deleted", run, score=run.score)
    delete_with_dependants(Run.objects.filter(pk__in=runs.values("run")), orphans=Call)


@transaction.atomic
def delete_score(imported: ImportedScore, actor: User) -> None:
    audit.record(actor, "benchmark_score.deleted", imported, score=imported.score)
    imported.delete()
