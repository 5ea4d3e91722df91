"""Erasing prompts that were found to hold private data.

Pairs and orders point at prompts, so the rows stay and their text goes.

The set keeps its hash, though its export and its task mix no longer have the prompt. A set that is
being built leaves out the copies when it ends.
"""

from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet, Value
from django.db.models.functions import Concat
from django.utils import timezone

from accounts import audit
from accounts.models import User
from common import locks
from common.errors import Conflict
from common.signals import ask
from models_registry.models import Call
from models_registry.wire.types import Outcome
from replay_sets import copies
from replay_sets.building import lifecycle
from replay_sets.building.running_build import note_purge
from replay_sets.editing import Drafts, lock_versions, versions_of
from replay_sets.models import Build, Prompt, ReplaySet
from replay_sets.services import recount
from replay_sets.signals import prompt_purged, purging_prompt, purging_sets
from replay_sets.vault import VaultLost

PURGED = "purged"  # the finish reason of a call that a purge kept from being answered
PLACEHOLDER = [{"role": "user", "content": "[This prompt was purged.]"}]


class Purge:
    """All that purging one prompt would erase. `keep_edited` spares later versions' fixed text."""

    def __init__(self, prompt: Prompt, *, keep_edited: bool = False) -> None:
        original = copies.Original(prompt, versions_of(prompt.replay_set, later=not keep_edited))
        self.forms, self.stored = original.forms, original.stored_copies()
        self.unapproved: dict[Drafts, copies.Copies[str]] = {}
        for build in Build.objects.filter(stage=Build.Stage.REVIEW):
            with suppress(VaultLost), transaction.atomic():  # a lost vault holds no copy
                drafts = Drafts(build)
                items = drafts.items(drafts.numbers)
                prompts = ((item.key, item.messages, item.metadata) for item in items)
                self.unapproved[drafts] = copies.among(self.forms, prompts)

    @property
    def in_doubt(self) -> int:
        """How many have only its user turns, if they are too many to be taken for copies."""
        found: list[copies.Copies[Any]] = [self.stored, *self.unapproved.values()]
        count = sum(len(each.under_other_system_prompts) for each in found)
        return count if count > copies.FEW else 0


@locks.erasing()
def purge(
    replay_set: ReplaySet,
    key: str,
    actor: User,
    *,
    keep_edited: bool = False,
    other_system_prompts: bool | None = None,
) -> int:
    """Erase a prompt and its copies, and return how many those are."""
    builds = list(Build.objects.order_by("pk").select_for_update())
    lock_versions(ReplaySet.objects.filter(internal=False))
    prompt = replay_set.prompts.filter(key=key, purged=False).first()
    if not prompt:
        raise ValidationError({"id": "The set has no such prompt, or it is purged already."})
    found = Purge(prompt, keep_edited=keep_edited)
    if found.in_doubt and other_system_prompts is None:
        question = (
            f"{found.in_doubt:,} other prompts have the same user turns under other system prompts,"
            " or with other metadata. Say whether those turns are private, so that they go too."
            " Nothing was erased."
        )
        raise ValidationError({"other_system_prompts": question})
    widely, dropped = other_system_prompts is not False, 0
    for drafts, among in found.unapproved.items():
        dropped += _drop(drafts, among.chosen(widely))
    asked = {"prompt": prompt, "forms": found.forms, "other_system_prompts": other_system_prompts}
    forms = found.forms + [form for forms in ask(purging_prompt, **asked) for form in forms]
    for build in builds:
        if build.stage != Build.Stage.REVIEW:
            with suppress(VaultLost), transaction.atomic():
                note_purge(build, forms, other_system_prompts)
    ids = sorted(found.stored.chosen(widely))
    audit.record(actor, "prompt.purged", replay_set, prompts=ids, answers=_erase(ids))
    return len(ids) + dropped


@locks.erasing()
def purge_whole(replay_set: ReplaySet, actor: User, *, keep_edited: bool = False) -> int:
    """Erase every prompt of every version, or with `keep_edited`, of this and the earlier ones.

    Other sets keep theirs, since a scrubbed upload of the same file shares all the harmless ones.
    """
    if replay_set.status != ReplaySet.Status.READY:
        raise Conflict("The set has no stored prompts to purge. Delete it instead.")
    lock_versions([replay_set])
    versions = list(versions_of(replay_set, later=not keep_edited).values_list("pk", flat=True))
    prompts = Prompt.objects.filter(replay_set__in=versions, purged=False)
    if ids := list(prompts.values_list("pk", flat=True)):
        purging_sets.send(ReplaySet, replay_set_ids=versions)
        ReplaySet.objects.filter(pk__in=versions).update(report={})  # it names the file's columns
        audit.record(actor, "replay_set.purged", replay_set, prompts=len(ids), answers=_erase(ids))
    return len(ids)


def _drop(drafts: Drafts, keys: set[str]) -> int:
    if len(keys) == len(drafts.numbers):
        lifecycle.fail(drafts.build.replay_set_id, "All of its prompts were purged.")
    elif keys:
        drafts.change(dict.fromkeys(keys))
    return len(keys)


def _erase(ids: list[int]) -> int:
    """Returns how many answers went with these prompts."""
    Prompt.objects.filter(pk__in=ids).update(
        purged=True,
        key=Concat(Value("purged-"), "pk", output_field=Prompt._meta.get_field("key")),
        messages=PLACEHOLDER,
        tools=None,
        tool_choice=None,
        response_format=None,
        checks=[],
        reference="",
        metadata={},
        meta={},
    )
    holders = Prompt.objects.filter(pk__in=ids).values("replay_set")
    for replay_set in ReplaySet.objects.filter(pk__in=holders):
        recount(replay_set)
    return sum(ask(prompt_purged, prompt_ids=ids))


def erase_calls(calls: QuerySet[Call]) -> int:
    """Blank these calls' replies. One not yet answered is closed, so its reply is never stored."""
    ids = list(calls.values_list("pk", flat=True))
    Call.objects.filter(pk__in=ids, outcome="").update(
        outcome=Outcome.ERROR,
        finish_reason=PURGED,
        finished_at=timezone.now(),
        driver=None,
        reserved_usd=0,
    )
    blank = {"text": "", "tool_calls": None, "provider_state": None, "detail": ""}
    return Call.objects.filter(pk__in=ids).update(first_error="", traceback="", **blank)
