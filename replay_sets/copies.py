"""Finding where else a prompt's text is stored.

A copy has all the prompt's user turns, or only the first of them, as an earlier call does.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from models_registry.wire.messages import SYSTEM_ROLES, text_of
from models_registry.wire.types import Message
from replay_sets.metadata import Metadata, without_stamps
from replay_sets.models import Prompt, ReplaySet

# If more prompts than this say the same under other system prompts or with other metadata, the
# words may be a greeting or a stock request that many customers make, and only an admin can tell.
FEW = 3
SEARCHED_LENGTH = 200  # of a first turn, to narrow the search

Key = TypeVar("Key")
Form = tuple[list[Message], Metadata]  # of a prompt, in one version of its set


@dataclass
class Copies(Generic[Key]):
    certain: set[Key] = field(default_factory=set)
    under_other_system_prompts: set[Key] = field(default_factory=set)

    def chosen(self, other_system_prompts: bool) -> set[Key]:
        return self.certain | (self.under_other_system_prompts if other_system_prompts else set())


class Original:
    """A prompt in each of these versions of its set."""

    def __init__(self, prompt: Prompt, versions: QuerySet[ReplaySet]) -> None:
        self.prompt = prompt
        self.in_versions = Prompt.objects.filter(replay_set__in=versions, purged=False)
        itself = self.in_versions.filter(key=prompt.key).order_by()
        self.forms: list[Form] = list(itself.values_list("messages", "metadata").distinct())

    def stored_copies(self) -> Copies[int]:
        """By id, in any of the team's ready sets. They include the prompt itself."""
        own = Q(key=self.prompt.key)
        if self.prompt.conversation_id:
            own |= Q(conversation_id=self.prompt.conversation_id)
        stored = Prompt.objects.filter(replay_set__internal=False, purged=False)
        candidates = stored.alias(text=Cast("messages", TextField())).filter(
            Q(*(_may_hold(messages) for messages, _ in self.forms), _connector=Q.OR)
        )
        prompts = candidates.values_list("pk", "messages", "metadata").iterator(200)
        found = among(self.forms, prompts)
        found.certain |= set(self.in_versions.filter(own).values_list("pk", flat=True))
        found.under_other_system_prompts -= found.certain
        return found


def among(forms: list[Form], prompts: Iterable[tuple[Key, list[Message], Metadata]]) -> Copies[Key]:
    """Those of these prompts that are copies of a prompt in any of these forms."""
    found = Copies[Key]()
    for key, messages, metadata in prompts:
        alike = [form for form in forms if _says_the_same(form[0], messages)]
        system = _texts(messages, SYSTEM_ROLES)
        if any(
            _texts(our_turns, SYSTEM_ROLES) == system and _agree(our_metadata, metadata)
            for our_turns, our_metadata in alike
        ):
            found.certain.add(key)
        elif alike:
            found.under_other_system_prompts.add(key)
    return found


def _says_the_same(ours: list[Message], theirs: list[Message]) -> bool:
    """Whether `theirs` has all our user turns, or is an earlier call of our conversation."""
    we_said, they_said = _texts(ours, ["user"]), _texts(theirs, ["user"])
    if not (we_said and they_said):
        return ours == theirs
    has_all = set(we_said) <= {text_of(turn).strip() for turn in theirs}
    return has_all or they_said == we_said[: len(they_said)]


def _agree(ours: Metadata, theirs: Metadata) -> bool:
    """Whether no column sets them apart. Another import of the file may have kept fewer."""
    return all(theirs.get(name, value) == value for name, value in without_stamps(ours).items())


def _may_hold(messages: list[Message]) -> Q:
    """A filter that all copies pass, on prompts that have their messages as `text`."""
    if not (said := _texts(messages, ["user"])):
        return Q(messages=messages)
    first_line = said[0].splitlines()[0][:SEARCHED_LENGTH]
    return Q(text__contains=json.dumps(first_line, ensure_ascii=False)[1:-1])


def _texts(messages: list[Message], roles: Iterable[str]) -> list[str]:
    texts = (text_of(turn).strip() for turn in messages if turn["role"] in roles)
    return [text for text in texts if text]
