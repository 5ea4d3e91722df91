"""What an arm is sent for a prompt, and which prompts need images or tools."""

from django.db.models import F, Q

from models_registry.wire.messages import SYSTEM_ROLES, text_of
from models_registry.wire.prompt_needs import IMAGES, TOOLS
from models_registry.wire.types import Request
from replay_sets.models import Prompt

# The finish reason of a call that an earlier release closed unsent, because the prompt had images
# or tools and the arm was not marked as taking them.
UNSUPPORTED = "unsupported"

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


def answer_requests(call_ids: list[int]) -> dict[int, Request]:
    prompts = Prompt.objects.filter(answers__call__in=call_ids).annotate(
        call=F("answers__call"), system_prompt=F("answers__run__arm__system_prompt")
    )
    return {prompt.call: request_for(prompt, prompt.system_prompt) for prompt in prompts}


def last_question(prompt: Prompt) -> str:
    return next((text_of(turn) for turn in prompt.messages[::-1] if turn["role"] == "user"), "")
