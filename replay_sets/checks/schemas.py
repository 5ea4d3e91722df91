"""JSON Schema validation that ends in bounded time and fetches nothing.

A schema is of draft 2020-12, unless `$schema` names another. It gets 1 s on one answer.
"""

import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache
from typing import Any

import jsonschema
import orjson
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from replay_sets.checks import patterns

Errors = Iterator[jsonschema.ValidationError]

_deadline: ContextVar[float] = ContextVar("deadline")


class Schema:
    def __init__(self, schema: dict[str, Any]) -> None:
        draft = jsonschema.validators.validator_for(
            {"$schema": str(schema.get("$schema"))}, jsonschema.Draft202012Validator
        )
        # The library leaves our bounded keywords behind wherever it meets `$schema`.
        schema = {key: value for key, value in schema.items() if key != "$schema"}
        try:
            draft.check_schema(schema, format_checker=None)
            _vet(specification_with(draft.META_SCHEMA["$schema"]).create_resource(schema))
            self.validator = _bounded(draft)(schema, registry=Registry())
            self.accepts({})
        except jsonschema.SchemaError as error:
            where = error.json_path[:200]
            raise ValueError(f"not a JSON schema: at {where}, {error.message[:200]}") from None
        except (RecursionError, TimeoutError):
            raise ValueError("the schema is nested too deeply, or its $refs loop") from None

    def accepts(self, value: Any) -> bool:
        """Raises TimeoutError if it takes too long to tell."""
        _deadline.set(time.thread_time() + 4 * patterns.SECONDS)
        try:
            return bool(self.validator.is_valid(value))
        except (RecursionError, orjson.JSONEncodeError):  # it is nested too deeply
            raise TimeoutError from None


def _vet(root: Resource[Any]) -> None:
    parts = list(_subschemas(root))
    keywords = {keyword for part in parts for keyword in part}
    if {"patternProperties", "unevaluatedProperties"} <= keywords:
        raise ValueError("patternProperties can't be used with unevaluatedProperties")
    if any({"$schema", "$id"} & part.keys() for part in parts[1:]):
        raise ValueError("$schema and $id are allowed only at the top of a schema")
    resolver, known = Registry().resolver_with_root(root), set(map(id, parts))
    for part in parts:
        for pattern in [part.get("pattern", ""), *part.get("patternProperties", ())]:
            patterns.compiled(pattern)
        for ref in (str(part[key]) for key in ("$ref", "$dynamicRef") if key in part):
            try:
                target = resolver.lookup(ref).contents
            except (Unresolvable, TypeError, ValueError):
                target = None
            if id(target) not in known and not isinstance(target, bool):
                raise ValueError(f"$ref {ref[:80]!r} names no definition in this schema")


def _subschemas(resource: Resource[Any]) -> Iterator[dict[str, Any]]:
    if isinstance(resource.contents, dict):
        yield resource.contents
        for child in resource.subresources():
            yield from _subschemas(child)


@cache
def _bounded(draft: Any) -> Any:
    """The draft's validator, with a deadline on each keyword and our own pattern matching."""

    def additional(validator: Any, allowed: Any, value: Any, schema: dict[str, Any]) -> Errors:
        if isinstance(value, dict):
            covered = schema.get("patternProperties", ())
            rest = {k: v for k, v in value.items() if not any(_found(p, k) for p in covered)}
            named = {"properties": schema.get("properties", {})}
            yield from draft.VALIDATORS["additionalProperties"](validator, allowed, rest, named)

    keywords = draft.VALIDATORS | {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": additional,
        "uniqueItems": _unique_items,
    }
    return jsonschema.validators.extend(draft, {k: _timed(f) for k, f in keywords.items()})


def _timed(keyword: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        if time.thread_time() > _deadline.get():
            raise TimeoutError
        return keyword(*arguments)

    return run


_found = _timed(patterns.found)


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Errors:
    if isinstance(value, str) and not _found(pattern, value):
        yield jsonschema.ValidationError("does not match its pattern")


def _pattern_properties(validator: Any, rules: dict[str, Any], value: Any, schema: Any) -> Errors:
    for key in value if isinstance(value, dict) else ():
        for pattern, rule in rules.items():
            if _found(pattern, key):
                yield from validator.descend(value[key], rule)


def _unique_items(validator: Any, unique: bool, value: Any, schema: Any) -> Errors:
    """The library's own compares every two items."""
    if unique and isinstance(value, list):
        distinct = {orjson.dumps(item, option=orjson.OPT_SORT_KEYS) for item in value}
        if len(distinct) < len(value):
            yield jsonschema.ValidationError("has an item twice")
