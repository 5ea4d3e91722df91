"""Any provider's or logger's turns and tools, in the shape of OpenAI's chat API."""

import re
from typing import Any

from models_registry.wire.text import storable
from models_registry.wire.types import Message
from replay_sets.reading.errors import LeftOut, Unreadable
from replay_sets.reading.values import as_text, clean, mapping, objects, text, unpacked

ROLES = {
    "system": "system",
    "developer": "developer",
    **dict.fromkeys(("user", "human", "prompter", "customer"), "user"),
    **dict.fromkeys(("assistant", "gpt", "ai", "model", "bot", "chatgpt", "bing"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation"), "tool"),
}
PLAIN_ROLES = ("user", "assistant", "system")
REASONING = ("thinking", "redacted_thinking", "reasoning")
OWN_TOOL = "it uses a provider's own tool"
# Langfuse leaves `@@@…` in place of an image's data, and LiteLLM `[…]`.
IMAGE_URL = re.compile(r"https?://|data:image/[^,]*,[^@[]")


def conversation(turns: Any) -> list[Message]:
    turns = unpacked(turns)
    if isinstance(turns, list) and len(turns) == 1 and isinstance(turns[0], list):
        turns = turns[0]  # LangChain logs a batch of one conversation
    if not isinstance(turns, list):
        raise Unreadable("`messages` must be a JSON list of turns, each with a role and content.")
    messages: list[Message] = []
    for turn in turns:
        if not isinstance(turn, dict):
            raise Unreadable("each turn of `messages` must be an object with a role and content.")
        role, content = turn.get("role"), turn.get("content")
        if len(turn) == 2 and role in PLAIN_ROLES and isinstance(content, str):
            messages.append({"role": role, "content": storable(content)})
        else:
            _add(messages, _unwrapped(turn))
    return messages


def _unwrapped(turn: dict[str, Any]) -> dict[str, Any]:
    """Without LangChain's, ShareGPT's and OpenTelemetry's own wrapping."""
    if "lc" in turn and isinstance(path := turn.get("id"), list) and path:
        role = str(path[-1]).removesuffix("Chunk").removesuffix("Message")
        return {"role": role} | mapping(turn.get("kwargs"), "kwargs")
    if isinstance(turn.get("data"), dict):
        return {"role": turn.get("type")} | turn["data"]
    if turn.get("from") == "function_call":
        return {"role": "assistant", "function_call": turn.get("value")}
    if "from" in turn:
        return {"role": turn["from"], "content": turn.get("value")}
    if "parts" in turn:
        return {"content": turn["parts"]} | turn
    return turn


def _add(messages: list[Message], turn: dict[str, Any]) -> None:
    kind = str(turn.get("role") or turn.get("type")).lower()
    if kind == "function_call":  # the Responses API lists calls beside the turns
        if not messages or messages[-1]["role"] != "assistant":
            messages.append({"role": "assistant", "content": None})
        _add_call(messages, turn)
    elif kind == "function_call_output":
        _add_result(messages, turn.get("call_id"), turn.get("output"))
    elif ROLES.get(kind) == "tool" and not _holds_results(turn.get("content")):
        _add_result(messages, turn.get("tool_call_id"), turn.get("content"))
    elif kind in ROLES:
        _add_turn(messages, ROLES[kind], turn)
    elif kind in REASONING:
        pass
    elif "type" in turn and "content" not in turn:
        raise LeftOut(OWN_TOOL)
    else:
        raise Unreadable("each turn needs a `role`: system, developer, user, assistant or tool.")


def _holds_results(content: Any) -> bool:
    match content:
        case [first, *_]:
            return isinstance(first, dict) and _block(first).get("type") == "tool_result"
    return False


def _add_turn(messages: list[Message], role: str, turn: dict[str, Any]) -> None:
    calls = [*objects(turn.get("tool_calls"), "tool_calls")]
    if turn.get("function_call"):
        calls.append(mapping(turn["function_call"], "function_call"))
    content, results = turn.get("content"), []
    if isinstance(content, list):  # Anthropic's blocks hold calls and results too
        blocks = objects([_block(each) for each in content], "content")
        results = [block for block in blocks if block.get("type") == "tool_result"]
        calls = calls or [b for b in blocks if b.get("type") in ("tool_use", "tool_call")]
        apart = ("tool_use", "tool_call", "tool_result", *REASONING)
        content = _content([block for block in blocks if block.get("type") not in apart])
    elif content is not None or not (calls or role == "assistant"):
        content = text(content, "content")
    for result in results:
        _add_result(messages, result.get("tool_use_id"), result.get("content"))
    if content or not results:
        messages.append({"role": role, "content": content or (None if calls else "")})
        if turn.get("name"):
            messages[-1]["name"] = text(turn["name"], "name")
    for call in calls:
        _add_call(messages, call)


def _block(given: Any) -> Any:
    """OpenTelemetry's parts and those of Vercel's AI SDK, as Anthropic has them."""
    match given:
        case str(said) | {"type": "text", "content": said}:
            return {"type": "text", "text": said}
        case {"type": "tool-call", "toolCallId": key, "toolName": name}:
            return given | {"type": "tool_use", "id": key, "name": name}
        case (
            {"type": "tool_call_response", "id": key, "response": result}
            | {"type": "tool_call_response", "id": key, "result": result}
            | {"type": "tool-result", "toolCallId": key, "output": {"value": result}}
        ):
            return {"type": "tool_result", "tool_use_id": key, "content": result}
    return given


def _content(blocks: list[dict[str, Any]]) -> str | list[dict[str, Any]]:
    parts = [_part(block) for block in blocks]
    return parts[0]["text"] if [part["type"] for part in parts] == ["text"] else parts


def _part(block: dict[str, Any]) -> dict[str, Any]:
    kind = block.get("type", "text" if "text" in block else "")
    if kind in ("text", "input_text", "output_text", "refusal"):
        return {"type": "text", "text": text(block.get("text", block.get("refusal")), "text")}
    if kind not in ("image_url", "input_image", "image"):
        raise LeftOut("it holds audio, a document or another part that can't be replayed")
    image = block.get("image_url") or block.get("source") or block
    image = {"url": image} if isinstance(image, str) else mapping(image, "image_url")
    url = image.get("url")
    if data := image.get("data") or image.get("base64"):
        url = f"data:{image.get('media_type') or image.get('mime_type')};base64,{data}"
    if not (isinstance(url, str) and IMAGE_URL.match(url)):
        raise LeftOut("its image is not in the file")
    detail = image.get("detail") or block.get("detail")
    sharpness = {"detail": detail} if detail in ("low", "high", "auto") else {}
    return {"type": "image_url", "image_url": {"url": storable(url), **sharpness}}


def _add_call(messages: list[Message], call: dict[str, Any]) -> None:
    function = mapping(call.get("function"), "function") or call
    given = (function[name] for name in ("arguments", "input", "args") if name in function)
    calls = messages[-1].setdefault("tool_calls", [])
    key = call.get("call_id") or call.get("id") or f"call_{len(messages)}_{len(calls)}"
    name = text(function.get("name"), "a tool call's name")
    calls.append(
        {
            "id": as_text(key),
            "type": "function",
            "function": {"name": name, "arguments": as_text(next(given, {}))},
        }
    )


def _add_result(messages: list[Message], call_id: Any, content: Any) -> None:
    if not call_id:  # older formats answer the last call without naming it
        if not (messages and messages[-1].get("tool_calls")):
            raise LeftOut("a tool's result answers no call")
        call_id = messages[-1]["tool_calls"][-1]["id"]
    kinds = ("text", "input_text", "image", "image_url", "input_image")
    if isinstance(content, list) and all(
        isinstance(block, dict) and block.get("type") in kinds for block in content
    ):
        content = _content(content) or ""
    else:
        content = as_text("" if content is None else content)
    messages.append({"role": "tool", "tool_call_id": as_text(call_id), "content": content})


def tool_list(tools: Any) -> list[dict[str, Any]] | None:
    return [_tool(tool) for tool in objects(tools, "tools")] or None


def _tool(tool: dict[str, Any]) -> dict[str, Any]:
    if tool.get("type", "function") != "function" and "input_schema" not in tool:
        raise LeftOut(OWN_TOOL)
    given = mapping(tool.get("function"), "function") or tool
    function: dict[str, Any] = {"name": text(given.get("name"), "a tool's name")}
    if given.get("description"):
        function["description"] = text(given["description"], "a tool's description")
    written = given.get("parameters") or given.get("input_schema") or given.get("inputSchema")
    if schema := mapping(written, "parameters"):
        function["parameters"] = clean(schema)
    if given.get("strict") is True:
        function["strict"] = True
    return {"type": "function", "function": function}


def response_format(request: dict[str, Any]) -> dict[str, Any] | None:
    """From chat's `response_format`, Responses' `text` or Anthropic's `output_config`."""
    names = ("response_format", "output_format", "text_format")
    given = next(filter(None, map(request.get, names)), None)
    for name in ("text", "output_config"):
        if isinstance(request.get(name), dict):
            given = given or request[name].get("format")
    given = mapping(given, "response_format")
    if given.get("type", "text") == "text":
        return None
    if given["type"] == "json_object":
        return {"type": "json_object"}
    if given["type"] == "object":  # loggers write a Pydantic model as its bare schema
        given = {"type": "json_schema", "schema": given}
    schema = mapping(given.get("json_schema"), "json_schema") or given
    if given["type"] != "json_schema" or not isinstance(schema.get("schema"), dict):
        raise Unreadable("`response_format` must be json_object, or json_schema with a schema.")
    kept = {
        key: schema[key] for key in ("name", "description", "strict", "schema") if key in schema
    }
    return {"type": "json_schema", "json_schema": clean({"name": "response"} | kept)}
