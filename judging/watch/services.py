"""What admins do with a watch."""

from collections.abc import Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from accounts import audit
from accounts.models import User
from common import locks
from common.errors import Conflict
from judging.evaluations import services as evaluations
from judging.models import Sighting, Watch
from judging.verdicts.refresh import current_verdicts
from judging.watch import confirming, ending, looking, starting, tending
from judging.watch.sightings import Rates, dismiss_notices, is_too_dear
from models_registry.models import Provider
from models_registry.spend_caps import check_cap
from reviews.acceptance import rules as acceptance_rules
from reviews.models import Evaluation, Workload
from unseat.shared.money import dollars

State = Sighting.State

SETTINGS = ("enabled", "pattern", "price_ceiling_usd", "monthly_budget_usd", "judge")


def watch_of(workload: Workload) -> Watch:
    """One that is off, and not stored, until an admin has set it up."""
    return Watch.objects.filter(workload=workload).first() or Watch(workload=workload)


def watchable_providers() -> QuerySet[Provider]:
    """Azure lists models, but calls deployments."""
    kinds = [*Provider.MODEL_SERVER_KINDS, Provider.Kind.SIMULATED]
    return Provider.objects.listed().filter(kind__in=kinds, api_version="").order_by("name")


@locks.naming_and_administering()
def save(
    workload: Workload, actor: User, providers: Sequence[Provider] | None = None, **changes: Any
) -> Watch:
    """What is left out stays. A running screening is stopped, to go on under the new settings."""
    watch = watch_of(Workload.objects.get(pk=workload.pk))
    for name, value in changes.items():
        setattr(watch, name, value)
    if providers is None:
        providers = list(Provider.objects.filter(pk__in=_provider_ids(watch)))
    _check(watch, providers)
    watch.hindrance = ""
    watch.save()
    watch.providers.set(providers)
    if (running := tending.open_screening(watch)) and running.sighting.state == State.SCREENING:
        ending.stop(running.job)
        running.sighting.move_to(State.WAITING)
        running.sighting.save()
    watch.sightings.filter(state=State.WAITING).update(retry_at=None, remark="")
    details = {name: getattr(watch, name) for name in SETTINGS} | {"judge": str(watch.judge or "")}
    audit.record(actor, "watch.changed", workload, providers=list(map(str, providers)), **details)
    looking.look.start(watch.pk)
    return watch


def _provider_ids(watch: Watch) -> QuerySet[Any]:
    return Watch.objects.filter(pk=watch.pk).values("providers")


def _check(watch: Watch, providers: Sequence[Provider]) -> None:
    workload = watch.workload
    judge = starting.judge_for(watch)
    if watch.monthly_budget_usd is None:
        raise ValidationError({"monthly_budget_usd": "Give the most that it may spend a month."})
    watch.clean_fields(exclude=[f.name for f in Watch._meta.fields if f.name not in SETTINGS])
    if judge and not judge.capabilities.can_judge:
        raise ValidationError({"judge": f"{judge} is not a model, so it can't judge."})
    if not watch.enabled:
        return
    if not judge:
        raise ValidationError({"judge": "The workload has none yet, so choose one."})
    if not providers:
        raise ValidationError({"providers": "Choose at least one."})
    if reason := starting.why_it_cannot_screen(watch):
        raise Conflict(reason)
    called = [workload.incumbent_id, judge.pk, acceptance_rules.current(workload).judge_id]
    try:
        check_cap(watch.monthly_budget_usd, called)
    except ValidationError as error:
        raise ValidationError({"monthly_budget_usd": error.messages}) from None


def look_now(watch: Watch) -> None:
    _require_on(watch)
    looking.look.start(watch.pk)


@locks.naming_and_administering()
def screen(sighting: Sighting, actor: User, price: Rates | None = None) -> Sighting:
    """Put a model in line, though it is neither new nor cheaper, or was passed over."""
    sighting = Sighting.objects.get(pk=sighting.pk)
    watch = sighting.watch
    _require_on(watch)
    if sighting.state == State.SCREENING:
        return sighting
    _require_watched(sighting)
    if price:
        sighting.price = price | {"source": ""}
        sighting.arm = starting.arm_for(sighting, watch, actor)
    if not sighting.price:
        raise ValidationError({"price": "No list has its price. Enter it, which may be zero."})
    if is_too_dear(sighting, watch) and not price:
        ceiling = dollars(watch.price_ceiling_usd or 0)
        raise Conflict(f"Its price is over the ceiling of {ceiling}. Raise that first.")
    sighting.move_to(State.WAITING)
    sighting.failures = 0
    sighting.save()
    dismiss_notices(sighting)
    audit.record(actor, "watch.screening_asked", watch.workload, model=str(sighting))
    looking.look.start(watch.pk)
    return sighting


@locks.naming_and_administering()
def confirm(sighting: Sighting, actor: User) -> Evaluation:
    """Start the full evaluation of a model that has been screened."""
    sighting = Sighting.objects.get(pk=sighting.pk)
    verdict = current_verdicts(pk=sighting.verdict_id).first()
    if verdict and sighting.state == State.EVALUATED:  # a second click
        return verdict.evaluation
    if not verdict or sighting.state not in (State.PROMISING, State.PASSED_OVER):
        raise Conflict(f"{sighting} has no finished screening to confirm.")
    _require_watched(sighting)
    evaluation = evaluations.start_once(confirming.proposal_for(verdict), actor)
    sighting.move_to(State.EVALUATED)
    sighting.verdict = evaluation.verdicts.get()
    sighting.save()
    dismiss_notices(sighting)
    return evaluation


def _require_watched(sighting: Sighting) -> None:
    if not starting.watched(sighting.watch, pk=sighting.pk):
        raise Conflict(f"The watch no longer covers {sighting}, or it is no longer listed there.")


def _require_on(watch: Watch) -> None:
    if not watch.enabled:
        raise Conflict("The watch is off. Turn it on first.")
