"""What an arm is sent for a prompt, and which prompts it can't be sent."""

from django.db.models import Q
from django.utils import timezone

from models_registry import jobs
from models_registry.models import Arm, Call
from models_registry.wire.messages import SYSTEM_ROLES, text_of
from models_registry.wire.types import Outcome, Request
from reviews.models import Answer, Prompt

UNSUPPORTED = "unsupported"  # the finish reason of a call that was never sent

NEEDS = {
    "vision": Q(messages__contains=[{"content": [{"type": "image_url"}]}]),
    "tools": Q(tools__isnull=False) | Q(messages__contains=[{"role": "tool"}]),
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


def lacking(arm: Arm) -> dict[str, Q]:
    """For each ability that the arm lacks, the prompts that need it."""
    return {ability: needed for ability, needed in NEEDS.items() if not getattr(arm, ability)}


def close_unsendable(arm: Arm, prompt_of: dict[int, int]) -> None:
    """Close those of these new calls whose prompt is purged, or needs what the arm lacks."""
    bars = [(Q(purged=True), "", "the prompt was purged")] + [
        (needed, UNSUPPORTED, f"the prompt needs {ability}, which the arm lacks")
        for ability, needed in lacking(arm).items()
    ]
    prompts = Prompt.objects.filter(pk__in=set(prompt_of.values()))
    for barred, finish_reason, why in bars:
        if ids := set(prompts.filter(barred).values_list("pk", flat=True)):
            calls = [call for call, prompt in prompt_of.items() if prompt in ids]
            Call.objects.filter(pk__in=calls, outcome="").update(
                outcome=Outcome.ERROR,
                finish_reason=finish_reason,
                detail=f"Not sent: {why}.",
                finished_at=timezone.now(),
            )


def last_question(prompt: Prompt) -> str:
    return next((text_of(turn) for turn in prompt.messages[::-1] if turn["role"] == "user"), "")
