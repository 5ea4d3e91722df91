"""Finding the request in a row of Langfuse's, LangSmith's or LiteLLM's exports."""

from contextlib import suppress
from typing import Any

from replay_sets.reading.errors import LeftOut
from replay_sets.reading.values import DECODER, mapping, unpacked

Fields = dict[str, Any]

NOT_A_CALL = "it is not a chat call to a model"
NOT_LOGGED = "its request was not logged"
LANGFUSE_FIELDS = frozenset(
    {"traceid", "trace_id", "projectid", "project_id", "htmlpath", "observations", "bookmarked"}
    | {"expectedoutput", "sourcetraceid", "modelparameters", "model_parameters", "sessionid"}
)
LANGFUSE_STEPS = (
    "SPAN", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL",
)  # fmt: skip
LITELLM_CHATS = ("completion", "responses", "anthropic_messages")
# What a logger may keep apart from the turns.
SETTINGS = (
    "tools", "tool_choice", "functions", "response_format", "output_config", "text", "system",
    "instructions", "previous_response_id",
)  # fmt: skip


def request_in(value: Any) -> Fields:
    """A logged input, which may be a whole request, its turns or bare text."""
    found = unpacked(value)
    if isinstance(found, list) and found and isinstance(found[0], dict | list):
        turn = found[0]
        if isinstance(turn, list) or {"role", "from", "lc", "type"} & turn.keys():
            return {"messages": found}
    if not isinstance(found, dict):
        return {"prompt": value}
    if "role" in found and "content" in found:
        return {"messages": [found]}
    if "messages" in found or "prompt" in found:
        return found
    if "input" in found and isinstance(found["input"], str | list):
        given = found["input"]
        return found | ({"prompt": given} if isinstance(given, str) else {"messages": given})
    return {"prompt": value}


def _logged(value: Any) -> Fields:
    """As `request_in`, but a function's arguments are a prompt only if they are one text."""
    request = request_in(value)
    if "messages" not in request and request.get("prompt") is value:
        request = {"prompt": _only_argument(value)}
    # LiteLLM also writes to the other two.
    said = str(request.get("messages") or request.get("prompt"))
    if "redacted-by-litellm" in said or "redacted by litellm" in said:
        raise LeftOut(NOT_LOGGED)
    if "litellm_truncated" in said or "truncated by litellm" in said:
        raise LeftOut("its log entry was cut short")
    return _gemini_settings(request.get("config")) | request


def _only_argument(value: Any) -> str:
    arguments = unpacked(value)
    if isinstance(arguments, dict) and arguments.keys() == {"args", "kwargs"}:
        arguments = [given for given in arguments.values() if given]
    while isinstance(arguments, dict | list) and len(arguments) == 1:
        [arguments] = arguments.values() if isinstance(arguments, dict) else arguments
    if not arguments:
        raise LeftOut(NOT_LOGGED)
    if not isinstance(arguments, str):
        raise LeftOut("its input is neither a conversation nor one text")
    return arguments


def _gemini_settings(config: Any) -> Fields:
    if not isinstance(config, dict):
        return {}
    if any(map(config.get, ("tools", "response_schema", "response_json_schema"))):
        raise LeftOut("its tools or its schema are in Gemini's own form")
    return {"system": config.get("system_instruction")}


def _settings(value: Any) -> Fields:
    found = unpacked(value)
    return {n: found[n] for n in SETTINGS if n in found} if isinstance(found, dict) else {}


def langfuse(fields: Fields) -> Fields:
    """An observation, a trace or a dataset item."""
    if fields.get("type") in LANGFUSE_STEPS:
        raise LeftOut(NOT_A_CALL)
    request = _logged(_unquoted(fields["input"]))
    turns = request.get("messages")
    # Its LangChain handler logs each tool's definition as a turn.
    if isinstance(turns, list) and (tools := [t["content"] for t in turns if _defines_tool(t)]):
        request |= {"messages": [t for t in turns if not _defines_tool(t)], "tools": tools}
    return _in_metadata(unpacked(fields.get("metadata"))) | request


def _unquoted(value: Any) -> Any:
    """A downloaded trace holds its input as JSON inside a JSON string."""
    if isinstance(value, str) and value.startswith(('"{', '"[')):
        with suppress(ValueError):
            return DECODER.decode(value)
    return value


def _in_metadata(metadata: Any) -> Fields:
    """What Langfuse's own integrations put there. An application may put anything."""
    if not isinstance(metadata, dict):
        return {}
    schema = metadata.get("response_format") or metadata.get("text_format")
    listed = metadata.get("tools")  # by Vercel's AI SDK, each as JSON text
    tools = map(unpacked, listed if isinstance(listed, list) else ())
    return {
        "response_format": schema if isinstance(schema, dict) else None,
        "tools": [tool for tool in tools if isinstance(tool, dict) and "inputSchema" in tool],
    }


def _defines_tool(turn: Any) -> bool:
    if not (isinstance(turn, dict) and isinstance(content := turn.get("content"), dict)):
        return False
    defines = "function" in content or "input_schema" in content
    return turn.get("role") == "tool" and "tool_call_id" not in turn and defines


def langsmith(fields: Fields) -> Fields:
    """A run or a dataset example."""
    if fields.get("run_type", "llm") != "llm":
        raise LeftOut(NOT_A_CALL)
    extra = mapping(fields.get("extra"), "extra")
    request = _settings(extra.get("invocation_params")) | _logged(fields.get("inputs"))
    if isinstance(request.get("response_format"), str):  # the name of a Python class
        match extra:
            case {"options": {"ls_structured_output_format": {"schema": schema}}}:
                return request | {"response_format": schema}
        raise LeftOut("its response schema was not logged")
    return request


def litellm(fields: Fields) -> Fields:
    """A standard logging payload, or a row of the proxy's spend logs."""
    if fields["call_type"] and not str(fields["call_type"]).endswith(LITELLM_CHATS):
        raise LeftOut(NOT_A_CALL)
    logged = unpacked(fields.get("messages")) or fields.get("proxy_server_request")
    request = _settings(fields.get("proxy_server_request")) | _logged(logged)
    return _settings(fields.get("model_parameters")) | request
