"""How each kind of provider is called. To add a kind, list its adapter in ADAPTERS."""

import asyncio
import logging
from dataclasses import dataclass, field
from typing import Protocol

import httpx

from common import outbound
from models_registry.wire import (
    anthropic,
    catalogue,
    chat,
    gemini,
    responses,
    streaming,
    tool_choice,
)
from models_registry.wire.errors import failure
from models_registry.wire.simulated.models import Simulator
from models_registry.wire.types import Fault, Listing, Reply, Request, Target

logger = logging.getLogger(__name__)


class Adapter(Protocol):
    """All that Unseat asks of a kind of provider."""

    async def send(self, http: httpx.AsyncClient, target: Target, request: Request) -> Reply:
        """Make one attempt. A failure is a reply too, whose `fault` says what to do next."""

    async def list_models(self, http: httpx.AsyncClient, target: Target) -> Listing:
        """Ask which models it has, at no cost."""


@dataclass(frozen=True)
class StreamingServer:
    wire: streaming.Format
    # Each model, with its address and reasoning effort, that has refused a forced tool call.
    unforceable: set[tuple[str, str, str]] = field(default_factory=set)

    async def send(self, http: httpx.AsyncClient, target: Target, request: Request) -> Reply:
        if not tool_choice.forces_a_call(request):
            return await streaming.send(self.wire, http, target, request)
        model = (target.base_url, target.model, target.reasoning)
        if model not in self.unforceable:
            reply = await streaming.send(self.wire, http, target, request)
            if not tool_choice.refuses_forced_calls(reply):
                return reply
            self.unforceable.add(model)
        return await streaming.send(self.wire, http, target, tool_choice.asked_in_words(request))

    async def list_models(self, http: httpx.AsyncClient, target: Target) -> Listing:
        return await catalogue.fetch(self.wire, http, target)


FORMATS: dict[str, streaming.Format] = {
    "openai": chat,
    "openai-responses": responses,
    "anthropic": anthropic,
    "gemini": gemini,
}
ADAPTERS: dict[str, Adapter] = {
    **{kind: StreamingServer(wire) for kind, wire in FORMATS.items()},
    "simulated": Simulator(),
}


async def send(http: httpx.AsyncClient, target: Target, request: Request) -> Reply:
    """Raises nothing but cancellation: every failure is a reply that says what to do next."""
    try:
        return await ADAPTERS[target.kind].send(http, target, request)
    except Exception:  # one call must not take down the loop that streams all the others
        logger.exception("A call to %s failed unexpectedly", target.model)
        return failure(Fault.TRANSIENT, "The call failed; the worker's log says why.", target)


def list_models(target: Target) -> Listing:
    async def ask() -> Listing:
        async with outbound.connect() as http:
            return await ADAPTERS[target.kind].list_models(http, target)

    return asyncio.run(ask())
