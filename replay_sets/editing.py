"""Fixing and dropping prompts: in place while a set awaits approval, later as a new version."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from random import Random
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Max, Q, QuerySet

from accounts import audit
from accounts.models import User
from common.errors import Conflict
from replay_sets.building import lifecycle
from replay_sets.building.running_build import DRAFTS
from replay_sets.items import FIELDS, Item
from replay_sets.models import Build, ReplaySet
from replay_sets.reading.errors import LeftOut, Unreadable
from replay_sets.reading.shapes import Layout, Shapes
from replay_sets.services import fill, items_of
from replay_sets.vault import Vault

# By a prompt's key: the fields to change, as a file would give them, or None to drop it.
Changes = Mapping[str, Mapping[str, Any] | None]

SAMPLE = 20


class Drafts:
    """The prompts of a set that awaits approval."""

    def __init__(self, build: Build) -> None:
        self.vault = Vault(build.vault)
        keys = self.vault.one("keys")
        self.numbers = {keys[number]: number for number in self.vault.numbers(DRAFTS)}

    def items(self, keys: Iterable[str]) -> Iterator[Item]:
        numbers = (self.numbers[key] for key in keys if key in self.numbers)
        return (Item(**record) for _, record in self.vault.get(DRAFTS, numbers))


def unapproved_build(replay_set: ReplaySet) -> Build | None:
    """Its build, if that is waiting for an admin."""
    build = getattr(replay_set, "build", None)
    return build if build and build.stage == Build.Stage.REVIEW else None


def find(replay_set: ReplaySet, keys: list[str]) -> list[Item]:
    if build := unapproved_build(replay_set):
        return list(Drafts(build).items(keys))
    rows = replay_set.prompts.filter(key__in=keys, purged=False).values(*FIELDS)
    found = {row["key"]: Item(**row) for row in rows}
    return [found[key] for key in keys if key in found]


def shuffled_keys(replay_set: ReplaySet) -> list[str]:
    """The order in which an admin reads a sample. Dropping a prompt leaves the rest in place."""
    if build := unapproved_build(replay_set):
        drafts = Drafts(build)
        keys, present = drafts.vault.one("keys"), set(drafts.numbers)
    else:
        rows = dict(replay_set.prompts.order_by("pk").values_list("key", "purged"))
        keys, present = list(rows), {key for key, purged in rows.items() if not purged}
    Random(replay_set.origin_id or replay_set.pk).shuffle(keys)
    return [key for key in keys if key in present]


def versions_of(replay_set: ReplaySet) -> QuerySet[ReplaySet]:
    first = replay_set.origin_id or replay_set.pk
    return ReplaySet.objects.filter(Q(pk=first) | Q(origin=first)).order_by("version")


@transaction.atomic
def edit(replay_set: ReplaySet, changes: Changes, actor: User) -> ReplaySet:
    """Returns the set that has the changes."""
    replay_set, build = _locked(replay_set)
    old = {item.key: item for item in find(replay_set, list(changes))}
    if missing := changes.keys() - old.keys():
        raise ValidationError({"changes": f"The set has no prompt with the id {min(missing)}."})
    new = {key: None if c is None else _changed(old[key], c) for key, c in changes.items()}
    if new == old:
        raise ValidationError({"changes": "Nothing was changed."})
    dropped = [key for key, item in new.items() if item is None]
    left = build.total if build else replay_set.prompts.filter(purged=False).count()
    if len(dropped) == left:
        raise ValidationError({"changes": "That would leave the set without prompts."})
    if build:
        drafts = Drafts(build)
        drafts.vault.remove(DRAFTS, [drafts.numbers[key] for key in dropped])
        drafts.vault.put(DRAFTS, {drafts.numbers[k]: v.record() for k, v in new.items() if v})
        if len(dropped) < len(new):
            deque(_distinct(drafts.items(drafts.numbers)), maxlen=0)
        Build.objects.filter(pk=build.pk).update(total=left - len(dropped))
    else:
        replay_set = _new_version(replay_set, new, actor)
    fixed = len(new) - len(dropped)
    audit.record(actor, "replay_set.edited", replay_set, fixed=fixed, dropped=len(dropped))
    return replay_set


@transaction.atomic
def approve(replay_set: ReplaySet, actor: User) -> None:
    """Record that an admin has read a sample. A set that waited for it becomes ready."""
    replay_set, build = _locked(replay_set)
    replay_set.sample_read_by = actor
    replay_set.save()
    if build:
        drafts = Drafts(build)
        build.replay_set = replay_set
        lifecycle.succeed(build, drafts.items(drafts.numbers))
    audit.record(actor, "replay_set.approved", replay_set)


def lock_versions(replay_sets: Iterable[ReplaySet]) -> None:
    """Edits and purges of one set's versions take turns, so that no copy escapes a purge."""
    firsts = {each.origin_id or each.pk for each in replay_sets}
    list(ReplaySet.objects.select_for_update(no_key=True).filter(pk__in=firsts).order_by("pk"))


def _locked(replay_set: ReplaySet) -> tuple[ReplaySet, Build | None]:
    list(Build.objects.select_for_update().filter(replay_set=replay_set))
    lock_versions([replay_set])
    replay_set = ReplaySet.objects.get(pk=replay_set.pk)
    build = unapproved_build(replay_set)
    if not build and replay_set.status != ReplaySet.Status.READY:
        raise Conflict("The set has no prompts yet.")
    return replay_set, build


def _changed(item: Item, change: Mapping[str, Any]) -> Item:
    """The changed prompt passes the same checks as one from a file."""
    try:
        made = Shapes(Layout()).item(item.record() | dict(change))
    except (Unreadable, LeftOut) as error:
        raise ValidationError({"changes": f"Prompt {item.key}: {error}"}) from None
    labelled = item.model_labelled and made.category == item.category
    return replace(made, model_labelled=labelled, conversation_id=item.conversation_id)


def _new_version(base: ReplaySet, new: Mapping[str, Item | None], actor: User) -> ReplaySet:
    made = ReplaySet.objects.create(
        name=base.name,
        privacy=base.privacy,
        report=base.report,
        origin_id=base.origin_id or base.pk,
        version=versions_of(base).aggregate(last=Max("version"))["last"] + 1,
        sample_read_by_id=base.sample_read_by_id,
    )
    items = (new.get(item.key, item) for item in items_of(base))
    fill(made, _distinct(filter(None, items)), actor)
    return made


def _distinct(items: Iterable[Item]) -> Iterator[Item]:
    keys: dict[bytes, str] = {}
    for item in items:
        if (twin := keys.setdefault(item.fingerprint(), item.key)) != item.key:
            raise ValidationError({"changes": f"Prompts {twin} and {item.key} would be the same."})
        yield item
