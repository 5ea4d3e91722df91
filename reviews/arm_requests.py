"""What an arm is sent for a prompt, and which prompts need images or tools."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from django.db.models import F, Q

from models_registry.models import Provider
from models_registry.wire import prompt_cache
from models_registry.wire.messages import SYSTEM_ROLES, text_of
from models_registry.wire.prompt_needs import IMAGES, TOOLS
from models_registry.wire.types import Origin, Request
from replay_sets.models import Prompt

# The finish reason of a call that an earlier release closed unsent, because the prompt had images
# or tools and the arm was not marked as taking them.
UNSUPPORTED = "unsupported"

# An opening that no two of so many prompts share would seldom be met again while it is cached.
MOST_PROMPTS_COMPARED = 500
MOST_CHARACTERS_COMPARED = 20_000_000

NEEDS = {
    IMAGES: Q(messages__contains=[{"content": [{"type": "image_url"}]}]),
    TOOLS: Q(tools__isnull=False) | Q(messages__contains=[{"role": "tool"}]),
}


def request_for(prompt: Prompt, system_prompt: str) -> Request:
    """An arm's own `system_prompt`, if it has one, replaces the prompt's."""
    messages = prompt.messages
    if system_prompt:
        turns = [message for message in messages if message["role"] not in SYSTEM_ROLES]
        messages = [{"role": "system", "content": system_prompt}, *turns]
    return Request(messages, prompt.tools, prompt.response_format, prompt.tool_choice)


def application_request(prompt: Prompt, system_prompt: str, repeat: int = 0) -> Request:
    origin = Origin(prompt.key, prompt.metadata, repeat)
    return replace(request_for(prompt, system_prompt), origin=origin)


def answer_requests(call_ids: list[int]) -> dict[int, Request]:
    prompts = Prompt.objects.filter(answers__call__in=call_ids).annotate(
        call=F("answers__call"),
        repeat=F("answers__repeat"),
        system_prompt=F("answers__run__arm__system_prompt"),
        kind=F("answers__run__arm__provider__kind"),
    )
    return {
        prompt.call: application_request(prompt, prompt.system_prompt, prompt.repeat)
        if Provider.CAPABILITIES[prompt.kind].is_application
        else _with_shared_prefix(prompt, prompt.system_prompt)
        for prompt in prompts
    }


def _with_shared_prefix(prompt: Prompt, system_prompt: str) -> Request:
    """The request, saying which opening it shares with others of its set, for a vendor's cache."""
    request = request_for(prompt, system_prompt)
    if not prompt_cache.may_share(request):
        return request
    counts = _prefix_counts(prompt.replay_set_id, system_prompt)
    return replace(request, shared_prefix=prompt_cache.shared_prefix(request, counts))


@lru_cache(maxsize=32)  # a set's prompts never change, and only their hashes are kept
def _prefix_counts(replay_set_id: int, system_prompt: str) -> dict[int, int]:
    return prompt_cache.count_prefixes(
        request_for(prompt, system_prompt) for prompt in _compared_prompts(replay_set_id)
    )


def _compared_prompts(replay_set_id: int) -> Iterator[Prompt]:
    """Prompts from all over the set, with one call from each conversation."""
    prompts = Prompt.objects.filter(replay_set=replay_set_id, purged=False).order_by("pk")
    rows = prompts.values_list("pk", "conversation_id", "size")
    calls = list({conversation or -pk: (pk, size) for pk, conversation, size in rows}.values())
    characters = sum(size for _, size in calls)
    step = 1 + max(len(calls) // MOST_PROMPTS_COMPARED, characters // MOST_CHARACTERS_COMPARED)
    return prompts.filter(pk__in=[pk for pk, _ in calls[::step]]).iterator(chunk_size=50)


def last_question(prompt: Prompt) -> str:
    return next((text_of(turn) for turn in prompt.messages[::-1] if turn["role"] == "user"), "")
