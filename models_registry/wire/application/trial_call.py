"""One call to an endpoint, shown whole, so that an admin can see why it is read as it is."""

import asyncio
import json
from dataclasses import dataclass, replace
from typing import Any

import httpx

from common import outbound
from models_registry.wire.application import endpoint
from models_registry.wire.application.inputs import body_for
from models_registry.wire.secrets import without_secrets
from models_registry.wire.text import storable
from models_registry.wire.types import Origin, Outcome, Reply, Request, Target

USUAL_PROMPT = "Hello. What can you help me with?"
SECONDS = 55  # so that it ends before the page or the command stops waiting
LONGEST_SHOWN = 20_000


@dataclass(frozen=True)
class SentRequest:
    url: str
    header_names: list[str]
    body: Any

    @property
    def indented_body(self) -> str:
        return json.dumps(self.body, ensure_ascii=False, indent=2)


@dataclass(frozen=True)
class ReceivedReply:
    status: int
    content_type: str
    body: str


@dataclass(frozen=True)
class ReadAnswer:
    text: str
    sources: list[dict[str, str]]
    steps: list[dict[str, str]]
    cost_usd: float | None
    version: str


@dataclass(frozen=True)
class TrialCall:
    ok: bool
    detail: str
    request: SentRequest
    reply: ReceivedReply | None
    read: ReadAnswer | None


def run(target: Target, prompt: str = "", metadata: dict[str, Any] | None = None) -> TrialCall:
    """It is never retried. Any key or header that the reply repeats is masked."""
    target = replace(target, timeout=min(target.timeout, SECONDS))
    turn = {"role": "user", "content": prompt or USUAL_PROMPT}
    request = Request([turn], origin=Origin("test", metadata or {}))

    async def call() -> endpoint.Exchange:
        async with outbound.connect() as http:
            return await endpoint.exchange(http, target, request)

    made = asyncio.run(call())
    headers = list(endpoint.headers_for(target))
    return TrialCall(
        ok=made.reply.outcome is Outcome.OK,
        detail=_summary(made.reply),
        request=SentRequest(target.base_url, headers, body_for(target, request)),
        reply=_received(made.response, target) if made.response else None,
        read=None if made.reply.outcome is Outcome.ERROR else _read(made.reply, target),
    )


def _summary(reply: Reply) -> str:
    if reply.outcome is not Outcome.OK:
        return reply.detail or "Its answer was empty."
    said = [f"It answered in {reply.total_ms:,.0f} ms."]
    if not reply.usage.calls_with_cost:
        said.append("It states no cost, so give it a price for each call.")
    if not reply.model_version:
        said.append("It states no version, so its answers will never be reused.")
    return " ".join(said)


def _shown(text: str, target: Target) -> str:
    text = without_secrets(storable(text), target)
    return text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}…"


def _received(response: httpx.Response, target: Target) -> ReceivedReply:
    content_type = response.headers.get("content-type", "")
    return ReceivedReply(
        response.status_code, _shown(content_type, target), _shown(response.text, target)
    )


def _read(reply: Reply, target: Target) -> ReadAnswer:
    def shown(rows: list[dict[str, str]]) -> list[dict[str, str]]:
        return [{name: _shown(text, target) for name, text in row.items()} for row in rows]

    return ReadAnswer(
        text=_shown(reply.text, target),
        sources=shown(reply.sources),
        steps=shown(reply.steps),
        cost_usd=reply.usage.cost_usd if reply.usage.calls_with_cost else None,
        version=_shown(reply.model_version, target),
    )
