"""Sending a call again in another form, where the provider's refusal says which form it takes.

A refusal is not billed or timed. Each worker remembers what worked, and so meets it only once.
"""

import re
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, replace

from models_registry.wire import dialects, messages, schemas, tool_choice
from models_registry.wire.types import Fault, Outcome, Reply, Request, Target

Call = tuple[Target, Request]
REFUSED = re.compile(r"HTTP 4(00|04|22)")


def _is_refusal(reply: Reply) -> bool:
    return reply.fault is not Fault.BUDGET_TOO_HIGH and bool(REFUSED.search(reply.detail))


def _is_unbilled_error(reply: Reply) -> bool:
    explained = reply.fault in (Fault.RATE_LIMITED, Fault.UNREACHABLE, Fault.BUDGET_TOO_HIGH)
    return reply.outcome is Outcome.ERROR and not (explained or reply.usage.output_tokens)


@dataclass(frozen=True)
class Adaptation:
    description: str  # ends the sentence "It was sent …"
    refusal: str  # a pattern for the provider's words
    applies: Callable[[Target, Request], bool]
    change: Callable[[Target, Request], Call]
    # What it is about the request that was refused. The lesson holds for requests alike in that.
    subject: Callable[[Request], Hashable] = lambda _: None
    documented: Callable[[Target, Request], bool] = lambda *_: False  # so no refusal is needed
    may_be_refusal: Callable[[Reply], bool] = _is_refusal

    def lesson(self, target: Target, request: Request) -> Hashable:
        return (
            self.description,
            target.base_url,
            target.model,
            target.reasoning,
            self.subject(request),
        )


ADAPTATIONS = (
    Adaptation(
        "through the Responses API",
        refusal=r"v1/responses|responses api",
        applies=lambda target, _: target.kind == "openai",
        change=lambda target, request: (replace(target, kind="openai-responses"), request),
        subject=lambda request: bool(request.tools),
        documented=lambda target, request: bool(request.tools) and dialects.is_openai(target),
    ),
    Adaptation(
        "with its budget as max_completion_tokens",
        refusal=r"use 'max_completion_tokens'",
        applies=lambda target, _: target.budget_field != "max_completion_tokens",
        change=lambda target, request: (
            replace(target, budget_field="max_completion_tokens"),
            request,
        ),
    ),
    Adaptation(
        "with thinking turned off as between_tools",
        refusal=r"between_tools",
        applies=lambda target, _: target.kind == "anthropic" and target.reasoning == "none",
        change=lambda target, request: (replace(target, reasoning="between_tools"), request),
        documented=lambda target, _: "claude-sonnet-5-5" in target.model,
    ),
    Adaptation(
        "with its forced tool call asked for in words",
        refusal=r"tool_choice",  # from Claude 5.5, and from other models while they reason
        applies=lambda _, request: tool_choice.forces_a_call(request),
        change=lambda target, request: (target, tool_choice.asked_in_words(request)),
    ),
    Adaptation(
        "without marks for the prompt cache",
        refusal=r"cache_control|prompt_cache_",
        applies=lambda target, _: target.takes_cache_marks,
        change=lambda target, request: (replace(target, takes_cache_marks=False), request),
    ),
    Adaptation(
        "without structured output",
        # Nothing is lost by trying, so a server need not say that the schema is what it dislikes.
        refusal=r"HTTP (400|422|500|501)|response.?format|schema|structured|grammar|parameters",
        applies=lambda _, request: request.format_is_optional and messages.wants_json(request),
        change=lambda target, request: (target, replace(request, response_format=None)),
        may_be_refusal=_is_unbilled_error,
    ),
    Adaptation(
        "with its JSON format asked for in words",
        refusal=r"response.?format|json_?schema|(output_config|text)\.format|response mime type"
        r"|schemas? (is too|contains? too)|compiled grammar",
        applies=lambda _, request: messages.wants_json(request),
        change=lambda target, request: (target, schemas.loosened(request)),
        subject=lambda request: hash(str(request.response_format)),
    ),
)

_learned: set[Hashable] = set()


async def send(
    attempt: Callable[[Target, Request], Awaitable[Reply]], target: Target, request: Request
) -> Reply:
    """No adaptation applies to its own result for ever, so this ends."""
    possible = [each for each in ADAPTATIONS if each.applies(target, request)]
    for each in possible:
        if each.documented(target, request) or each.lesson(target, request) in _learned:
            return _noting(each, await send(attempt, *each.change(target, request)))
    reply = await attempt(target, request)
    for each in possible:
        if each.may_be_refusal(reply) and re.search(each.refusal, reply.detail, re.IGNORECASE):
            again = await send(attempt, *each.change(target, request))
            if not each.may_be_refusal(again):
                _learned.add(each.lesson(target, request))
                return _noting(each, again)
            detail = f"{again.detail} It was sent {each.description}, after: {reply.detail}"
            return replace(again, detail=detail)
    return reply


def _noting(adaptation: Adaptation, reply: Reply) -> Reply:
    return replace(reply, adaptations=(adaptation.description, *reply.adaptations))
