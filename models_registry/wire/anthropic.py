"""Anthropic's Messages API."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from models_registry.wire import messages, prompt_cache, schemas
from models_registry.wire.messages import present
from models_registry.wire.prompt_cache import ANTHROPIC_MARK
from models_registry.wire.tool_choice import named_tool
from models_registry.wire.transcript import StreamError, ToolCall, Transcript
from models_registry.wire.types import Message, Request, Target

VERSION = "2026-10-21"
LAST_VERSION_WITH_TEMPERATURE = "2023-06-01"
THINKING_OFF = {
    "none": "disabled",
    "between_tools": "between_tools",
}  # models take one or the other


def headers(target: Target) -> dict[str, str]:
    version = VERSION if target.temperature is None else LAST_VERSION_WITH_TEMPERATURE
    return {"anthropic-version": version} | present(**{"x-api-key": target.api_key or None})


def url(target: Target) -> str:
    return f"{target.base_url}/messages"


def models_url(target: Target) -> str:
    return f"{target.base_url}/models?limit=1000"


def body(target: Target, request: Request) -> dict[str, Any]:
    enforced = None
    if schema := messages.response_schema(request):
        with suppress(schemas.Unenforceable):
            enforced = {"type": "json_schema", "schema": schemas.closed(schema)}
    while not enforced and messages.wants_json(request):  # there is no mode for JSON of any shape
        request = schemas.loosened(request)
    tools = [
        present(name=t["name"], description=t.get("description"), input_schema=t["parameters"])
        for t in messages.functions(request)
    ]
    if request.shared_prefix and target.takes_cache_marks:
        request = replace(request, messages=prompt_cache.marked(request, ANTHROPIC_MARK))
        if tools:  # an entry of their own, for the prompts that share the tools and nothing else
            tools[-1] |= ANTHROPIC_MARK
    thinking = THINKING_OFF.get(target.reasoning, "adaptive") if target.reasoning else None
    effort = target.reasoning.replace("minimal", "low") if thinking == "adaptive" else None
    return present(
        model=target.model,
        system=_system(request) or None,
        messages=[
            {"role": "assistant" if is_models else "user", "content": blocks}
            for is_models, blocks in messages.alternating(messages.dialogue(request), _blocks)
        ],
        stream=True,
        max_tokens=target.max_tokens,
        temperature=target.temperature,
        thinking=thinking and {"type": thinking},
        output_config=present(effort=effort, format=enforced) or None,
        tools=tools or None,
        tool_choice=_tool_choice(request) if request.tool_choice else None,
    )


def _system(request: Request) -> str | list[dict[str, Any]]:
    """Plain text, unless a part of it carries a mark for the cache."""
    turns = [turn for turn in request.messages if turn["role"] in messages.SYSTEM_ROLES]
    blocks = [block for turn in turns for block in _blocks(turn) if block["type"] == "text"]
    return blocks if any("cache_control" in b for b in blocks) else messages.system_text(request)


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
        return present(type="text", text=part["text"], cache_control=part.get("cache_control"))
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
