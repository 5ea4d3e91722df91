"""What an arm is sent for a prompt, and which prompts need images or tools."""

from django.db.models import Q
from django.utils import timezone

from models_registry import jobs
from models_registry.models import Arm, Call
from models_registry.wire.abilities import IMAGES, TOOLS
from models_registry.wire.messages import SYSTEM_ROLES, text_of
from models_registry.wire.types import Outcome, Request
from replay_sets.models import Prompt
from reviews.models import Answer

# The finish reason of a call that an earlier version closed unsent, for an unticked box.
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


@jobs.builds("answer")
def answer_requests(call_ids: list[int]) -> dict[int, Request]:
    answers = Answer.objects.filter(call__in=call_ids).select_related("prompt", "run__arm")
    return {answer.call_id: request_for(answer.prompt, answer.run.arm) for answer in answers}


def close_purged(prompt_of: dict[int, int]) -> None:
    """Close those of these new calls whose prompt is purged."""
    prompts = Prompt.objects.filter(pk__in=set(prompt_of.values()), purged=True)
    if purged := set(prompts.values_list("pk", flat=True)):
        calls = [call for call, prompt in prompt_of.items() if prompt in purged]
        Call.objects.filter(pk__in=calls, outcome="").update(
            outcome=Outcome.ERROR,
            detail="Not sent: the prompt was purged.",
            finished_at=timezone.now(),
        )


def last_question(prompt: Prompt) -> str:
    return next((text_of(turn) for turn in prompt.messages[::-1] if turn["role"] == "user"), "")
