"""Noticing that Ollama cut a prompt to fit its context, which it does without a word.

A prompt is taken for cut if its token count sits at the context's size, or at half of it. From a
conversation Ollama drops whole turns, which shows only once it is twice the context.
"""

from contextlib import suppress
from dataclasses import replace

from common import outbound
from models_registry.wire import streaming
from models_registry.wire.messages import estimate_input
from models_registry.wire.sse import parse
from models_registry.wire.types import Outcome, Reply, Request, Target
from models_registry.wire.usage import count

FINGERPRINT = "fp_ollama"
LIMITS = outbound.Limits(seconds=5, most_bytes=2**20)
USUAL_CONTEXTS = [2**power for power in range(11, 21)]
SLACK = 8  # tokens by which the count of a cut prompt may miss the size that it was cut to
CLEARLY_LONGER = 1.25  # than the count, given that a prompt's length is only estimated
SHORTEST_CUT = 120  # tokens. No context is so small as to leave fewer, so the server is not asked


async def checked(http: outbound.Client, target: Target, request: Request, reply: Reply) -> Reply:
    """The reply, or an overflow if it answers only a part of the prompt."""
    taken = reply.usage.prompt_tokens
    is_ollama = target.is_ollama or reply.fingerprint == FINGERPRINT
    if not is_ollama or reply.fault or reply.usage.estimated or taken < SHORTEST_CUT:
        return reply
    context = await _loaded_context(http, target)
    if not _was_cut(request, taken, context, target.context_window):
        return reply
    size = f" of {context:,} tokens" if context else ""
    detail = (
        f"Ollama cut the prompt to {taken:,} tokens, to fit its context{size}."
        " Start it with a larger OLLAMA_CONTEXT_LENGTH."
    )
    cut = Outcome.CONTEXT_OVERFLOW
    return replace(reply, outcome=cut, text="", tool_calls=[], ttft_ms=None, detail=detail)


def _was_cut(request: Request, taken: int, context: int, arms_context: int | None) -> bool:
    """Older releases cut a prompt to the whole context, and newer ones to half of it."""

    def sits_at(size: float) -> bool:
        return abs(taken - size) <= SLACK

    sent = estimate_input(request)
    if sits_at(context or arms_context or 0):
        return True
    if sent < CLEARLY_LONGER * taken:
        return False
    if context:
        # From a conversation it drops whole turns, so the count need not sit at any size.
        return sits_at(context / 2) or (len(request.messages) > 2 and sent > 2 * context)
    return any(map(sits_at, [*USUAL_CONTEXTS, 1024, (arms_context or 0) / 2]))


async def _loaded_context(http: outbound.Client, target: Target) -> int:
    """The context with which the model is running, or 0 if the server does not say."""
    url = f"{target.base_url.removesuffix('/v1')}/api/ps"
    headers = {"authorization": f"Bearer {target.api_key}"} if target.api_key else {}
    names = (target.model.lower(), f"{target.model.lower()}:latest")
    with suppress(*outbound.FAILURES, *streaming.MALFORMED):
        async with outbound.request(
            http, "GET", url, LIMITS, headers=headers | dict(target.headers)
        ) as response:
            for model in parse(await response.aread())["models"]:
                if model["name"].lower() in names:
                    return count(model, "context_length")
    return 0
