"""Taking the demo out of an installation. Whatever involves a real model or a real set stays."""

from django.db.models import Q, QuerySet
from django.urls import reverse

from accounts import audit
from accounts.models import AuditEntry, User
from benchmark_hub.deleting import delete_runs
from benchmark_hub.models import BenchmarkRun
from common import locks
from common.deleting import delete_with_dependants
from common.errors import Conflict
from config.installation.processes import wait_until
from judging.evaluations.deleting import delete_evaluation, delete_workload
from judging.models import DefaultChange, JudgeTrial, Notice, ProbeRun, Recheck, TrialSide, Watch
from models_registry import jobs
from models_registry.models import Arm, Call, Provider
from models_registry.wire.simulated import market
from replay_sets.deleting import delete_set, why_it_stays
from replay_sets.models import ReplaySet
from reviews.models import AcceptanceRules, Evaluation, Vote, Workload

BEGUN, SEEDED, REMOVED = "demo.begun", "demo.seeded", "demo.removed"  # in the audit log
WHAT = "Simulated models, reviewers and votes"
WORKLOAD_MARK = " (demo)"


def latest_event() -> str | None:
    events = AuditEntry.objects.filter(action__in=[BEGUN, SEEDED, REMOVED])
    return events.order_by("pk").values_list("action", flat=True).last()


def is_present() -> bool:
    return latest_event() in (BEGUN, SEEDED)


def remove(actor: User) -> list[str]:
    """Returns the names of what stays because the team's own work uses it."""
    if not is_present():
        raise Conflict("This installation has no demo.")
    with locks.trying(locks.Lock.SEEDING_DEMO) as is_at_rest:
        if not is_at_rest:
            raise Conflict("The demo is still being set up. Try again in a minute.")
        return _remove(actor)


def _remove(actor: User) -> list[str]:
    sets = ReplaySet.objects.filter(name__endswith=ReplaySet.DEMO_MARK)
    workloads = Workload.objects.filter(
        name__endswith=WORKLOAD_MARK, replay_set__in=sets, incumbent__simulated=True
    )
    evaluations = Evaluation.objects.filter(workload__in=workloads)
    real = evaluations.filter(
        Q(incumbent_run__arm__simulated=False)
        | Q(contests__run__arm__simulated=False)
        | Q(judge__simulated=False)
        | ~Q(replay_set__in=sets)
    )
    promoted = DefaultChange.objects.exclude(verdict=None).values("verdict__evaluation")
    for workload in workloads.exclude(evaluations__in=real):
        delete_workload(workload, actor)
    for evaluation in evaluations.exclude(pk__in=real).exclude(pk__in=promoted):
        delete_evaluation(evaluation, actor)
    for replay_set in sets:
        if not why_it_stays(replay_set):
            delete_set(replay_set, actor)
    _remove_models(actor)
    reviewers = User.objects.filter(simulated=True)
    needed = Q(pk__in=Vote.objects.values("reviewer")) | Q(
        pk__in=AuditEntry.objects.exclude(actor=None).values("actor")
    )
    with locks.erasing():
        delete_with_dependants(reviewers.exclude(needed))
    kept = [str(each) for rows in (workloads, sets, _its_arms(), reviewers) for each in rows.all()]
    audit.record(actor, REMOVED, WHAT, kept=kept)
    return kept


def _its_arms() -> QuerySet[Arm]:
    return Arm.objects.filter(simulated=True, name__startswith=market.PREFIX)


def _unused_arms() -> QuerySet[Arm]:
    """Those that have nothing but their own probes and benchmark runs."""
    uses = [
        Workload.objects.values("incumbent"),
        Workload.objects.exclude(judge=None).values("judge"),
        Watch.objects.exclude(judge=None).values("judge"),
        Evaluation.objects.values("incumbent_run__arm"),
        Evaluation.objects.exclude(contests=None).values("contests__run__arm"),
        Evaluation.objects.exclude(judge=None).values("judge"),
        TrialSide.objects.values("judge"),
        JudgeTrial.objects.exclude(writer=None).values("writer"),
        AcceptanceRules.objects.exclude(judge=None).values("judge"),
        BenchmarkRun.objects.filter(arm__simulated=False).exclude(judge=None).values("judge"),
    ]
    arms = _its_arms()
    for use in uses:
        arms = arms.exclude(pk__in=use)
    return arms


def _remove_models(actor: User) -> None:
    arms = Arm.objects.filter(pk__in=list(_unused_arms().values_list("pk", flat=True)))
    its_providers = list(arms.values_list("provider", flat=True))
    delete_runs(BenchmarkRun.objects.filter(Q(arm__in=arms) | Q(judge__in=arms)), actor)
    with locks.erasing():
        probing = ProbeRun.objects.filter(arm__in=arms).values_list("job", flat=True)
        jobs.retire(probing)
        jobs.retire(Recheck.objects.filter(arm__in=arms).values_list("job", flat=True))
    # A reply that is on its way would be billed to an arm that is gone.
    in_flight = Call.objects.filter(arm__in=arms, driver__isnull=False)
    if not wait_until(lambda: not in_flight.exists(), 10):
        raise Conflict("The demo's models are still answering. Try again in a moment.")
    with locks.erasing():
        Notice.objects.filter(url__in=[reverse("arm_rechecks", args=[a.pk]) for a in arms]).delete()
        delete_with_dependants(arms)
    Provider.objects.filter(pk__in=its_providers, arms=None).delete()
