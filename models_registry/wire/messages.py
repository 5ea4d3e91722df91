"""Reading chat messages, the shape in which Unseat keeps every conversation."""

import json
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


def state_of(message: Message) -> Any:
    """What the provider asked to have sent back with this turn of its own, if anything."""
    return json.loads(message.get("provider_state") or "null")


def estimate_input(request: Request) -> int:
    images = sum(part["type"] != "text" for turn in request.messages for part in parts(turn))
    words = sum(TOKENS_PER_MESSAGE + estimate_tokens(text_of(turn)) for turn in request.messages)
    tools = estimate_tokens(orjson.dumps(request.tools).decode()) if request.tools else 0
    return words + tools + images * TOKENS_PER_IMAGE
