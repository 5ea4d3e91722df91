"""Probes, a benchmark and trials of a judge. The workers finish them, so nobody waits."""

from benchmark_hub import library, plans, runs
from config.demo.stage import Stage
from judging.probes import services as probes
from judging.trials import services as trials
from judging.trials.planning import Wanted

PROBED = ("steady", "strong", "weak")
BENCHMARKED = (*PROBED, "close")
TRIAL_PAIRS = 40


def start_scoring(stage: Stage) -> None:
    for model in PROBED:
        probes.start(stage.arm(model), stage.admin, quick=True)
    benchmark = library.original("abstention")
    for model in BENCHMARKED:
        runs.start(plans.plan(benchmark, stage.arm(model)), stage.admin)
    # A cheap judge proves biased, and on the other workload gets instructions that cure it.
    for subject, writer in (("support", None), ("staff", stage.arm("strong"))):
        workload, cheap = stage.workload(subject), stage.arm("weak")
        trials.start(Wanted(workload, judge=cheap, writer=writer, pairs=TRIAL_PAIRS), stage.admin)
