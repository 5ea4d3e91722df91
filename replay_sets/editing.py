"""Fixing and dropping prompts: in place while a set awaits approval, later as a new version.

An edit builds on the newest version, and is refused if its prompt has changed since the version
that was edited. A prompt keeps its count.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from random import Random
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet

from accounts import audit
from accounts.models import User
from common.errors import Conflict
from replay_sets.building import lifecycle
from replay_sets.building.running_build import DRAFTS, MARKS
from replay_sets.items import FIELDS, Item
from replay_sets.models import Build, ReplaySet
from replay_sets.reading import metadata
from replay_sets.reading.errors import LeftOut, Unreadable
from replay_sets.reading.shapes import Layout, Shapes
from replay_sets.scrubbing import showing
from replay_sets.services import fill, items_of, key_checksum
from replay_sets.traffic import Traffic
from replay_sets.vault import Vault

# By a prompt's key: the fields to change, as a file would give them, or None to drop it.
Changes = Mapping[str, Mapping[str, Any] | None]

SAMPLE = 20


class Drafts:
    """The prompts of a set that awaits approval."""

    def __init__(self, build: Build) -> None:
        self.build, self.vault = build, Vault(build.vault)
        keys = self.vault.one("keys")
        self.numbers = {keys[number]: number for number in self.vault.numbers(DRAFTS)}

    def items(self, keys: Iterable[str]) -> Iterator[Item]:
        numbers = (self.numbers[key] for key in keys if key in self.numbers)
        return (Item(**record) for _, record in self.vault.get(DRAFTS, numbers))

    def marks(self, keys: list[str]) -> dict[str, dict[str, list[str]]]:
        """By key, the `stand_ins` in these prompts and the words that scrubbing `doubted`."""
        found = dict(self.vault.get(MARKS, (self.numbers[key] for key in keys)))
        return {key: found.get(self.numbers[key], {}) for key in keys}

    def change(self, new: Mapping[str, Item | None]) -> None:
        """Replace these prompts, or drop those that are None, and count them all again."""
        self.vault.remove(DRAFTS, [self.numbers[key] for key, item in new.items() if not item])
        self.vault.put(DRAFTS, {self.numbers[k]: item.record() for k, item in new.items() if item})
        traffic, replay_set = Traffic(), self.build.replay_set
        for item in _distinct(self.items(self.numbers)):
            traffic.add(item)
        traffic.write_to(replay_set.report)
        replay_set.save(update_fields=["report"])
        Build.objects.filter(pk=self.build.pk).update(total=traffic.prompts)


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


def marked(replay_set: ReplaySet, keys: list[str]) -> list[tuple[Item, list[showing.MarkedText]]]:
    """These prompts, each with its stand-ins and doubted words marked, while those are known."""
    build = unapproved_build(replay_set)
    marks = Drafts(build).marks(keys) if build else {}
    prompts = find(replay_set, keys)
    return [(item, showing.marked_again(item, **marks.get(item.key, {}))) for item in prompts]


def shuffled_keys(replay_set: ReplaySet) -> list[str]:
    """The order of a sample: the prompts that scrubbing was least sure of, then all at random.

    Dropping a prompt leaves the rest in place.
    """
    if build := unapproved_build(replay_set):
        drafts = Drafts(build)
        keys, present = drafts.vault.one("keys"), set(drafts.numbers)
    else:
        rows = dict(replay_set.prompts.order_by("pk").values_list("key", "purged"))
        keys, present = list(rows), {key for key, purged in rows.items() if not purged}
    Random(replay_set.origin_id or replay_set.pk).shuffle(keys)
    if doubtful := replay_set.report.get("most_doubtful"):
        places = {checksum: place for place, checksum in enumerate(doubtful)}
        keys.sort(key=lambda key: places.get(key_checksum(key), len(places)))
    return [key for key in keys if key in present]


def versions_of(replay_set: ReplaySet, *, later: bool = True) -> QuerySet[ReplaySet]:
    """Oldest first: the set, its earlier versions and, unless told otherwise, its later ones."""
    first = replay_set.origin_id or replay_set.pk
    versions = ReplaySet.objects.filter(Q(pk=first) | Q(origin=first)).order_by("version")
    return versions if later else versions.filter(version__lte=replay_set.version)


@transaction.atomic
def edit(replay_set: ReplaySet, changes: Changes, actor: User) -> ReplaySet:
    """Returns the set that has the changes. A new version also has those of all before it."""
    replay_set, build = _locked(replay_set)
    old = {item.key: item for item in find(replay_set, list(changes))}
    if missing := changes.keys() - old.keys():
        raise ValidationError({"changes": f"The set has no prompt with the id {min(missing)}."})
    replay_set = _newest_with(replay_set, old)
    new = {key: None if c is None else _changed(old[key], c) for key, c in changes.items()}
    if new == old:
        raise ValidationError({"changes": "Nothing was changed."})
    dropped = [key for key, item in new.items() if item is None]
    left = build.total if build else replay_set.prompts.filter(purged=False).count()
    if len(dropped) == left:
        raise ValidationError({"changes": "That would leave the set without prompts."})
    if build:
        Drafts(build).change(new)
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


def _newest_with(replay_set: ReplaySet, prompts: Mapping[str, Item]) -> ReplaySet:
    """The set's newest version, provided that it still has these prompts as they are."""
    newest = versions_of(replay_set).last()
    if newest is None or newest == replay_set:
        return replay_set
    current = {item.key: item for item in find(newest, list(prompts))}
    for key, item in prompts.items():
        if current.get(key) != item:
            done = "changed" if key in current else "dropped"
            raise Conflict(
                f"Prompt {key} has since been {done}. Make your change in the newest version,"
                f" {newest.version} (set {newest.pk})."
            )
    return newest


def _changed(item: Item, change: Mapping[str, Any]) -> Item:
    """The changed prompt passes the same checks as one from a file."""
    record = item.record() | dict(change)
    try:
        kept = metadata.whole(record.pop("metadata"))
        made = replace(Shapes(Layout()).item(record), metadata=kept)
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
        version=base.version + 1,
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
