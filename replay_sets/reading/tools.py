"""Any provider's tools, tool choice and response schema, in the shape of OpenAI's chat API.

Each function takes what it reads out of the request.
"""

from typing import Any

from replay_sets.reading.errors import OWN_TOOL, LeftOut, Unreadable
from replay_sets.reading.unread import left_in
from replay_sets.reading.values import BLANKS, Fields, clean, mapping, objects, text, unpacked

SCHEMA_FIELDS = ("parameters", "input_schema", "inputSchema")
TOOL_FIELDS = frozenset({"type", "function", "name", "description", "strict", *SCHEMA_FIELDS})
FORMAT_FIELDS = ("response_format", "output_format", "text_format")
FORMAT_HOLDERS = ("text", "output_config")
MODES = {"auto": "auto", "none": "none", "required": "required", "any": "required"}


def take_tools(request: Fields, unread: list[str]) -> tuple[list[Fields] | None, Any]:
    """The tools, and the choice among them: None where the model chooses for itself."""
    if request.keys().isdisjoint(("tools", "functions", "tool_choice")):
        return None, None
    listed = request.pop("tools", None) or request.pop("functions", None)
    tools = [_tool(tool, unread) for tool in objects(listed, "tools")]
    field = "function_call" if request.get("tool_choice") in BLANKS else "tool_choice"
    given = unpacked(request.pop(field, None))
    if isinstance(given, dict) and given.get("disable_parallel_tool_use"):
        unread.append("disable_parallel_tool_use")
    mode, names = _choice(given)
    allowed = [tool for tool in tools if not names or tool["function"]["name"] in names]
    if not mode or (not allowed and (names or mode == "required")):
        unread.append(field)
        return tools or None, None
    if mode == "required" and len(names) == 1:
        return tools, {"type": "function", "function": {"name": allowed[0]["function"]["name"]}}
    # Not every provider can allow only some of the tools, but each can be offered only those.
    return allowed or None, mode if allowed and mode != "auto" else None


def _choice(given: Any) -> tuple[str | None, list[Any]]:
    """Its mode, or None if it can't be read, and the tools that it is limited to, if any."""
    match given:
        case None | "":
            return "auto", []
        case {"allowed_tools": dict(limited)} | ({"type": "allowed_tools"} as limited):
            listed = objects(limited.get("tools"), "allowed tools")
            names = [mapping(tool.get("function") or tool, "tool").get("name") for tool in listed]
            return MODES.get(str(limited.get("mode"))), names
        case {"arguments": _}:  # a data set's expected call
            pass
        case {"function": {"name": name}} | {"name": name} | {"toolName": name}:
            return "required", [name]
        case str(word) | {"type": str(word)}:
            word = word.strip().strip('"')
            # LangChain takes a tool's bare name.
            return (MODES[word.lower()], []) if word.lower() in MODES else ("required", [word])
    return None, []


def _tool(tool: Fields, unread: list[str]) -> Fields:
    if tool.get("type", "function") != "function" and "input_schema" not in tool:
        raise LeftOut(OWN_TOOL)
    given = mapping(tool.get("function"), "function") or tool
    unread += left_in(tool | given, TOOL_FIELDS)
    function: Fields = {"name": text(given.get("name"), "a tool's name")}
    if given.get("description"):
        function["description"] = text(given["description"], "a tool's description")
    if schema := mapping(next(filter(None, map(given.get, SCHEMA_FIELDS)), None), "parameters"):
        function["parameters"] = clean(schema)
    if given.get("strict") is True:
        function["strict"] = True
    return {"type": "function", "function": function}


def take_response_format(request: Fields, unread: list[str]) -> Fields | None:
    """From chat's `response_format`, Responses' `text` or Anthropic's `output_config`."""
    if request.keys().isdisjoint(FORMAT_FIELDS + FORMAT_HOLDERS):
        return None
    given = None
    for name in FORMAT_FIELDS:
        given = given or request.pop(name, None)
    for name in FORMAT_HOLDERS:
        if not given and isinstance(settings := unpacked(request.get(name)), dict):
            del request[name]
            given = settings.get("format")
            unread += (f"{name}.{key}" for key in left_in(settings, ("format",)))
    given = mapping(given, "response_format")
    if given and "type" not in given:
        unread.append("response_format")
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
