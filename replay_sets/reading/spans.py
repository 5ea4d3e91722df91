"""Finding the request in an OpenTelemetry span, by any of the conventions for calls to models.

An SDK cuts long attributes and drops those past its limit, so a request is taken only if nothing
shows that part of it is gone.

For a new convention, record what the real library sends with `benchmarks/real_traces.py`.

The conventions are GenAI's (attributes, and the older span events), and those of OpenInference,
OpenLLMetry, LiteLLM and Vercel's AI SDK. A failed call is left out, since its retry has a span.
"""

import re
from typing import Any

from replay_sets.items import strings_in
from replay_sets.reading import logs
from replay_sets.reading.errors import NO_SCHEMA, LeftOut, NotACall
from replay_sets.reading.messages import holds_turns
from replay_sets.reading.numbered_turns import CUT_SHORT, FIELD, numbered_turns
from replay_sets.reading.values import Fields, as_text, unpacked

REPEATS = "repeats_a_call"
SETTINGS = "llm.invocation_parameters"
MODELS = (
    "gen_ai.request.model", "llm.request.model_name", "llm.model_name", "ai.model.id",
    "gen_ai.response.model",
)  # fmt: skip
# The first of these attributes that a span has says what it is, by how its value ends.
CHATS = {
    "openinference.span.kind": ("LLM",),
    "ai.operationId": (".doGenerate", ".doStream"),
    "gen_ai.operation.name": ("chat", "generate_content", *logs.LITELLM_CHATS),
    "llm.request.type": ("chat", *logs.LITELLM_CHATS),
}
# These hold all the turns, as JSON or as a structured value.
TURNS = ("gen_ai.input.messages", "ai.prompt.messages", "gen_ai.prompt")
TURN_EVENT = re.compile(r"gen_ai\.(system|developer|user|assistant|tool)\.message")
SCHEMAS = ("gen_ai.request.structured_output_schema", "ai.schema")
SETTINGS_AS_JSON = {SETTINGS, *logs.ATTRIBUTES, *SCHEMAS}
JSON = "application/json"
STARTS_AS_JSON = re.compile(r"""\s*(?:\[\s*)?\{\s*["']""")
HIDEABLE = re.compile(r"llm\.input_messages\..*\.(?:content|text)$")
OWN_METADATA = ("ai.telemetry.metadata.", "traceloop.association.properties.")
ROUND_LENGTHS = frozenset({500, 4095, *(2**power for power in range(8, 21))})
ORDINARY_TEXT = b"abcdefghijklmnopqrstuvwxyz "  # of which a token holds at least two
TOKENS_OF_A_TEMPLATE = 50

SAME_CALL = "another span logs the same call"
NOT_CAPTURED = (
    "its span holds no prompt. Turn on the tracing library's capture of content. For"
    " OpenTelemetry's own, set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only"
)
DROPPED = (
    "part of its span was dropped, so turns or tools may be missing. Raise"
    " OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT and OTEL_SPAN_EVENT_COUNT_LIMIT, which are 128 unless set"
)
EMPTY_TURN = "the tracing library left out the content of one of its turns"
CONTINUED = (
    "the model read more tokens than its span holds, as when `previous_response_id` brings earlier"
    " turns"
)


class Span(dict[str, Any]):
    """A row that otlp.py made. A file's own record may have the same fields, but is never one."""


def is_call(span: Fields) -> bool:
    attributes = span["attributes"]
    for name, endings in CHATS.items():
        if name in attributes:
            return str(attributes[name]).endswith(endings)
    # The attribute that says so may be among those dropped.
    return any(name in TURNS or FIELD.match(name) for name in attributes) or any(
        TURN_EVENT.fullmatch(name) or not given.keys().isdisjoint(TURNS)
        for name, given in span["events"]
    )


def request_in(row: Fields) -> Fields:
    """The row is left with the application's metadata, and the settings that are not imported."""
    span = row.copy()
    if not is_call(span):
        raise NotACall
    if span.get(REPEATS):
        raise NotACall(SAME_CALL)
    if span["failed"]:
        raise LeftOut(logs.FAILED)
    request, attributes = logged_request(span), span["attributes"]
    row.clear()
    row |= {"metadata": attributes.get("metadata"), "user_id": attributes.get("user.id")}
    for name, value in attributes.items():
        if name.startswith(OWN_METADATA):
            row[f"metadata.{name.split('.', 3)[3]}"] = value
        elif name.startswith("gen_ai.request.") and name not in SCHEMAS:
            row[name] = value
    return request


def logged_request(span: Fields) -> Fields:
    # The conventions put the same attributes on a span or on one of its events.
    attributes = {name: value for _, event in span["events"] for name, value in event.items()}
    attributes |= span["attributes"]
    if whole := _whole_request(attributes):
        # OpenInference's switch that hides the turns' text forgets this copy of it.
        logs.require_unhidden([attributes[name] for name in attributes if HIDEABLE.match(name)])
        return logs.merged(logs.take_attributes(attributes.copy(), ""), logs.logged(whole))
    if span["dropped_attributes"]:
        raise LeftOut(DROPPED)
    for name in attributes.keys() & SETTINGS_AS_JSON:
        _require_whole(attributes[name])
    settings = logs.take_attributes(attributes.copy(), "")
    request = logs.merged(settings, _schema(attributes, settings), _turns(span, attributes))
    _require_uncut_texts(request, attributes)
    _require_all_tools(request, attributes)
    _require_all_turns(request, span, attributes)
    return request


def _whole_request(attributes: Fields) -> Fields | None:
    """OpenInference keeps the body that a provider's client sent, which says more than the rest."""
    body = unpacked(attributes.get("input.value"))
    if not isinstance(body, dict) or "model" not in body:
        return None
    if holds_turns(body.get("messages")) or body.get("input") or body.get("contents"):
        return body
    if "prompt" in body and not any(map(FIELD.match, attributes)):
        raise NotACall  # it asks for an image
    return None


def _turns(span: Fields, attributes: Fields) -> Fields:
    if given := next(filter(None, map(attributes.get, TURNS)), None):
        turns = _require_whole(given)
    else:
        turns = numbered_turns(attributes) or _turns_in_events(span)
    if not turns and (turns := attributes.get("input.value")):
        if attributes.get("input.mime_type") == JSON:
            _require_whole(turns)
    elif not turns:
        raise LeftOut(NOT_CAPTURED)
    if isinstance(turns, list) and any(map(_lacks_content, turns)):
        raise LeftOut(EMPTY_TURN)
    return logs.logged({"messages": turns} if isinstance(turns, list) else turns)


def _turns_in_events(span: Fields) -> list[Fields]:
    found = ((TURN_EVENT.fullmatch(name), event) for name, event in span["events"])
    turns = [_turn(kind[1], event) for kind, event in found if kind]
    if turns and span["dropped_events"]:
        raise LeftOut(DROPPED)
    return turns


def _turn(role: str, event: Fields) -> Fields:
    """From an event of the conventions before 1.37. Some put its body in one attribute."""
    body = _require_whole(event.get("gen_ai.event.content", event))
    if not isinstance(body, dict):
        body = {"content": body}
    turn = {name: body[name] for name in ("content", "tool_calls") if name in body}
    if role == "tool":
        turn["tool_call_id"] = body.get("id")
    if not turn.keys() & {"content", "tool_calls"}:
        raise LeftOut(NOT_CAPTURED)
    return {"role": body.get("role") or role} | turn


def _lacks_content(turn: Any) -> bool:
    if not isinstance(turn, dict) or turn.get("tool_calls"):
        return False
    return turn.get("parts") == [] or turn == {"role": "user"}


def _require_whole(value: Any) -> Any:
    """An attribute's JSON. Text that only starts as JSON does was cut."""
    found = unpacked(value)
    if isinstance(found, list):  # Vercel's AI SDK writes each tool as JSON text
        return [_require_whole(each) if isinstance(each, str) else each for each in found]
    if isinstance(found, str) and STARTS_AS_JSON.match(found):
        raise LeftOut(CUT_SHORT)
    return found


def _require_uncut_texts(request: Fields, attributes: Fields) -> None:
    """Plain text shows no cut. But nothing in its span is longer, and limits are round numbers."""
    longest = max(map(len, strings_in(request)), default=0)
    # OpenInference's JSON of the whole input is no longer than one of its texts only if cut too.
    is_json = attributes.get("input.mime_type") == JSON
    is_limit = is_json and longest == len(str(attributes.get("input.value")))
    is_limit = is_limit or longest in ROUND_LENGTHS or (longest and longest % 1000 == 0)
    if is_limit and all(len(text) <= longest for text in strings_in(attributes)):
        raise LeftOut(CUT_SHORT)


def _schema(attributes: Fields, settings: Fields) -> Fields:
    if schema := next(filter(None, map(attributes.get, SCHEMAS)), None):
        return {"response_format": schema}
    wants_json = attributes.get("gen_ai.output.type") in ("json", "json_schema")
    wants_json = wants_json or "Object." in str(attributes.get("ai.operationId"))
    if wants_json and not settings.get("response_format"):
        raise LeftOut(NO_SCHEMA)
    return {}


def _require_all_tools(request: Fields, attributes: Fields) -> None:
    tools, declared = request.get("tools", ()), attributes.get("litellm.request.tools.declared")
    if isinstance(declared, int) and isinstance(tools, list | tuple) and len(tools) < declared:
        raise LeftOut("LiteLLM logged only some of its tools. Use its `generic_api` callback")


def _require_all_turns(request: Fields, span: Fields, attributes: Fields) -> None:
    """Few libraries log that a Responses call continues another, but its usage may show it."""
    if attributes.get("gen_ai.request.previous_response.id"):
        request["previous_response_id"] = True
    kinds = map(attributes.get, ("openai.api.type", "llm.request.type", "litellm.call_type"))
    used = attributes.get("gen_ai.usage.input_tokens")
    if isinstance(used, int) and any("respons" in str(kind) for kind in (span["name"], *kinds)):
        sent = as_text(request).encode()
        most = (len(sent) + len(sent.translate(None, ORDINARY_TEXT))) / 2 + TOKENS_OF_A_TEMPLATE
        if used > most and b"image" not in sent:
            raise LeftOut(CONTINUED)
