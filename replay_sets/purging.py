"""Erasing a prompt that was found to hold private data.

Pairs and orders point at prompts, so the rows stay and their text goes.
"""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Concat
from django.utils import timezone

from accounts import audit
from accounts.models import User
from common.signals import ask
from models_registry.models import Call
from models_registry.wire.types import Outcome
from replay_sets.editing import lock_versions, versions_of
from replay_sets.models import Prompt, ReplaySet
from replay_sets.signals import prompt_purged

PLACEHOLDER = [{"role": "user", "content": "[This prompt was purged.]"}]


def copies_of(prompt: Prompt, *, keep_edited: bool = False) -> QuerySet[Prompt]:
    """The same turns in any set, and the same prompt in each version of this one."""
    versions = versions_of(prompt.replay_set)
    if keep_edited:
        versions = versions.filter(version__lte=prompt.replay_set.version)
    same = Q(size=prompt.size, messages=prompt.messages, replay_set__internal=False)
    return Prompt.objects.filter(same | Q(replay_set__in=versions, key=prompt.key), purged=False)


@transaction.atomic
def purge(replay_set: ReplaySet, key: str, actor: User, *, keep_edited: bool = False) -> int:
    """Returns how many copies were erased. `keep_edited` spares a later version's fixed text."""
    prompt = replay_set.prompts.filter(key=key, purged=False).first()
    if not prompt:
        raise ValidationError({"id": "The set has no such prompt, or it is purged already."})
    copies = copies_of(prompt, keep_edited=keep_edited)
    lock_versions(ReplaySet.objects.filter(pk__in=copies.values("replay_set")))
    ids = list(copies.values_list("pk", flat=True))
    Prompt.objects.filter(pk__in=ids).update(
        purged=True,
        key=Concat(Value("purged-"), "pk", output_field=Prompt._meta.get_field("key")),
        messages=PLACEHOLDER,
        tools=None,
        tool_choice=None,
        response_format=None,
        checks=[],
        reference="",
        meta={},
    )
    answers = sum(ask(prompt_purged, prompt_ids=ids))
    audit.record(actor, "prompt.purged", replay_set, prompts=ids, answers=answers)
    return len(ids)


def erase_calls(calls: QuerySet[Call]) -> int:
    """Blank these calls' replies. One not yet answered is closed, so its reply is never stored."""
    ids = list(calls.values_list("pk", flat=True))
    Call.objects.filter(pk__in=ids, outcome="").update(
        outcome=Outcome.ERROR,
        finish_reason="purged",
        finished_at=timezone.now(),
        driver=None,
        reserved_usd=0,
    )
    blank = {"text": "", "tool_calls": None, "provider_state": None, "detail": ""}
    return Call.objects.filter(pk__in=ids).update(**blank)
