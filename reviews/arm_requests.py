"""What an arm is sent for a prompt, and which prompts need images or tools."""

from django.db.models import Q

from models_registry.models import Arm
from models_registry.wire.messages import SYSTEM_ROLES, text_of
from models_registry.wire.prompt_needs import IMAGES, TOOLS
from models_registry.wire.types import Request
from replay_sets.models import Prompt
from reviews.models import Answer

# The finish reason of a call that an earlier release closed unsent, because the prompt had images
# or tools and the arm was not marked as taking them.
UNSUPPORTED = "unsupported"

NEEDS = {
    IMAGES: Q(messages__contains=[{"content": [{"type": "image_url"}]}]),
    TOOLS: Q(tools__isnull=False) | Q(messages__contains=[{"role": "tool"}]),
}


def request_for(prompt: Prompt, arm: Arm) -> Request:
    messages = prompt.messages
    if arm.system_prompt:
        turns = [message for message in messages if message["role"] not in SYSTEM_ROLES]
        messages = [{"role": "system", "content": arm.system_prompt}, *turns]
    return Request(messages, prompt.tools, prompt.response_format)


def answer_requests(call_ids: list[int]) -> dict[int, Request]:
    answers = Answer.objects.filter(call__in=call_ids).select_related("prompt", "run__arm")
    return {
        answer.call_id: request_for(answer.prompt, answer.run.arm)
        for answer in answers
        if answer.call_id
    }


def last_question(prompt: Prompt) -> str:
    return next((text_of(turn) for turn in prompt.messages[::-1] if turn["role"] == "user"), "")
