"""Anthropic's Messages API."""

import re
from typing import Any

from models_registry.wire import messages
from models_registry.wire.messages import present
from models_registry.wire.tool_choice import named_tool
from models_registry.wire.transcript import StreamError, ToolCall, Transcript
from models_registry.wire.types import Message, Request, Target

VERSION = "2026-10-21"
LAST_VERSION_WITH_TEMPERATURE = "2023-06-01"
JSON_ONLY = "Reply with one JSON object and nothing else."

# The part of JSON Schema that structured outputs enforce. Anything else is refused.
ENFORCED = {"type", "enum", "const", "required", "$ref", "title", "description"}
ENFORCED_VALUES: dict[str, tuple[Any, ...]] = {
    "minItems": (0, 1),
    "format": (
        "date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid",
    ),
}  # fmt: skip


def headers(target: Target) -> dict[str, str]:
    version = VERSION if target.temperature is None else LAST_VERSION_WITH_TEMPERATURE
    return {"anthropic-version": version} | present(**{"x-api-key": target.api_key or None})


def url(target: Target) -> str:
    return f"{target.base_url}/messages"


def models_url(target: Target) -> str:
    return f"{target.base_url}/models?limit=1000"


def body(target: Target, request: Request) -> dict[str, Any]:
    system, schema = messages.system_text(request), messages.response_schema(request)
    if messages.wants_json(request) and not schema:
        system = f"{system}\n\n{JSON_ONLY}".lstrip()
    effort = {"": None, "none": None, "minimal": "low"}.get(target.reasoning, target.reasoning)
    output = present(
        effort=effort,
        format={"type": "json_schema", "schema": _enforceable(schema)} if schema else None,
    )
    tools = [
        present(name=t["name"], description=t.get("description"), input_schema=t["parameters"])
        for t in messages.functions(request)
    ]
    return present(
        model=target.model,
        system=system or None,
        messages=[
            {"role": "assistant" if is_models else "user", "content": blocks}
            for is_models, blocks in messages.alternating(messages.dialogue(request), _blocks)
        ],
        stream=True,
        max_tokens=target.max_tokens,
        temperature=target.temperature,
        thinking={"type": "adaptive" if effort else "disabled"} if target.reasoning else None,
        output_config=output or None,
        tools=tools or None,
        tool_choice=_tool_choice(request) if request.tool_choice else None,
    )


def _enforceable(schema: dict[str, Any]) -> dict[str, Any]:
    """With objects closed, and each constraint that cannot be enforced told in words instead."""
    kept: dict[str, Any] = {}
    in_words = []
    for key, value in schema.items():
        if key in ("properties", "$defs", "definitions"):
            kept[key] = {name: _enforceable(inner) for name, inner in value.items()}
        elif key in ("anyOf", "oneOf", "allOf"):
            kept[key.replace("one", "any")] = [_enforceable(inner) for inner in value]
        elif key == "items":
            kept[key] = _enforceable(value)
        elif key in ENFORCED or value in ENFORCED_VALUES.get(key, ()):
            kept[key] = value
        elif key not in ("additionalProperties", "$schema"):
            in_words.append(f"{key}: {value}")
    if "object" in kept.get("type", ""):
        kept = {"properties": {}, **kept, "additionalProperties": False}
    if in_words:
        kept["description"] = f"{kept.get('description', '')}\n\n{{{', '.join(in_words)}}}".lstrip()
    return kept


def _tool_choice(request: Request) -> dict[str, Any]:
    if name := named_tool(request):
        return {"type": "tool", "name": name}
    return {"type": "none" if request.tool_choice == "none" else "any"}


def _blocks(turn: Message) -> list[dict[str, Any]]:
    content = [_block(p) for p in messages.parts(turn) if p["type"] != "text" or p["text"].strip()]
    if turn["role"] == "tool":
        result = content if messages.images_of(turn) else messages.text_of(turn)
        return [
            {"type": "tool_result", "tool_use_id": _id(turn["tool_call_id"]), "content": result}
        ]
    calls = [
        {
            "type": "tool_use",
            "id": _id(call["id"]),
            "name": call["function"]["name"],
            "input": messages.arguments_of(call),
        }
        for call in turn.get("tool_calls") or ()
    ]
    return [*(messages.state_of(turn) or ()), *content, *calls]


def _id(call_id: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", call_id)


def _block(part: dict[str, Any]) -> dict[str, Any]:
    if part["type"] == "text":
        return {"type": "text", "text": part["text"]}
    address = messages.image_url(part)
    if inline := messages.inline_data(address):
        source = {"type": "base64", "media_type": inline[0], "data": inline[1]}
    else:
        source = {"type": "url", "url": address}
    return {"type": "image", "source": source}


class Reader(Transcript):
    INPUT_EXCLUDES_CACHE = True

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.thinking: dict[int, tuple[dict[str, Any], list[str]]] = {}

    def read_event(self, event: Any, at: float) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._extend(event.get("index"), event["delta"], at)
            case "content_block_start":
                self._open(event.get("index"), event["content_block"], at)
            case "message_start":
                self.model_version = event["message"].get("model") or ""
                self.add_counts(event["message"].get("usage"))
            case "message_delta":
                self.finish_reason = event["delta"].get("stop_reason") or self.finish_reason
                self.add_counts(event.get("usage"))
            case "message_stop":
                self.closed = True
            case _ if event.get("error"):
                raise StreamError(event)

    def _open(self, index: int, block: dict[str, Any], at: float) -> None:
        match block["type"]:
            case "text":
                self.add_text(block.get("text"), at)
            case "tool_use":
                self.tool_calls[index] = ToolCall(at, block["id"], block["name"])
            case "thinking" | "redacted_thinking":
                self.thinking[index] = (block, [])

    def _extend(self, index: int, delta: dict[str, Any], at: float) -> None:
        match delta["type"]:
            case "text_delta":
                self.add_text(delta["text"], at)
            case "input_json_delta" if index in self.tool_calls:
                self.tool_calls[index].arguments.append(delta["partial_json"])
            case "thinking_delta":
                self.reasoning.append(delta["thinking"])
                if index in self.thinking:
                    self.thinking[index][1].append(delta["thinking"])
            case "signature_delta" if index in self.thinking:
                self.thinking[index][0]["signature"] = delta["signature"]

    def provider_state(self) -> Any:
        return [
            block | {"thinking": "".join(pieces)} if pieces else block
            for block, pieces in self.thinking.values()
        ]
