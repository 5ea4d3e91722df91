"""Making providers, arms and a workload match a description, as `unseat apply` sends it.

It goes through the same services as the pages, and tells the difference by looking before and
after. So a dry run, which is rolled back, shows and refuses just what the real one would.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.forms import model_to_dict

from accounts.models import User
from common.sealing import unseal
from judging.judge import services as judge_services
from judging.judge.prompting import INSTRUCTIONS
from models_registry import arms, prices, providers, specs
from models_registry.models import Arm, Provider
from models_registry.naming import lock_names
from replay_sets.models import ReplaySet
from reviews.acceptance import rules
from reviews.models import Workload
from reviews.workloads import save_workload

Fields = dict[str, Any]
Facts = dict[str, Any]
"""What can differ, by its path in the file. Whatever is unset is absent."""

# Where the file has what the acceptance rules refuse.
RULE_PLACES: dict[str, tuple[str, ...]] = {
    "criteria": ("rubric", "criteria"),
    "pass_mark": ("rubric", "pass_mark"),
    "judge": ("rubric", "judge"),
    "endpoint_url": ("scoring_endpoint", "url"),
    "endpoint_token": ("scoring_endpoint", "token"),
}


class Refused(Exception):
    """A service's refusal. `errors` is nested as the description is."""

    def __init__(self, errors: Fields) -> None:
        self.errors = errors


@dataclass(frozen=True)
class Secret:
    """It can be compared, and is never shown."""

    value: Any = field(repr=False)


@dataclass
class Applied:
    changes: list[Fields] = field(default_factory=list)
    arms: dict[str, int | None] = field(default_factory=dict)
    """Null for one that a dry run would make."""
    workload: Workload | None = None

    def note(self, before: Facts, after: Facts) -> None:
        for path in before | after:
            old, new = before.get(path), after.get(path)
            if old != new:
                shown_new = "another secret" if old else "a secret"
                old = "a secret" if isinstance(old, Secret) else old
                new = shown_new if isinstance(new, Secret) else new
                self.changes.append({"path": path, "before": old, "after": new})


@transaction.atomic
def apply(
    *,
    actor: User,
    providers: dict[str, Fields],
    arms: dict[str, Fields],
    workload: Fields | None = None,
    dry_run: bool = False,
) -> Applied:
    lock_names()
    applied, servers = Applied(), _provider_facts()
    for name, fields in providers.items():
        with _refusing("providers", name):
            _match_provider(name, fields, actor)
    found, of_arms, made = {}, Applied(), set()
    for name, fields in arms.items():
        with _refusing("arms", name):
            found[name], is_new = _match_arm(name, fields, actor, of_arms)
        if is_new:
            made.add(found[name])
    applied.arms = {name: None if dry_run and a in made else a.pk for name, a in found.items()}
    applied.note(servers, _provider_facts())
    applied.changes += of_arms.changes
    if workload:
        existing = Workload.objects.filter(name=workload["name"]).first()
        before = _workload_facts(existing) if existing else {}
        with _refusing("workload"):
            matched = _match_workload(existing or Workload(), found, actor, dry_run, **workload)
        applied.note(before, _workload_facts(matched))
        applied.workload = None if dry_run else matched
    transaction.set_rollback(dry_run)
    return applied


@contextmanager
def _refusing(*place: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        by_field = getattr(error, "message_dict", None) or {"non_field_errors": error.messages}
        errors: Fields = {}
        for name, messages in by_field.items():
            *steps, last = place + RULE_PLACES.get(name, (name,))
            inner = errors
            for step in steps:
                inner = inner.setdefault(step, {})
            inner[last] = messages
        raise Refused(errors) from None


def _match_provider(name: str, fields: Fields, actor: User) -> None:
    saved = Provider.objects.filter(name=name).first()
    if saved is None:
        providers.create_provider(actor=actor, name=name, **fields)
    elif _facts_of(providers.draft(saved, **fields)) != _facts_of(saved):
        providers.update_provider(saved, actor=actor, **fields)


def _provider_facts() -> Facts:
    return {path: v for each in Provider.objects.all() for path, v in _facts_of(each).items()}


def _facts_of(provider: Provider) -> Facts:
    key, headers = unseal(provider.sealed_key), provider.headers
    facts = model_to_dict(provider, providers.SETTINGS, exclude=["name"])
    facts |= {"api_key": key and Secret(key)}
    facts |= {f"headers.{name}": Secret(value) for name, value in headers.items()}
    return _under(f"providers.{provider.name}.", facts)


def _match_arm(name: str, fields: Fields, actor: User, applied: Applied) -> tuple[Arm, bool]:
    fields = dict(fields)
    rates = fields.pop("price", None)
    arm, is_new = specs.resolve(actor=actor, **fields)
    arms.show_in_lists([arm])
    if is_new:
        settings = {key: v for key, v in arms.settings_of(arm).items() if key != "provider"}
        shown = _under("", {"provider": arm.provider.name} | settings)
        applied.note({}, {f"arms.{name}": [f"{key}: {value}" for key, value in shown.items()]})
    if rates:
        before = None if is_new else prices.rates_in_force(arm)
        prices.keep_at(arm, rates, actor=actor)
        path = f"arms.{name}.price"
        applied.note({path: before}, {path: prices.rates_in_force(arm)})
    return arm, is_new


def _match_workload(
    workload: Workload,
    arms_by_name: dict[str, Arm],
    actor: User,
    dry_run: bool,
    *,
    incumbent: str,
    judge: str | None,
    replay_set: ReplaySet | None,
    judge_instructions: str,
    checks: list[Any],
    rubric: Fields | None,
    scoring_endpoint: Fields | None,
    detect_refusals: bool,
    **fields: Any,
) -> Workload:
    default = arms_by_name[incumbent]
    if workload.pk and workload.incumbent != default and workload.is_evaluated:
        message = (
            f"The default of “{workload}” is {workload.incumbent}, and this is not the same model."
            " Once a workload is evaluated, only a promotion or a rollback changes its default."
            " Describe that default here and make this a challenger, or name another workload."
        )
        raise ValidationError({"incumbent": message})
    fields["judge"] = arms_by_name[judge] if judge else None
    if replay_set or not workload.pk:
        fields["replay_set"] = replay_set or _stand_in_set()
    if dry_run and not replay_set:  # the prompts that must have these names are not imported yet
        names = fields.pop("shown_metadata")
        workload = save_workload(workload, actor, incumbent=default, **fields)
        workload.shown_metadata = sorted(set(names))
    else:
        workload = save_workload(workload, actor, incumbent=default, **fields)
    instructions = judge_instructions or INSTRUCTIONS.strip()
    if instructions != judge_services.instructions_of(workload).strip():
        judge_services.edit_briefing(workload, actor, instructions)
    scoring = {f"endpoint_{key}": value for key, value in (scoring_endpoint or {}).items()}
    scoring |= rubric | {"judge": arms_by_name[rubric["judge"]]} if rubric else {}
    with transaction.atomic():
        before = _rule_facts(workload)
        rules.save_rules(workload, actor, checks=checks, detect_refusals=detect_refusals, **scoring)
        # Saving an endpoint's rules again would have every answer scored afresh.
        transaction.set_rollback(_rule_facts(workload) == before)
    return workload


def _stand_in_set() -> ReplaySet:
    """For a dry run of a new workload, whose prompts are not imported yet."""
    return ReplaySet.objects.create(name="stand-in", status=ReplaySet.Status.READY, prompt_count=1)


def _workload_facts(workload: Workload) -> Facts:
    instructions = judge_services.instructions_of(workload).strip()
    facts = {
        "workload": workload.name,
        "incumbent": workload.incumbent.name,
        "judge": workload.judge and workload.judge.name,
        "guidelines": workload.guidelines,
        "judge_instructions": "" if instructions == INSTRUCTIONS.strip() else instructions,
        "shown_metadata": ", ".join(workload.shown_metadata),
        "monthly_volume": workload.monthly_volume,
    }
    policy = {f"policy.{name}": value for name, value in workload.policy.items()}
    return _under("", facts | policy) | _rule_facts(workload)


def _rule_facts(workload: Workload) -> Facts:
    current = rules.current(workload)
    token = unseal(current.endpoint_token)
    facts = {
        "checks": current.checks,
        "rubric.judge": current.judge and current.judge.name,
        "rubric.pass_mark": current.pass_mark,
        "rubric.criteria": current.criteria,
        "scoring_endpoint.url": current.endpoint_url,
        "scoring_endpoint.token": token and Secret(token),
        "detect_refusals": None if current.detect_refusals else False,
    }
    return _under("", facts)


def _under(prefix: str, facts: Facts) -> Facts:
    return {prefix + name: value for name, value in facts.items() if value not in (None, "", [])}
