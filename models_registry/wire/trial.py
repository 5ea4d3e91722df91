"""Trying what evaluations ask of a model, in a handful of short calls."""

import asyncio
import json
import random
import re
from collections.abc import Awaitable
from dataclasses import dataclass, replace
from typing import Any

from common import outbound
from models_registry.wire import client
from models_registry.wire.application import trial_call
from models_registry.wire.secrets import without_secrets
from models_registry.wire.types import Fault, Message, Outcome, Reply, Request, Target

BUDGET = 2048  # room for some reasoning, and a limit on the bill
SECONDS = 55  # for each call, so that all five end before the command stops waiting
LONGEST_QUOTE = 80
STREAMED_MS = 1  # the least time from the first token to the last, in a reply that is streamed
RED_SQUARE = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAAS0lEQVR42u3PQQkAAAgA"
    "setfWiP4FgYrsKZeS0BAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEDgsqnc8OJg6L"
    "n3AAAAAElFTkSuQmCC"
)
# A reply may name red and yet deny it, guess it, or say that no image came.
NOT_SEEN = re.compile(
    r"(?i)n['’]t\b|\b(?:not|cannot|unable|no (?:image|picture|attachment|way)|sorry|please"
    r"|if|whether|or|guess\w*|maybe|perhaps|might|could)\b"
)
CITY = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}
WEATHER = {
    "type": "function",
    "function": {"name": "get_weather", "description": "A city's weather.", "parameters": CITY},
}


@dataclass(frozen=True)
class Check:
    name: str
    status: str  # ok, failed or skipped
    detail: str


@dataclass(frozen=True)
class Result:
    checks: list[Check]
    input_tokens: int
    output_tokens: int

    @property
    def ok(self) -> bool:
        return all(check.status == "ok" for check in self.checks)


class Failed(Exception):
    """A check failed, for the reason given."""


def run(target: Target) -> Result:
    if target.is_application:  # one call, since it may have side effects
        made = trial_call.run(target)
        return Result([Check("answer", "ok" if made.ok else "failed", made.detail)], 0, 0)

    async def try_all() -> Result:
        async with outbound.connect() as http:
            return await Trial(http, target).run()

    return asyncio.run(try_all())


class Trial:
    """Each check gives a sentence on what it saw, or raises `Failed`."""

    def __init__(self, http: outbound.Client, target: Target) -> None:
        budget, seconds = min(target.max_tokens, BUDGET), min(target.timeout, SECONDS)
        self.http = http
        self.target = replace(target, max_tokens=budget, timeout=seconds, unconfirmed=())
        self.replies: list[Reply] = []

    async def run(self) -> Result:
        """One call at a time, and no more once the first has met a wrong key, name or address."""
        checks = [await self._check("streaming", self.streaming())]
        answered = self.replies[-1].outcome is not Outcome.ERROR
        for each in (self.usage, self.tools, self.images, self.schemas):
            skipped = Check(each.__name__, "skipped", "The first call failed.")
            checks.append(await self._check(each.__name__, each()) if answered else skipped)
        used = [reply.usage for reply in self.replies]
        return Result(
            checks, sum(u.prompt_tokens for u in used), sum(u.output_tokens for u in used)
        )

    async def _check(self, name: str, steps: Awaitable[str]) -> Check:
        before = len(self.replies)
        try:
            status, detail = "ok", await steps
        except Failed as failure:
            status, detail = "failed", str(failure)
        ways = dict.fromkeys(way for reply in self.replies[before:] for way in reply.adaptations)
        how = f" It was sent {', and '.join(ways)}." if ways else ""
        return Check(name, status, detail + how)

    async def _ask(self, *turns: Message, **settings: Any) -> Reply:
        request = Request(list(turns), **settings)
        reply = await client.send(self.http, self.target, request)
        if reply.fault is Fault.BUDGET_TOO_HIGH and reply.budget:
            self.target = replace(self.target, max_tokens=reply.budget)
            reply = await client.send(self.http, self.target, request)
        self.replies.append(reply)
        if reply.outcome is Outcome.BUDGET:
            raise Failed(f"It had not finished after {self.target.max_tokens:,} tokens.")
        if reply.outcome is not Outcome.OK:
            raise Failed(reply.detail or f"The outcome was {reply.outcome}.")
        return reply

    def _said(self, reply: Reply) -> str:
        text = " ".join(without_secrets(reply.text, self.target).split())
        return f"“{text[:LONGEST_QUOTE]}{'…' * (len(text) > LONGEST_QUOTE)}”"

    async def streaming(self) -> str:
        reply = await self._ask(_user("Count from 1 to 20, and say nothing else."))
        first, last = reply.ttft_ms or 0, reply.total_ms or 0
        timing = f"its first token after {first:,.0f} ms, and its last after {last:,.0f} ms"
        if last - first < STREAMED_MS:
            timing = f"its whole answer at once, after {last:,.0f} ms"
        return f"{reply.model_version or 'The model'} sent {timing}."

    async def usage(self) -> str:
        used = self.replies[0].usage
        if used.estimated:
            raise Failed("The provider left token counts out, so costs would be estimates.")
        return (
            f"The provider counted {used.prompt_tokens:,} tokens in and {used.output_tokens:,} out."
        )

    async def tools(self) -> str:
        question = _user("Use get_weather to find the temperature in Oslo, and tell me what it is.")
        reply = await self._ask(question, tools=[WEATHER])
        if not reply.tool_calls:
            raise Failed(f"It took the tool but did not call it. It said {self._said(reply)}.")
        degrees = str(random.randint(11, 39))
        turn: Message = {"role": "assistant", "content": reply.text, "tool_calls": reply.tool_calls}
        turn["provider_state"] = reply.provider_state
        results = (
            {"role": "tool", "tool_call_id": call["id"], "content": f"{degrees} Celsius"}
            for call in reply.tool_calls
        )
        answer = await self._ask(question, turn, *results, tools=[WEATHER])
        used = (
            "used the result" if degrees in answer.text else "took the result, but did not use it"
        )
        return f"It called the tool and {used}."

    async def images(self) -> str:
        question = {"type": "text", "text": "What colour is this image? Answer in one word."}
        reply = await self._ask(
            _user([question, {"type": "image_url", "image_url": {"url": RED_SQUARE}}])
        )
        if not re.search(r"(?i)(?<![a-z])red(?![a-z])", reply.text) or NOT_SEEN.search(reply.text):
            raise Failed(
                f"It may not have seen the image. Of a red square it said {self._said(reply)}."
            )
        return "It named the colour of a red square."

    async def schemas(self) -> str:
        described = {"name": "capital", "strict": True, "schema": CITY}
        wanted = {"type": "json_schema", "json_schema": described}
        reply = await self._ask(_user("What is the capital of Norway?"), response_format=wanted)
        try:
            followed = isinstance(json.loads(reply.text)["city"], str)
        except (ValueError, LookupError, TypeError):
            followed = False
        if not followed:
            raise Failed(f"It took the schema but did not follow it. It said {self._said(reply)}.")
        return "Its answer followed the schema."


def _user(content: object) -> Message:
    return {"role": "user", "content": content}
