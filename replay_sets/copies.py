"""Finding where else a prompt's text is stored."""

import json
from collections.abc import Iterable

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from models_registry.wire.messages import SYSTEM_ROLES, text_of
from models_registry.wire.types import Message
from replay_sets.editing import versions_of
from replay_sets.models import Prompt

# Shorter than this, the user's words are a greeting or the like, which strangers also send.
TELLING_LENGTH = 12
SEARCHED_LENGTH = 200  # of a first turn, to narrow the search


class Original:
    """A prompt's turns, and how to know them again in another prompt."""

    def __init__(self, messages: list[Message]) -> None:
        self.messages = messages
        self.said = _texts(messages, ["user"])

    def is_copied_in(self, messages: list[Message]) -> bool:
        """Under any system prompt: the same conversation, or an earlier or later call of it."""
        if messages == self.messages:
            return True
        theirs = _texts(messages, ["user"])
        if theirs and theirs == self.said[: len(theirs)]:
            shared = theirs
        elif set(self.said) <= {text_of(turn).strip() for turn in messages}:
            shared = self.said
        else:
            return False
        same_system = _texts(messages, SYSTEM_ROLES) == _texts(self.messages, SYSTEM_ROLES)
        return bool(shared) and (sum(map(len, shared)) >= TELLING_LENGTH or same_system)

    def candidates(self) -> Q:
        """A filter that all copies pass, on prompts that have their messages as `text`."""
        if not self.said:
            return Q(messages=self.messages)
        first_line = self.said[0].splitlines()[0][:SEARCHED_LENGTH]
        return Q(text__contains=json.dumps(first_line, ensure_ascii=False)[1:-1])


def _texts(messages: list[Message], roles: Iterable[str]) -> list[str]:
    texts = (text_of(turn).strip() for turn in messages if turn["role"] in roles)
    return [text for text in texts if text]


def in_versions(prompt: Prompt, *, keep_edited: bool = False) -> QuerySet[Prompt]:
    """The prompt in each version of its set. `keep_edited` leaves out the later versions."""
    versions = versions_of(prompt.replay_set, later=not keep_edited)
    return Prompt.objects.filter(replay_set__in=versions, key=prompt.key, purged=False)


def originals_of(prompts: QuerySet[Prompt]) -> list[Original]:
    different = prompts.order_by().values_list("messages", flat=True).distinct()
    return [Original(messages) for messages in different]


def copies_of(prompts: QuerySet[Prompt]) -> QuerySet[Prompt]:
    """These prompts, and their copies in any of the team's ready sets."""
    ids = set(prompts.values_list("pk", flat=True))
    stored = Prompt.objects.filter(replay_set__internal=False, purged=False)
    stored = stored.alias(text=Cast("messages", TextField()))
    for original in originals_of(prompts):
        rows = stored.filter(original.candidates()).values_list("pk", "messages")
        ids |= {pk for pk, messages in rows.iterator(200) if original.is_copied_in(messages)}
    return Prompt.objects.filter(pk__in=ids)
