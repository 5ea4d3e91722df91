"""Where servers that speak OpenAI's chat format would refuse what OpenAI takes, or the reverse."""

import re
from hashlib import sha256
from typing import Any
from urllib.parse import urlsplit

from models_registry.wire.types import Message, Target

MISTRAL_MODEL = re.compile("[sx]tral", re.IGNORECASE)  # also Mixtral, Devstral and the rest
MISTRAL_ID = re.compile("[a-zA-Z0-9]{9}")


def is_openai(target: Target) -> bool:
    return f".{urlsplit(target.base_url).hostname}".endswith(".api.openai.com")


def fitted(body: dict[str, Any], target: Target) -> dict[str, Any]:
    host = urlsplit(target.base_url).hostname or ""
    if is_openai(target):
        body["store"] = False
    if host == "api.mistral.ai":
        del body["stream_options"]  # it sends usage unasked
    if host == "api.mistral.ai" or MISTRAL_MODEL.search(target.model):
        body["messages"] = [_for_mistral(turn) for turn in body["messages"]]
    if host == "api.deepseek.com" and "tools" in body:
        body["messages"] = [_for_deepseek(turn) for turn in body["messages"]]
    return body


def _for_mistral(message: Message) -> Message:
    """Its turns have no names, and its chat templates take one form of id, wherever they run."""
    turn = {field: value for field, value in message.items() if field != "name"}
    if "tool_call_id" in turn:
        turn["tool_call_id"] = _mistral_id(turn["tool_call_id"])
    if calls := turn.get("tool_calls"):
        turn["tool_calls"] = [call | {"id": _mistral_id(call["id"])} for call in calls]
    return turn


def _mistral_id(call_id: str) -> str:
    return call_id if MISTRAL_ID.fullmatch(call_id) else sha256(call_id.encode()).hexdigest()[:9]


def _for_deepseek(turn: Message) -> Message:
    """It wants each turn's reasoning back, which a recorded turn does not have."""
    return {"reasoning_content": " "} | turn if turn["role"] == "assistant" else turn
