"""How each kind of provider is called.

To add a kind, write its module in this package, list its adapter in ADAPTERS, and add it to
`Provider.Kind`.
"""

import asyncio
import logging
from dataclasses import dataclass, replace
from typing import Protocol

from common import outbound
from models_registry.wire import (
    adaptations,
    anthropic,
    catalogue,
    chat,
    dialects,
    gemini,
    ollama,
    responses,
    streaming,
)
from models_registry.wire.application.endpoint import Endpoint
from models_registry.wire.errors import failure
from models_registry.wire.simulated.models import Simulator
from models_registry.wire.types import Fault, Listing, Reply, Request, Target

logger = logging.getLogger(__name__)


class Adapter(Protocol):
    """All that Unseat asks of a kind of provider."""

    async def send(self, http: outbound.Client, target: Target, request: Request) -> Reply:
        """Make one attempt. A failure is a reply too, whose `fault` says what to do next."""

    async def list_models(self, http: outbound.Client, target: Target) -> Listing:
        """Ask which models it has, at no cost."""


@dataclass(frozen=True)
class StreamingServer:
    wire: streaming.Format

    async def send(self, http: outbound.Client, target: Target, request: Request) -> Reply:
        reply = await streaming.send(self.wire, http, target, request)
        return await ollama.checked(http, target, request, reply)

    async def list_models(self, http: outbound.Client, target: Target) -> Listing:
        return await catalogue.fetch(self.wire, http, target)


FORMATS: dict[str, streaming.Format] = {
    "openai": chat,
    "openai-responses": responses,
    "anthropic": anthropic,
    "gemini": gemini,
}
ADAPTERS: dict[str, Adapter] = {
    **{kind: StreamingServer(wire) for kind, wire in FORMATS.items()},
    "http": Endpoint(),
    "simulated": Simulator(),
}


async def send(http: outbound.Client, target: Target, request: Request) -> Reply:
    """Raises nothing but cancellation: every failure is a reply that says what to do next."""
    own_kind = target.kind

    async def attempt(target: Target, request: Request) -> Reply:
        reply = await ADAPTERS[target.kind].send(http, target, request)
        # A gateway may name one model differently in each API, which would pass for a new version.
        comparable = target.kind == own_kind or dialects.is_openai(target)
        return reply if comparable else replace(reply, model_version="")

    try:
        if target.is_application:  # it may have side effects, so no other form is tried on it
            return await attempt(target, request)
        return await adaptations.send(attempt, target, request)
    except Exception:  # one call must not take down the loop that streams all the others
        logger.exception("A call to %s failed unexpectedly", target.model)
        return failure(Fault.TRANSIENT, "The call failed; the worker's log says why.", target)


def list_models(target: Target) -> Listing:
    async def ask() -> Listing:
        async with outbound.connect() as http:
            return await ADAPTERS[target.kind].list_models(http, target)

    return asyncio.run(ask())
