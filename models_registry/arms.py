"""Adding and editing arms."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DEFAULT_DB_ALIAS, transaction
from django.db.models import ProtectedError
from django.db.models.deletion import Collector

from accounts import audit
from accounts.models import User
from common.errors import Conflict
from models_registry import list_prices
from models_registry.models import Arm, Call, Job, Provider, Spend
from models_registry.naming import free_name, lock_names, stem_of
from models_registry.prices import RATES, add_price, current_prices

# What an arm is. Its name, context window and prices only describe it.
IDENTITY = (
    "provider", "model", "system_prompt", "temperature", "reasoning", "max_tokens", "vision",
    "tools",
)  # fmt: skip
SETTINGS = ("name", *IDENTITY, "context_window")


def settings_of(arm: Arm) -> dict[str, Any]:
    return {name: getattr(arm, name) for name in SETTINGS}


def usual_name(provider: Provider, model: str) -> str:
    """A label such as "v2" says nothing without its application."""
    if not provider.capabilities.is_application:
        return model
    return f"{provider} ({model})" if model else provider.name


@transaction.atomic
def create_arm(*, actor: User | None, like: Arm | None = None, **fields: Any) -> Arm:
    """Priced as the arm it is `like`, if that runs the same model; else at the list price."""
    lock_names()
    arm = Arm(**fields)
    if not arm.capabilities.can_be_called:
        raise ValidationError({"provider": "Its models are made by uploading their answers."})
    arm.clean()  # first, since its name may come from its model
    arm.name = arm.name or free_name(Arm, usual_name(arm.provider, arm.model))
    arm.full_clean()
    same_model_arm = like if like and _same_model(like, arm) else None
    arm.budget_cap = same_model_arm.budget_cap if same_model_arm else None
    arm.tokens_per_minute = same_model_arm.tokens_per_minute if same_model_arm else None
    _save_with_known_facts(arm, actor, "arm.created", same_model_arm)
    return arm


@transaction.atomic
def edit_arm(arm: Arm, *, actor: User, **changes: Any) -> Arm:
    """The arm itself while nothing rests on its settings; otherwise a new one."""
    lock_names()
    old = Arm.objects.select_related("provider").get(pk=arm.pk)
    changes = {name: value for name, value in changes.items() if value != getattr(old, name)}
    if changes.get("max_tokens") == old.budget:
        del changes["max_tokens"]
    fields = settings_of(old) | changes
    other_model = "provider" in changes or "model" in changes
    if other_model and "context_window" not in changes:
        fields["context_window"] = None
    if "provider" in changes or (changes.keys() & IDENTITY and is_used(old)):
        stem = stem_of(old.name)
        stem = usual_name(fields["provider"], fields["model"]) if other_model else stem
        fields["name"] = changes.get("name") or free_name(Arm, stem)
        return create_arm(actor=actor, like=old, **fields)
    for name, value in fields.items():
        setattr(old, name, value)
    old.name = old.name or arm.name
    if other_model and "name" not in changes and arm.model and old.name.endswith(arm.model):
        old.name = free_name(Arm, old.name.removesuffix(arm.model) + old.model or old.name)
    old.full_clean()
    if other_model:
        old.budget_cap = old.tokens_per_minute = None
        old.prices.exclude(source="").delete()
        _save_with_known_facts(old, actor, "arm.changed")
    elif changes:
        old.save()
        _record(old, actor, "arm.changed")
    return old


def show_in_lists(used: Iterable[Arm | None]) -> None:
    """An arm that a check made is the team's once an admin uses it for something else."""
    if hidden := [arm.pk for arm in used if arm and arm.for_checks and not arm.answers_before_id]:
        Arm.objects.filter(pk__in=hidden).update(for_checks=False)


def is_used(arm: Arm) -> bool:
    """Not if all its calls wait in a paused job, so that a mistyped model can be put right."""
    if not arm.capabilities.can_be_called or Spend.objects.filter(arm=arm, calls__gt=0).exists():
        return True
    calls = Call.objects.filter(arm=arm)
    if calls.exists():
        return calls.exclude(outcome="", driver=None, job__status=Job.Status.PAUSED).exists()
    try:  # never called, but it may have imported scores
        Collector(DEFAULT_DB_ALIAS).collect([arm])
    except ProtectedError as error:
        return not all(getattr(row, "only_names_arms", False) for row in error.protected_objects)
    return False


@transaction.atomic
def delete_arm(arm: Arm, *, actor: User) -> None:
    audit.record(actor, "arm.deleted", arm)
    try:
        arm.delete()
    except ProtectedError:
        raise Conflict("It has been used, so it stays as evidence.") from None


def listed_facts(arm: Arm) -> list_prices.ListPrice:
    if arm.capabilities.is_application:
        return list_prices.ListPrice(None, None)
    stated = arm.provider.listed.filter(name=arm.model).values_list("price", flat=True).first()
    return list_prices.look_up(arm.provider.base_url, arm.model, stated)


def _same_model(one: Arm, other: Arm) -> bool:
    return (one.provider_id, one.model) == (other.provider_id, other.model)


def _save_with_known_facts(
    arm: Arm, actor: User | None, action: str, same_model_arm: Arm | None = None
) -> None:
    listed = listed_facts(arm)
    if offered := arm.provider.listed.filter(name=arm.model).first():
        arm.budget_cap = arm.budget_cap or offered.max_tokens
        arm.context_window = arm.context_window or offered.context_window
    arm.context_window = arm.context_window or listed.context_window
    arm.save()
    _record(arm, actor, action)
    if same_model_arm and (price := current_prices([same_model_arm.pk]).get(same_model_arm.pk)):
        copied = (*RATES, "per_call", "tiers", "source")
        add_price(arm, actor=actor, **{name: getattr(price, name) for name in copied})
    elif listed.price and not arm.prices.exists():
        add_price(arm, actor=actor, **listed.price)


def _record(arm: Arm, actor: User | None, action: str) -> None:
    details = {name: getattr(arm, name) for name in ("model", "temperature", "max_tokens")}
    audit.record(actor, action, arm, provider=arm.provider.name, **details)
