"""OpenAI's Responses API, used without storage."""

from typing import Any

from models_registry.wire import chat, messages, prompt_cache
from models_registry.wire.messages import present
from models_registry.wire.tool_choice import named_tool
from models_registry.wire.transcript import StreamError, ToolCall, Transcript
from models_registry.wire.types import Message, Request, Target

headers = chat.headers
models_url = chat.models_url


def url(target: Target) -> str:
    return chat.address(target, "responses")


def body(target: Target, request: Request) -> dict[str, Any]:
    tools = [{"type": "function", **_lax(tool)} for tool in messages.functions(request)]
    turns, caching = prompt_cache.for_openai_format(target, request)
    instructions = ""
    if not (caching and request.shared_prefix):  # `instructions` is plain text, and takes no mark
        instructions, turns = messages.system_text(request), messages.dialogue(request)
    return present(
        model=target.model,
        instructions=instructions or None,
        input=[item for turn in turns for item in _items(turn)],
        stream=True,
        store=False,
        max_output_tokens=target.max_tokens,
        temperature=target.temperature,
        reasoning={"effort": target.reasoning} if target.reasoning else None,
        tools=tools or None,
        tool_choice=_tool_choice(request),
        include=["reasoning.encrypted_content"] if tools else None,
        text=_format(request.response_format) if request.response_format else None,
        **caching,
    )


def _tool_choice(request: Request) -> str | dict[str, Any] | None:
    name = named_tool(request)
    return {"type": "function", "name": name} if name else request.tool_choice


def _format(wanted: dict[str, Any]) -> dict[str, Any]:
    schema = _lax(wanted["json_schema"]) if "json_schema" in wanted else {}
    return {"format": {"type": wanted["type"], **schema}}


def _lax(described: dict[str, Any]) -> dict[str, Any]:
    """Strict only if it says so, as in chat. Here, saying nothing can mean strict."""
    return described | {"strict": bool(described.get("strict"))}


def _items(turn: Message) -> list[dict[str, Any]]:
    if turn["role"] == "tool":
        result = _content(turn) if messages.images_of(turn) else messages.text_of(turn)
        return [{"type": "function_call_output", "call_id": turn["tool_call_id"], "output": result}]
    if turn["role"] != "assistant":
        return [{"role": turn["role"], "content": _content(turn)}]
    if own := messages.state_of(turn):
        return own
    text = messages.text_of(turn)
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in turn.get("tool_calls") or ()
    ]
    said = {"type": "message", "role": "assistant", "content": text}  # llama.cpp needs the type
    return [said, *calls] if text else calls


def _content(turn: Message) -> list[dict[str, Any]]:
    return [_part(part) for part in messages.parts(turn)]


def _part(part: dict[str, Any]) -> dict[str, Any]:
    if part["type"] == "text":
        mark = present(prompt_cache_breakpoint=part.get("prompt_cache_breakpoint"))
        return {"type": "input_text", "text": part["text"], **mark}
    address = messages.image_url(part)
    detail = part["image_url"].get("detail", "auto")
    return {"type": "input_image", "image_url": address, "detail": detail}


class Reader(Transcript):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.items: list[dict[str, Any]] = []
        self.final_start: int | None = None

    def read_event(self, event: Any, at: float) -> None:
        match event.get("type"):
            case "response.output_text.delta":
                self.add_text(event["delta"], at)
            case "response.refusal.delta":
                self.refused = True
                self.add_text(event["delta"], at)
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self.reasoning.append(event["delta"])
            case "response.output_item.added" | "response.output_item.done":
                self._read_item(event, at)
            case "response.function_call_arguments.delta":
                self.tool_calls[event.get("output_index")].arguments.append(event["delta"])
            case "response.completed" | "response.incomplete" | "response.failed":
                self._finish(event)
            case kind if kind == "error" or event.get("error"):
                raise StreamError(event)

    def _read_item(self, event: dict[str, Any], at: float) -> None:
        item = event["item"]
        if event["type"].endswith("done"):
            self.items.append(item)
        elif item.get("phase") == "final_answer" and self.final_start is None:
            self.final_start = sum(map(len, self.pieces))
        if item["type"] == "function_call":
            call = self.tool_calls.setdefault(event.get("output_index"), ToolCall(at))
            call.id, call.name = item["call_id"], item["name"]
            call.arguments = [item["arguments"]] if item.get("arguments") else call.arguments

    def _finish(self, event: dict[str, Any]) -> None:
        response = event["response"]
        self.add_counts(response.get("usage"))
        self.model_version = response.get("model") or ""
        if event["type"] == "response.failed":
            raise StreamError(response.get("error") or "The response failed.")
        reason = (response.get("incomplete_details") or {}).get("reason")
        self.finish_reason = reason or event["type"].removeprefix("response.")
        self.closed = True

    def answer_start(self, text: str) -> int:
        """Commentary on the way to a final answer is no part of it."""
        return self.final_start or 0

    def provider_state(self) -> Any:
        """The whole turn: a reasoning item is accepted only with the items that followed it."""
        return self.items if any(item.get("encrypted_content") for item in self.items) else None
