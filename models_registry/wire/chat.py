"""OpenAI's chat completions, as also served by Azure, gateways and local servers."""

from itertools import groupby
from typing import Any
from urllib.parse import quote, urlencode

from models_registry.wire import dialects, prompt_cache
from models_registry.wire.messages import present, state_of
from models_registry.wire.transcript import StreamError, ToolCall, Transcript
from models_registry.wire.types import Message, Request, Target


def headers(target: Target) -> dict[str, str]:
    if not target.api_key:
        return {}
    if target.api_version:
        return {"api-key": target.api_key}
    return {"authorization": f"Bearer {target.api_key}"}


def address(target: Target, path: str) -> str:
    """An API version selects Azure's addressing."""
    query = f"?{urlencode({'api-version': target.api_version})}" if target.api_version else ""
    return f"{target.base_url}/{path}{query}"


def url(target: Target) -> str:
    deployment = f"deployments/{quote(target.model, safe='')}/" if target.api_version else ""
    return address(target, f"{deployment}chat/completions")


def models_url(target: Target) -> str:
    return address(target, "models")


def body(target: Target, request: Request) -> dict[str, Any]:
    turns, caching = prompt_cache.for_openai_format(target, request)
    fields = present(
        model=target.model,
        messages=[_turn(message) for message in turns],
        stream=True,
        stream_options={"include_usage": True},
        temperature=target.temperature,
        reasoning_effort=target.reasoning or None,
        tools=request.tools or None,
        tool_choice=request.tool_choice,
        response_format=request.response_format,
        **{target.budget_field: target.max_tokens},
        **caching,
    )
    return dialects.fitted(fields, target)


def _turn(message: Message) -> Message:
    if message["role"] == "developer":  # few servers know it, and OpenAI takes either
        return message | {"role": "system"}
    if "provider_state" not in message:
        return message
    turn = {name: value for name, value in message.items() if name != "provider_state"}
    state = state_of(message)  # a list, if the turn went through the Responses API
    return turn | state if isinstance(state, dict) else turn


class Reader(Transcript):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.reasoning_field = ""
        self.details: list[dict[str, Any]] = []  # OpenRouter's, which hold the signatures

    def read_event(self, event: Any, at: float) -> None:
        if event.get("error") or event.get("object") == "error":
            raise StreamError(event)
        self.model_version = event.get("model") or self.model_version
        self.fingerprint = event.get("system_fingerprint") or self.fingerprint
        self.add_counts(event.get("usage") or (event.get("x_groq") or {}).get("usage"))
        if not (choices := event.get("choices")):
            return
        choice = choices[0]
        self.add_counts(choice.get("usage"))  # where Moonshot puts them
        # A server that cannot stream sends one whole message.
        delta = choice.get("delta") or choice.get("message") or {}
        content = delta.get("content")
        if isinstance(content, list):
            self._read_parts(content, at)
        else:
            self.add_text(content, at)
        if len(delta) > 1 or content is None:
            self._read_rest(delta, at)
        self.finish_reason = choice.get("finish_reason") or self.finish_reason

    def _read_parts(self, parts: list[dict[str, Any]], at: float) -> None:
        for part in parts:  # Mistral's reasoning models
            self.add_text(part.get("text"), at)
            self.reasoning += [thought.get("text", "") for thought in part.get("thinking") or ()]

    def _read_rest(self, delta: dict[str, Any], at: float) -> None:
        for name in ("reasoning_content", "reasoning"):
            if thought := delta.get(name):
                self.reasoning.append(thought)
                self.reasoning_field = name
                break
        self.details += delta.get("reasoning_details") or ()
        if refusal := delta.get("refusal"):
            self.refused = True
            self.add_text(refusal, at)
        for piece in delta.get("tool_calls") or ():
            call = self._call_for(piece, at)
            function = piece.get("function") or {}
            call.name = function.get("name") or call.name
            call.arguments.append(function.get("arguments") or "")

    def _call_for(self, piece: dict[str, Any], at: float) -> ToolCall:
        """Pieces are joined by index or, where a server gives none, by id."""
        key = piece.get("index")
        if key is None:
            key = piece.get("id") or next(reversed(self.tool_calls), 0)
        earlier = self.tool_calls.get(key)
        named = (piece.get("function") or {}).get("name")
        if earlier and earlier.id and named and piece.get("id") not in (None, "", earlier.id):
            # Some servers give every call of a turn the index 0.
            self.tool_calls[key, len(self.tool_calls)] = self.tool_calls.pop(key)
        call = self.tool_calls.setdefault(key, ToolCall(at))
        call.id = piece.get("id") or call.id
        return call

    def provider_state(self) -> Any:
        if self.details:
            runs = groupby(self.details, key=lambda piece: (piece["type"], piece.get("index")))
            return {"reasoning_details": [each for _, run in runs for each in _joined(list(run))]}
        return {self.reasoning_field: "".join(self.reasoning)} if self.reasoning_field else None


def _joined(pieces: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A streamed text or summary as the one block that was signed. Other kinds come whole."""
    field = pieces[0]["type"].removeprefix("reasoning.")
    if field not in ("text", "summary"):
        return pieces
    block = {name: value for piece in pieces for name, value in present(**piece).items()}
    return [block | {field: "".join(piece.get(field) or "" for piece in pieces)}]
