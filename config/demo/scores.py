"""Probes and a benchmark on the demo's arms. The workers finish them, so nobody waits."""

from accounts.models import User
from benchmark_hub import library, plans, runs
from judging.probes import services as probes
from models_registry.models import Arm

PROBED = ("steady", "strong", "weak")
BENCHMARKED = (*PROBED, "close")


def start_scoring(arms: dict[str, Arm], admin: User) -> None:
    for model in PROBED:
        probes.start(arms[model], admin, quick=True)
    benchmark = library.original("abstention")
    for model in BENCHMARKED:
        runs.start(plans.plan(benchmark, arms[model]), admin)
