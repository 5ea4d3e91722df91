"""Starting the screening of a model that waits for one.

Every screening uses the same prompts, so the default answers them once.
"""

from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import User
from judging.checks.check_arms import variation
from judging.evaluations import services as evaluations
from judging.evaluations.proposal import Proposal
from judging.judge.record import record_on
from judging.judge.services import judge_of
from judging.models import Screening, Sighting, Verdict, Watch
from judging.stats import screening
from judging.watch import budget, names
from judging.watch.sightings import is_too_dear
from models_registry import arms, prices
from models_registry.models import Arm
from reviews.policy import parse_policy
from unseat.shared.policy_presets import QUICK

State = Sighting.State

POLICY = QUICK | {
    "decided_by": "judge",
    "repeats": 1,
    "vote_each_repeat": False,
    "sample": 50,
    "stop_early": True,
    "cost_route": True,
    "latency_vetoes": False,  # so few timings say little
}


def watched(watch: Watch, **only: Any) -> list[Sighting]:
    """The only models that may be sent prompts."""
    listed = watch.sightings.filter(provider__in=watch.providers.all(), is_listed=True, **only)
    found = listed.select_related("provider").order_by("pk")
    return [each for each in found if names.matches(watch.pattern, each.model)]


def next_in_line(watch: Watch) -> Sighting | None:
    """The cheapest first, so that one dear model can't use up the others' budget."""
    ready = [
        each
        for each in watched(watch, state=State.WAITING, price__isnull=False)
        if not (is_too_dear(each, watch) or (each.retry_at and each.retry_at > timezone.now()))
    ]
    return min(ready, key=lambda each: each.summed_rates or 0, default=None)


def is_default(sighting: Sighting, watch: Watch) -> bool:
    default = watch.workload.incumbent
    return (default.provider_id, default.model) == (sighting.provider_id, sighting.model)


def why_it_cannot_screen(watch: Watch) -> str:
    default = watch.workload.incumbent
    if default.capabilities.is_application or not default.capabilities.can_be_called:
        return f"The default, {default}, is no model, so a bare model can't stand in for it."
    return ""


def judge_for(watch: Watch) -> Arm | None:
    return watch.judge or judge_of(watch.workload)


def full_verdicts(sighting: Sighting) -> QuerySet[Verdict]:
    """Those on its model in this workload, but for any that were given up undecided."""
    abandoned = Q(evaluation__job__status="cancelled", decision=Verdict.Decision.PENDING)
    return Verdict.objects.filter(
        ~abandoned,
        evaluation__workload=sighting.watch_id,
        evaluation__is_check=False,
        challenger__provider=sighting.provider_id,
        challenger__model=sighting.model,
    )


def start(watch: Watch, sighting: Sighting) -> None:
    """Unless there is nothing to find out. Raises where the workload can't be evaluated."""
    standing = full_verdicts(sighting).filter(stale_reason="").last()
    if standing or is_default(sighting, watch):
        sighting.move_to(State.EVALUATED)
        sighting.verdict = standing
    else:
        sighting.arm = arm_for(sighting, watch, actor=None)
        judge, target = judge_for(watch), parse_policy(watch.workload.policy).target
        cutoff = screening.cutoff(target, record_on(watch.workload, judge).correlation)
        policy = POLICY | screening.terms(cutoff) | {"spend_cap_usd": budget.left_this_month(watch)}
        proposal = Proposal(
            watch.workload, [sighting.arm], judge, policy, is_check=True, is_screening=True
        )
        evaluation = evaluations.start(proposal, None)
        Screening.objects.create(sighting=sighting, job=evaluation.job)
        sighting.move_to(State.SCREENING)
        sighting.verdict = evaluation.verdicts.get()
    sighting.price_to_beat = sighting.summed_rates
    sighting.save()


def arm_for(sighting: Sighting, watch: Watch, actor: User | None) -> Arm:
    """Its model with the default's system prompt and settings, at the price that was seen."""
    unset = {name: getattr(Arm(), name) for name in sighting.refused_settings}
    own = {"name": sighting.model, "provider": sighting.provider, "model": sighting.model}
    settings = arms.settings_of(watch.workload.incumbent) | unset | own | {"context_window": None}
    arm, _ = variation(settings, {}, actor)
    if sighting.price:
        prices.keep_at(arm, sighting.price, actor=actor)
    return arm
