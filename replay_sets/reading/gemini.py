"""Gemini's requests, in the terms that the other readers know.

Its REST API spells names as in `systemInstruction`, and its SDKs as in `system_instruction`.
"""

import re
from typing import Any

from replay_sets.reading.errors import NO_SCHEMA, OWN_TOOL, STORED_ELSEWHERE, LeftOut
from replay_sets.reading.values import Fields, clean, mapping, objects, unpacked

# The fields of a request, as a table's header gives them.
HEADERS = {
    name.replace("_", ""): name
    for name in ("system_instruction", "generation_config", "tool_config", "cached_content")
}
NUMBERS = re.compile("(min|max)(Items|Length|Properties)")  # which Gemini may write as text


def request_in(given: Fields) -> Fields:
    """Also for a logger's own `messages`, with Gemini's `config` beside them."""
    request = _fields(given, "contents")
    for name in ("config", "generation_config"):
        request = _fields(request.pop(name, None), name) | request
    if request.get("cached_content"):
        raise LeftOut(STORED_ELSEWHERE)
    if "contents" in request:
        request["messages"] = _turns(request.pop("contents"))
    if system := request.pop("system_instruction", None):
        request["system"] = [part for turn in _turns(system) for part in _listed(turn["parts"])]
    if tools := objects(request.get("tools"), "tools"):
        request["tools"] = [function for tool in tools for function in _functions(tool)]
    config = _fields(request.pop("tool_config", None), "tool_config")
    if calling := _fields(config.pop("function_calling_config", None), "tool_config"):
        mode = str(calling.get("mode", "auto")).lower().replace("validated", "auto")
        tools = [{"name": name} for name in _listed(calling.get("allowed_function_names", []))]
        request["tool_choice"] = {"type": "allowed_tools", "mode": mode, "tools": tools}
    if schema := _take_schema(request, "response_json_schema", "response_schema"):
        request["response_format"] = {"type": "json_schema", "schema": schema}
    if request.get("response_mime_type") == "application/json":
        del request["response_mime_type"]
        request.setdefault("response_format", {"type": "json_object"})
    return config | request


def block(given: Fields) -> Fields:
    """One of a turn's `parts`, as Anthropic has it."""
    part = _fields(given, "parts")
    part.pop("thought_signature", None)  # which only the model that wrote it can use
    if part.pop("thought", None):
        return {"type": "thinking"}
    if call := _fields(part.pop("function_call", None), "function_call"):
        return part | call | {"type": "tool_use"}
    if result := _fields(part.pop("function_response", None), "function_response"):
        answer = {"tool_use_id": result.pop("id", None), "content": result.pop("response", None)}
        return part | result | answer | {"type": "tool_result"}
    media = _fields(part.pop("inline_data", None) or part.pop("file_data", None), "inline_data")
    if str(media.get("mime_type")).startswith("image/"):
        return part | {"type": "image", "source": media | {"url": media.get("file_uri")}}
    return part | {"type": "text" if "text" in part else "other"}


def _fields(given: Any, name: str) -> Fields:
    """In the SDKs' spelling, and without the nulls that they write for all that is not set."""
    found = mapping(given, name).items()
    return {HEADERS.get(key) or _snake_case(key): each for key, each in found if each is not None}


def _snake_case(name: str) -> str:
    return re.sub("(?<=[a-z])[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _turns(contents: Any) -> list[Fields]:
    """The SDKs also take a text, a part or a list of them for the user's turn."""
    found = unpacked(contents)
    if isinstance(contents, str) and "parts" not in contents:
        found = contents
    listed = _listed(found)
    if not any(isinstance(each, dict) and "parts" in each for each in listed):
        listed = [{"parts": listed}]
    turns = (
        each if isinstance(each, dict) and "parts" in each else {"parts": [each]} for each in listed
    )
    return [turn | {"role": turn.get("role") or "user"} for turn in turns]


def _functions(tool: Fields) -> list[Fields]:
    if "function" in tool or "name" in tool:  # a logger has put it in OpenAI's shape
        return [tool]
    kinds = _fields(tool, "tools")
    declared = objects(kinds.pop("function_declarations", None), "function_declarations")
    if kinds:
        raise LeftOut(OWN_TOOL)
    functions = [_fields(each, "function_declarations") for each in declared]
    for function in functions:
        function["parameters"] = _take_schema(function, "parameters_json_schema", "parameters")
    return functions


def _take_schema(fields: Fields, standard: str, own: str) -> Fields | None:
    """A JSON Schema, from the field that holds one or from that in Gemini's own dialect."""
    given = unpacked(fields.pop(standard, None) or fields.get(own))
    is_own = fields.pop(own, None)
    if given and not isinstance(given, dict):  # the name of a Python class
        raise LeftOut(NO_SCHEMA)
    return _json_schema(clean(given)) if is_own else given


def _json_schema(own: Any) -> Any:
    if not isinstance(own, dict):
        return [_json_schema(each) for each in own] if isinstance(own, list) else own
    schema: Fields = {}
    for written, value in own.items():
        name = re.sub("_([a-z])", lambda letter: letter[1].upper(), written)
        if name in ("properties", "$defs") and isinstance(value, dict):
            schema[name] = {key: _json_schema(each) for key, each in value.items()}
        elif name in ("items", "anyOf", "additionalProperties") and value is not None:
            schema[name] = _json_schema(value)
        elif value is not None:
            is_number = NUMBERS.fullmatch(name) and re.fullmatch("[0-9]{1,9}", str(value))
            schema[name] = int(value) if is_number else value
    nullable = schema.pop("nullable", False)
    if isinstance(kind := schema.get("type"), str):
        schema["type"] = [kind.lower(), "null"] if nullable else kind.lower()
    # Other providers keep the order in which the properties are given.
    order, properties = _listed(schema.pop("propertyOrdering", [])), schema.get("properties")
    if isinstance(properties, dict):
        first = {name: properties[name] for name in map(str, order) if name in properties}
        schema["properties"] = first | properties
    return schema
