from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import receiver

from accounts import audit
from accounts.models import User
from accounts.signals import workload_names_wanted
from models_registry.arms import show_in_lists
from models_registry.models import Arm
from replay_sets.models import ReplaySet
from replay_sets.services import metadata_names
from replay_sets.signals import default_arms_wanted, why_set_stays, workloads_wanted
from reviews.models import Evaluation, Workload
from reviews.policy import parse_policy

NAMES_LISTED = 30  # of a set's metadata, for an admin to choose among


@transaction.atomic
def save_workload(workload: Workload, actor: User | None, **fields: Any) -> Workload:
    """Create or change a workload. Running evaluations keep the policy that they began with."""
    created = workload.pk is None
    if "shown_metadata" in fields:  # another order must not start a contest afresh
        fields["shown_metadata"] = sorted(set(fields["shown_metadata"]))
    if not created:
        workload = Workload.objects.select_for_update(no_key=True).get(pk=workload.pk)
        fields = {name: value for name, value in fields.items() if getattr(workload, name) != value}
        if "incumbent" in fields and workload.is_evaluated:
            message = "Once a workload is evaluated, only a promotion or a rollback changes this."
            raise ValidationError({"incumbent": message})
    if "replay_set" in fields:
        require_usable(fields["replay_set"])
    _require_able_to_judge(fields.get("judge"))
    if "policy" in fields:
        fields["policy"] = parse_policy(fields["policy"]).model_dump(exclude_unset=True)
    if added := set(fields.get("shown_metadata", ())) - set(workload.shown_metadata):
        _require_metadata(fields.get("replay_set") or workload.replay_set, added)
    for name, value in fields.items():
        setattr(workload, name, value)
    workload.full_clean()
    workload.save()
    if not workload.for_checks:
        show_in_lists([workload.incumbent, workload.judge])
    if fields:
        details = {name: v if name == "policy" else str(v) for name, v in fields.items()}
        audit.record(actor, f"workload.{'created' if created else 'changed'}", workload, **details)
    return workload


def _require_metadata(replay_set: ReplaySet, names: set[str]) -> None:
    known = metadata_names(replay_set)
    if missing := names.difference(known):
        has = f"It has: {', '.join(known[:NAMES_LISTED])}." if known else "It has no metadata."
        message = f"No prompt of {replay_set} has `{min(missing)}` in its metadata. {has}"
        raise ValidationError({"shown_metadata": message})


def usable_sets() -> QuerySet[ReplaySet]:
    ready = ReplaySet.objects.filter(status=ReplaySet.Status.READY, prompt_count__gt=0)
    return ready.filter(internal=False).order_by("-pk")


def _require_able_to_judge(arm: Arm | None) -> None:
    if arm and not arm.capabilities.can_judge:
        raise ValidationError({"judge": f"{arm} is not a model, so it can't judge."})


def require_usable(replay_set: ReplaySet) -> None:
    if replay_set.internal:
        raise ValidationError({"replay_set": "That is a probe or benchmark, not a prompt set."})
    if replay_set.status != ReplaySet.Status.READY:
        raise ValidationError({"replay_set": f"It is {replay_set.status}, not ready."})
    if not replay_set.prompt_count:
        raise ValidationError({"replay_set": f"All the prompts of {replay_set} have been purged."})


@receiver(workload_names_wanted)
def workload_names(**_: Any) -> dict[int, str]:
    return dict(Workload.objects.listed().values_list("pk", "name"))


@receiver(default_arms_wanted)
def default_arms(**_: Any) -> list[int]:
    return list(Workload.objects.listed().values_list("incumbent", flat=True))


@receiver(workloads_wanted)
def workloads_using(replay_set: ReplaySet, **_: Any) -> list[Workload]:
    return list(Workload.objects.filter(replay_set=replay_set).order_by("name"))


@receiver(why_set_stays)
def who_needs(replay_set: ReplaySet, **_: Any) -> str | None:
    its = Q(replay_set=replay_set) | Q(added_sets=replay_set)
    if evaluation := Evaluation.objects.filter(its).first():
        return (
            f"The verdicts of evaluation {evaluation.pk} rest on it, so it can't be deleted."
            " Purging it erases its text, and keeps their figures."
        )
    if workloads := workloads_using(replay_set):
        return f"The workload {workloads[0]} uses it. Give that another set, or delete it first."
    return None
