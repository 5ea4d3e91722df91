"""Finding the request in a row of Langfuse's, Braintrust's, LangSmith's or LiteLLM's exports.

Each reader takes what it uses out of the row, and returns a request that is its own to change.
List a new one in `shapes.py`.

Of Braintrust and LangSmith, `llm` spans and runs are read, and LangSmith's dataset examples.
LiteLLM's failed calls are left out. Langfuse does not log the response schema of a LangChain call,
nor a Responses call's `text` or `previous_response_id`.
"""

import re
from contextlib import suppress
from typing import Any

from replay_sets.reading import gemini
from replay_sets.reading.errors import NO_SCHEMA, STORED_ELSEWHERE, LeftOut, NotACall
from replay_sets.reading.messages import ROLES, holds_turns
from replay_sets.reading.tables import LIKELY_HEADERS
from replay_sets.reading.tools import SCHEMA_FIELDS
from replay_sets.reading.unread import open_up, take
from replay_sets.reading.values import BLANKS, DECODER, Fields, as_text, unpacked

FAILED = "the call failed, and a retry is logged as a call of its own"
NOT_LOGGED = "its request was not logged"
HIDDEN = (
    "its request was not logged, as with LiteLLM's `turn_off_message_logging` or OpenInference's"
    " OPENINFERENCE_HIDE_INPUTS"
)
REDACTED = ("redacted-by-litellm", "redacted by litellm", "__REDACTED__")
LANGFUSE_FIELDS = frozenset(
    {"traceid", "trace_id", "projectid", "project_id", "htmlpath", "observations", "bookmarked"}
    | {"expectedoutput", "sourcetraceid", "modelparameters", "model_parameters", "sessionid"}
)
LANGFUSE_STEPS = (
    "SPAN", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL",
)  # fmt: skip
LITELLM_CHATS = ("completion", "responses", "anthropic_messages")
BRAINTRUST_SETTINGS = (
    "tools", "functions", "function_call", "text", "output_config", "system", "instructions",
    "previous_response_id",
)  # fmt: skip
# OpenTelemetry's attributes and those of Vercel's AI SDK, by the request's field that each holds.
ATTRIBUTES = {
    "gen_ai.system_instructions": "system",
    "gen_ai.tool.definitions": "tools",
    "ai.prompt.tools": "tools",
    "ai.prompt.toolChoice": "tool_choice",
}
# OpenInference and OpenLLMetry give each tool attributes of its own.
NUMBERED_TOOL = re.compile(r"llm\.(?:tools|request\.functions)\.(\d{1,4})\.(?:tool\.)?(\w+)")
# An application's inputs that come before its question.
HISTORY_FIELDS = ("chat_history", "history", "conversation_history")
CONTEXT_FIELDS = ("context", "contexts", "documents")


def request_in(value: Any) -> Fields:
    """A logged input, which may be a whole request, its turns or bare text."""
    found = unpacked(value)
    if holds_turns(found):
        return {"messages": found}
    if not isinstance(found, dict):
        return {"prompt": value}
    if "role" in found and "content" in found:
        return {"messages": [found]}
    if "contents" in found or ("messages" in found and isinstance(found.get("config"), dict)):
        return gemini.request_in(found)
    request = dict(found)
    if isinstance(found.get("prompt"), dict) or ("input" in found and found.get("conversation")):
        raise LeftOut(STORED_ELSEWHERE)
    if "messages" in found or found.get("prompt") is not None:
        return request
    if isinstance(given := request.pop("input", None), str | list):
        return request | {"prompt" if isinstance(given, str) else "messages": given}
    return {"prompt": value}


def logged(value: Any) -> Fields:
    """As `request_in`, and also for the inputs of an application or of one of its functions."""
    request = request_in(value)
    if "messages" not in request and request.get("prompt") is value:
        request = _arguments(value)
    require_unhidden(request.get("messages") or request.get("prompt"))
    if "messages" not in request and isinstance(request.get("prompt"), str):
        _put_before_the_question(request)
    return request


def require_unhidden(turns: Any) -> None:
    """LiteLLM and OpenInference also write to the other loggers."""
    said = str(turns).replace("url': '__REDACTED__", "")  # a hidden image has a reason of its own
    if any(mark in said for mark in REDACTED):
        raise LeftOut(HIDDEN)
    if "litellm_truncated" in said or "truncated by litellm" in said:
        raise LeftOut("its log entry was cut short")


def _arguments(value: Any) -> Fields:
    """Arguments are a prompt if they are one text, or if just one is named as a question is."""
    arguments = unpacked(value)
    if isinstance(arguments, dict) and arguments.keys() == {"args", "kwargs"}:
        arguments = [given for given in arguments.values() if given]
    while isinstance(arguments, dict | list) and len(arguments) == 1 and not holds_turns(arguments):
        [arguments] = arguments.values() if isinstance(arguments, dict) else arguments
    if not arguments:
        raise LeftOut(NOT_LOGGED)
    if isinstance(arguments, str) or holds_turns(arguments):
        return {"prompt": arguments}
    rest = dict(arguments) if isinstance(arguments, dict) else {}
    match [name for name in LIKELY_HEADERS if isinstance(rest.get(name), str)]:
        case [name]:
            return {"prompt": rest.pop(name)} | rest
    raise LeftOut("its input is neither a conversation nor one text")


def _put_before_the_question(request: Fields) -> None:
    """Context goes in the user's turn, since an arm's own system prompt would replace another."""
    earlier, texts = [], []
    for name in (*HISTORY_FIELDS, *CONTEXT_FIELDS):
        if (given := request.pop(name, None)) in BLANKS:
            continue
        if name in HISTORY_FIELDS and (turns := history_turns(given)):
            earlier += turns
        else:
            passages = map(as_text, given if isinstance(given, list) else [given])
            texts.append(f"{name.replace('_', ' ').capitalize()}:\n" + "\n\n".join(passages))
    if (earlier or texts) and request["prompt"].strip():
        asked = {"role": "user", "content": "\n\n".join([*texts, request.pop("prompt")])}
        request["messages"] = [*earlier, asked]


def history_turns(history: Any) -> list[Any] | None:
    """From turns, from pairs of a role and a text, or from pairs of a request and its answer."""
    found = unpacked(history)
    if holds_turns(found):
        return found
    if not isinstance(found, list) or any(type(p) is not list or len(p) != 2 for p in found):
        return None
    if not all(str(first) in ROLES for first, _ in found):
        found = [each for pair in found for each in zip(("user", "assistant"), pair, strict=True)]
    return [{"role": role, "content": said} for role, said in found]


def _take_settings(fields: Fields, path: str) -> Fields:
    """The parameters of a call that a logger keeps apart from its turns."""
    found = unpacked(take(fields, path))
    if not isinstance(found, dict):
        return {}
    return {
        name: value
        for name, value in found.items()
        if name not in ("messages", "input", "prompt") and value not in BLANKS
    }


def langfuse(fields: Fields) -> Fields:
    """An observation, a trace or a dataset item."""
    if fields.pop("type", None) in LANGFUSE_STEPS:
        raise NotACall
    request = logged(_unquoted(fields.pop("input")))
    turns = request.get("messages")
    # Its LangChain handler logs each tool's definition as a turn.
    if isinstance(turns, list) and (tools := [t["content"] for t in turns if _defines_tool(t)]):
        request |= {"messages": [t for t in turns if not _defines_tool(t)], "tools": tools}
    spelling = "modelparameters" if "modelparameters" in fields else "model_parameters"
    settings = _take_settings(fields, spelling)
    own = _take_metadata(fields)
    if "metadata.attributes" in fields:  # of a span that came by OpenTelemetry
        own |= merged(take_attributes(fields, "metadata.attributes."))
    return merged(settings, own, request)


def braintrust(fields: Fields) -> Fields:
    """A span. Its wrappers of the providers' SDKs put a call's parameters in `metadata`."""
    kind = take(fields, "span_attributes.type")
    if kind not in (None, "llm"):
        raise NotACall
    request = logged(fields.pop("input", None))
    settings = {name: take(fields, f"metadata.{name}") for name in BRAINTRUST_SETTINGS if kind}
    return merged(settings, _take_metadata(fields), request)


def merged(*sources: Fields) -> Fields:
    """Later ones win, but not with a blank."""
    request = {
        name: value for each in sources for name, value in each.items() if value not in BLANKS
    }
    if isinstance(unpacked(request.get("response_format") or {}), str):  # the name of a class
        raise LeftOut(NO_SCHEMA)
    return request


def _unquoted(value: Any) -> Any:
    """A downloaded trace holds its input as JSON inside a JSON string."""
    if isinstance(value, str) and value.startswith(('"{', '"[')):
        with suppress(ValueError):
            return DECODER.decode(value)
    return value


def _take_metadata(fields: Fields) -> Fields:
    """What a logger's own integrations put there. An application may put anything."""
    open_up(fields, "metadata")
    found = {"tool_choice": fields.pop("metadata.tool_choice", None)}
    for name in ("metadata.text_format", "metadata.response_format"):
        if name in fields and isinstance(unpacked(fields[name]), dict):
            found["response_format"] = fields.pop(name)
    tools = _each_unpacked(fields.get("metadata.tools"))
    if isinstance(tools, list) and all(map(_is_definition, tools)):
        found["tools"] = tools
        del fields["metadata.tools"]
    return found


def take_attributes(fields: Fields, prefix: str) -> Fields:
    """A request but for its turns, from a span's attributes, whose names follow `prefix`."""
    found = _take_settings(fields, f"{prefix}llm.invocation_parameters")
    for attribute, name in ATTRIBUTES.items():
        if given := take(fields, prefix + attribute):
            found[name] = _each_unpacked(given) if name == "tools" else unpacked(given)
    tools: dict[int, Fields] = {}
    for name in [name for name in fields if name.startswith(f"{prefix}llm.")]:
        if match := NUMBERED_TOOL.fullmatch(name, len(prefix)):
            given = fields.pop(name)
            tool = unpacked(given) if match[2] == "json_schema" else None
            tools.setdefault(int(match[1]), {}).update(
                tool if isinstance(tool, dict) else {match[2]: given}
            )
    return found | ({"tools": [tools[number] for number in sorted(tools)]} if tools else {})


def _each_unpacked(value: Any) -> Any:
    """Vercel's AI SDK writes each tool as JSON text."""
    found = unpacked(value)
    return [unpacked(each) for each in found] if isinstance(found, list) else found


def _is_definition(tool: Any) -> bool:
    return isinstance(tool, dict) and not tool.keys().isdisjoint(("function", *SCHEMA_FIELDS))


def _defines_tool(turn: Any) -> bool:
    if not (isinstance(turn, dict) and turn.get("role") == "tool" and "tool_call_id" not in turn):
        return False
    content = turn.get("content")
    return isinstance(content, dict) and ("function" in content or "input_schema" in content)


def langsmith(fields: Fields) -> Fields:
    """A run or a dataset example."""
    if fields.pop("run_type", "llm") != "llm":
        raise NotACall
    settings = _take_settings(fields, "extra.invocation_params")
    request = logged(fields.pop("inputs", None))
    if isinstance((settings | request).get("response_format"), str):  # the name of a Python class
        schema = take(fields, "extra.options.ls_structured_output_format.schema")
        request["response_format"] = schema or "not logged"
    return merged(settings, request)


def litellm(fields: Fields) -> Fields:
    """A standard logging payload, or a row of the proxy's spend logs."""
    call_type = fields.pop("call_type")
    if call_type and not str(call_type).endswith(LITELLM_CHATS):
        raise NotACall
    if fields.get("status") == "failure":
        raise LeftOut(FAILED)
    request = logged(unpacked(fields.pop("messages", None)) or fields.get("proxy_server_request"))
    settings = (
        _take_settings(fields, name) for name in ("model_parameters", "proxy_server_request")
    )
    return merged(*settings, request)
