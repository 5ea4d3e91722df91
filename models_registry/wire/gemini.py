"""Google's Gemini API."""

import json
import mimetypes
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

from models_registry.wire import messages
from models_registry.wire.messages import present
from models_registry.wire.tool_choice import named_tool
from models_registry.wire.transcript import StreamError, ToolCall, Transcript
from models_registry.wire.types import Message, Request, Target

# Google's stand-in signature for a recorded tool call, which some other model made.
UNSIGNED = "skip_thought_signature_validator"
THINKING_BUDGETS = {"minimal": 512, "low": 1024, "medium": 8192}
LARGEST_THINKING_BUDGET = 24_576


def headers(target: Target) -> dict[str, str]:
    return {"x-goog-api-key": target.api_key} if target.api_key else {}


def url(target: Target) -> str:
    model = quote(target.model.removeprefix("models/"), safe="")
    return f"{target.base_url}/models/{model}:streamGenerateContent?alt=sse"


def models_url(target: Target) -> str:
    return f"{target.base_url}/models?pageSize=1000"


def body(target: Target, request: Request) -> dict[str, Any]:
    system, turns = messages.system_text(request), messages.dialogue(request)
    names = {c["id"]: c["function"]["name"] for turn in turns for c in turn.get("tool_calls") or ()}
    with_ids = _calls_with_ids(turns)
    tools = [
        present(
            name=tool["name"],
            description=tool.get("description"),
            parametersJsonSchema=tool["parameters"],
        )
        for tool in messages.functions(request)
    ]
    return present(
        systemInstruction={"parts": [{"text": system}]} if system else None,
        contents=[
            {"role": "model" if is_models else "user", "parts": parts}
            for is_models, parts in messages.alternating(turns, partial(_parts, names, with_ids))
        ],
        tools=[{"functionDeclarations": tools}] if tools else None,
        toolConfig=_tool_config(request) if request.tool_choice else None,
        generationConfig=present(
            maxOutputTokens=target.max_tokens,
            temperature=target.temperature,
            thinkingConfig=_thinking(target) if target.reasoning else None,
            responseMimeType="application/json" if messages.wants_json(request) else None,
            responseJsonSchema=messages.response_schema(request),
        ),
    )


def _tool_config(request: Request) -> dict[str, Any]:
    mode, name = "NONE" if request.tool_choice == "none" else "ANY", named_tool(request)
    return {"functionCallingConfig": present(mode=mode, allowedFunctionNames=name and [name])}


def _thinking(target: Target) -> dict[str, Any]:
    if target.reasoning == "none":
        return {"thinkingBudget": 0}
    if "gemini-2" in target.model:  # takes a number of tokens, not a level
        return {"thinkingBudget": THINKING_BUDGETS.get(target.reasoning, LARGEST_THINKING_BUDGET)}
    return {"thinkingLevel": "XHIGH" if target.reasoning == "max" else target.reasoning.upper()}


def _calls_with_ids(turns: list[Message]) -> set[str]:
    """A result must have its call's id. A call has one unless Gemini itself made it without."""
    ids = set()
    for turn in turns:
        if as_received := messages.state_of(turn):
            ids |= {part.get("functionCall", {}).get("id") for part in as_received}
        else:
            ids |= {call["id"] for call in turn.get("tool_calls") or ()}
    return ids


def _parts(names: dict[str, str], with_ids: set[str], turn: Message) -> list[dict[str, Any]]:
    """`names` holds each tool call's function."""
    if turn["role"] == "tool":
        call_id = turn["tool_call_id"]
        result = present(
            id=call_id if call_id in with_ids else None,
            name=names[call_id],
            response={"output": messages.text_of(turn)},
        )
        return [{"functionResponse": result}, *map(_part, messages.images_of(turn))]
    if as_received := messages.state_of(turn):
        return as_received
    content = [_part(part) for part in messages.parts(turn) if part.get("text") != ""]
    calls: list[dict[str, Any]] = [
        {
            "functionCall": {
                "id": call["id"],
                "name": call["function"]["name"],
                "args": messages.arguments_of(call),
            }
        }
        for call in turn.get("tool_calls") or ()
    ]
    if calls:
        calls[0]["thoughtSignature"] = UNSIGNED
    return content + calls


def _part(part: dict[str, Any]) -> dict[str, Any]:
    if part["type"] == "text":
        return {"text": part["text"]}
    address = messages.image_url(part)
    if inline := messages.inline_data(address):
        return {"inlineData": {"mimeType": inline[0], "data": inline[1]}}
    guessed = mimetypes.guess_type(urlsplit(address).path)[0]
    return {"fileData": {"mimeType": guessed or "image/jpeg", "fileUri": address}}


class Reader(Transcript):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.parts: list[dict[str, Any]] = []

    def read_event(self, event: Any, at: float) -> None:
        if event.get("error"):
            raise StreamError(event)
        self.model_version = event.get("modelVersion") or self.model_version
        self.add_counts(event.get("usageMetadata"))
        if (event.get("promptFeedback") or {}).get("blockReason"):
            self.finish_reason = "PROMPT_BLOCKED"
        for candidate in (event.get("candidates") or ())[:1]:
            for part in (candidate.get("content") or {}).get("parts") or ():
                self._read_part(part, at)
            self.finish_reason = candidate.get("finishReason") or self.finish_reason

    def _read_part(self, part: dict[str, Any], at: float) -> None:
        if part != {"text": ""}:
            self.parts.append(part)
        if call := part.get("functionCall"):
            arguments = [json.dumps(call.get("args") or {}, ensure_ascii=False)]
            made = ToolCall(at, call.get("id") or "", call["name"], arguments)
            self.tool_calls[len(self.tool_calls)] = made
        elif part.get("thought"):
            self.reasoning.append(part.get("text") or "")
        else:
            self.add_text(part.get("text"), at)

    def provider_state(self) -> Any:
        return self.parts
