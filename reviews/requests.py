"""What an arm is sent for a prompt."""

from models_registry import jobs
from models_registry.models import Arm
from models_registry.wire.types import Request
from reviews.models import Answer, Prompt


def request_for(prompt: Prompt, arm: Arm) -> Request:
    messages = prompt.messages
    if arm.system_prompt:
        turns = [message for message in messages if message["role"] not in ("system", "developer")]
        messages = [{"role": "system", "content": arm.system_prompt}, *turns]
    return Request(messages, prompt.tools, prompt.response_format)


@jobs.builds("answer")
def answer_requests(call_ids: list[int]) -> dict[int, Request]:
    answers = Answer.objects.filter(call__in=call_ids).select_related("prompt", "run__arm")
    return {answer.call_id: request_for(answer.prompt, answer.run.arm) for answer in answers}
