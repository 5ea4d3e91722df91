"""Reading chat messages, the shape in which Unseat keeps every conversation."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, takewhile
from typing import Any

import orjson

from models_registry.wire.text import estimate_tokens
from models_registry.wire.types import Message, Request

SYSTEM_ROLES = ("system", "developer")
TOKENS_PER_MESSAGE = 4
TOKENS_PER_IMAGE = 1000


def parts(message: Message) -> list[dict[str, Any]]:
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(message: Message) -> str:
    return "\n".join(part["text"] for part in parts(message) if part["type"] == "text")


def images_of(message: Message) -> list[dict[str, Any]]:
    return [part for part in parts(message) if part["type"] != "text"]


def state_of(message: Message) -> Any:
    """What the provider asked to have sent back with this turn of its own, if anything."""
    return json.loads(message.get("provider_state") or "null")


def estimate_input(request: Request) -> int:
    images = sum(len(images_of(turn)) for turn in request.messages)
    words = sum(TOKENS_PER_MESSAGE + estimate_tokens(text_of(turn)) for turn in request.messages)
    tools = estimate_tokens(orjson.dumps(request.tools).decode()) if request.tools else 0
    return words + tools + images * TOKENS_PER_IMAGE


def system_text(request: Request) -> str:
    return "\n\n".join(text_of(turn) for turn in request.messages if turn["role"] in SYSTEM_ROLES)


def with_instruction(request: Request, words: str) -> Request:
    """With these words at the end of the opening system prompt."""
    turns = request.messages
    opening = list(takewhile(lambda turn: turn["role"] in SYSTEM_ROLES, turns))
    if not opening:
        return replace(request, messages=[{"role": "system", "content": words}, *turns])
    *before, last = opening
    if isinstance(last.get("content"), str):
        last = last | {"content": f"{last['content']}\n\n{words}"}
    else:
        last = last | {"content": [*parts(last), {"type": "text", "text": words}]}
    return replace(request, messages=[*before, last, *turns[len(opening) :]])


def dialogue(request: Request) -> list[Message]:
    return [turn for turn in request.messages if turn["role"] not in SYSTEM_ROLES]


def alternating(
    turns: list[Message], convert: Callable[[Message], list[dict[str, Any]]]
) -> list[tuple[bool, list[dict[str, Any]]]]:
    """Each run of turns by one side, converted and joined, and whether it is the model's."""
    converted = ((turn["role"] == "assistant", convert(turn)) for turn in turns)
    runs = groupby((pair for pair in converted if pair[1]), key=lambda pair: pair[0])
    return [(own, [part for _, each in run for part in each]) for own, run in runs]


def image_url(part: dict[str, Any]) -> str:
    if part["type"] != "image_url":
        raise ValueError(f"it has a part of the type “{part['type']}”")
    return part["image_url"]["url"]


def inline_data(url: str) -> tuple[str, str] | None:
    """The media type and base64 of a data URL."""
    if not url.startswith("data:"):
        return None
    heading, _, data = url.removeprefix("data:").partition(",")
    return heading.partition(";")[0], data


def arguments_of(call: dict[str, Any]) -> dict[str, Any]:
    """As an object, for formats that cannot carry the broken JSON that a model may have written."""
    written = call["function"]["arguments"]
    with suppress(orjson.JSONDecodeError):
        if isinstance(arguments := orjson.loads(written or "{}"), dict):
            return arguments
    return {"arguments": written}


def functions(request: Request) -> list[dict[str, Any]]:
    """Each tool's name, description and parameters, the last always given."""
    nothing = {"type": "object", "properties": {}}
    offered = (tool["function"] for tool in request.tools or ())
    return [each | {"parameters": each.get("parameters") or nothing} for each in offered]


def wants_json(request: Request) -> bool:
    return (request.response_format or {}).get("type") in ("json_object", "json_schema")


def response_schema(request: Request) -> dict[str, Any] | None:
    """With the description that OpenAI's formats keep beside it."""
    wanted = (request.response_format or {}).get("json_schema", {})
    if not (schema := wanted.get("schema")):
        return None
    said = "\n\n".join(filter(None, [wanted.get("description"), schema.get("description")]))
    return schema | present(description=said or None)


def present(**fields: Any) -> dict[str, Any]:
    """The fields that are set: a null is not always taken for an absent field."""
    return {name: value for name, value in fields.items() if value is not None}
