"""Asking for JSON where a provider can't enforce the prompt's schema as it is written.

Anthropic enforces only closed schemas. One that closing would narrow is given whole in the system
prompt: one with a free-form map, a value of any type, a tuple, recursion or a multi-part `allOf`.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from models_registry.wire import messages
from models_registry.wire.types import Request

JSON_ONLY = "Reply with JSON and nothing else, not even a code fence."
FOLLOW_SCHEMA = "The reply must be JSON that follows this JSON Schema:"

# The part of JSON Schema that Anthropic enforces.
ENFORCED = {"type", "enum", "const", "required", "$ref", "title", "description"}
ENFORCED_VALUES: dict[str, tuple[Any, ...]] = {
    "minItems": (0, 1),
    "format": (
        "date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid",
    ),
}  # fmt: skip
ALTERNATIVES = ("anyOf", "oneOf", "allOf")
# These allow keys, items or values that a closed schema would forbid.
WIDENING = {
    "additionalProperties", "patternProperties", "unevaluatedProperties", "propertyNames",
    "prefixItems", "additionalItems", "nullable", "if", "dependentSchemas", "dependencies",
}  # fmt: skip


class Unenforceable(Exception):
    """Enforcing this schema would rule out answers that it allows."""


def loosened(request: Request) -> Request:
    """With one step less enforced, and asked for in words: any JSON for a schema, else any text."""
    if schema := messages.response_schema(request):
        words = f"{FOLLOW_SCHEMA}\n{json.dumps(schema, ensure_ascii=False)}"
        told = messages.with_instruction(request, words)
        if schema.get("type") == "object":
            return replace(told, response_format={"type": "json_object"})
        request = told
    return replace(messages.with_instruction(request, JSON_ONLY), response_format=None)


def closed(schema: dict[str, Any]) -> dict[str, Any]:
    """As Anthropic takes it: objects closed, and limits on values moved into descriptions."""
    _refuse_recursion(schema)
    return _closed(schema)


def _closed(schema: Any) -> dict[str, Any]:
    if not isinstance(schema, dict) or _is_open(schema):
        raise Unenforceable
    kept: dict[str, Any] = {}
    in_words = []
    for key, value in schema.items():
        if key in ("properties", "$defs", "definitions"):
            kept[key] = {name: _closed(inner) for name, inner in value.items()}
        elif key in ALTERNATIVES:
            kept[key.replace("one", "any")] = [_closed(inner) for inner in value]
        elif key == "items":
            kept[key] = _closed(value)
        elif key in ENFORCED or value in ENFORCED_VALUES.get(key, ()):
            kept[key] = value
        elif key not in ("additionalProperties", "$schema"):
            in_words.append(f"{key}: {value}")
    if "object" in kept.get("type", ""):
        kept = {"properties": {}, **kept, "additionalProperties": False}
    if in_words:
        kept["description"] = f"{kept.get('description', '')}\n\n{{{', '.join(in_words)}}}".lstrip()
    return kept


def _is_open(schema: dict[str, Any]) -> bool:
    """Whether it leaves the model to choose keys or types, or merges the keys of several parts."""
    types, named = schema.get("type", ""), schema.get("properties", {})
    if any(schema.get(key, False) is not False for key in WIDENING):
        return True
    if schema.keys() & {"$ref", *ALTERNATIVES}:
        return bool("object" in types or named) or len(schema.get("allOf", ())) > 1
    if values := schema.get("enum", [schema["const"]] if "const" in schema else []):
        return any(isinstance(value, dict | list) for value in values)
    if "object" in types:
        free_form = not named and "additionalProperties" not in schema
        return free_form or not named.keys() >= set(schema.get("required", ()))
    return not types or ("array" in types and "items" not in schema)


def _refuse_recursion(schema: dict[str, Any]) -> None:
    """Also refuses a reference to anything but one of the schema's own definitions."""
    uses = {
        f"#/{group}/{name}": set(_references(definition))
        for group in ("$defs", "definitions")
        for name, definition in schema.get(group, {}).items()
    }
    if not uses.keys() >= set(_references(schema)):
        raise Unenforceable
    try:
        TopologicalSorter(uses).prepare()
    except CycleError:
        raise Unenforceable from None


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and isinstance(node.get("$ref"), str):
        yield node["$ref"]
    if isinstance(node, dict | list):
        for inner in node.values() if isinstance(node, dict) else node:
            yield from _references(inner)
