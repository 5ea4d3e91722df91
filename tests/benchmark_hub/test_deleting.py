from accounts.models import AuditEntry
from benchmark_hub.models import Benchmark
from models_registry.models import Call
from replay_sets.models import ReplaySet
from tests.support.stores import stores_holding


def test_a_run_goes_with_its_score_and_outputs(hub, api):
    benchmark, arm = hub.load(), hub.arm("Surely the answer is (B)")
    run = hub.run(benchmark, arm)
    assert hub.rows(arm) and stores_holding("Surely")
    assert api.delete(f"/api/v1/benchmark-runs/{run['id']}/").status_code == 204
    assert (hub.rows(arm), stores_holding("Surely"), Call.objects.count()) == ([], set(), 0)
    assert hub.run(benchmark, arm)["score"] == run["score"]


def test_a_benchmark_goes_with_its_runs_and_leaves_imported_scores(hub, api, pages):
    arm, other = hub.arm(), hub.arm()
    hub.run(hub.load(), arm)
    imported = hub.import_score(other).json()
    pages.post("/benchmarks/delete/mmlu-pro/")
    assert not (hub.rows(arm) or Benchmark.objects.exists() or ReplaySet.objects.exists())
    assert hub.rows(other)
    assert api.delete(f"/api/v1/imported-scores/{imported['id']}/").status_code == 204
    assert not (hub.rows(other) or stores_holding(imported["source_url"]) - {"accounts_auditentry"})
    assert AuditEntry.objects.filter(action__endswith=".deleted").count() == 3
