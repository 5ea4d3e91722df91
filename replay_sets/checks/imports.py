"""Checks from other tools' files.

A promptfoo assertion becomes a check only if that judges as promptfoo does. `contains-json` is the
exception: it is stricter here, since it takes no YAML or cut-off object.
"""

import json
import re
from typing import Any

from replay_sets.checks import parse_checks

_ASSERTION = re.compile(r"(?P<type>[a-z][a-z0-9-]*)(?:\([\d.]+\))?(?::(?P<value>.*))?", re.DOTALL)
# The types that an `__expected` cell may name.
_TYPES = re.compile(
    r"equals|i?contains(-all|-any)?|starts-with|regex|word-count|(is|contains)-(json|xml|sql|html)"
    r"|javascript|fn|eval|python|ruby|webhook|grade|llm-rubric|g-eval|pi|similar|classifier"
    r"|factuality|moderation|guardrails|answer-relevance|select-best|max-score|cost|latency"
    r"|levenshtein|bleu|gleu|meteor|finish-reason|is-refusal|perplexity(-score)?|trajectory|promptfoo"
    r"|tool-call-f1|skill-used"
    r"|(model-graded|agent|context|conversation|trace|is-valid|rouge|search)-.+"
)
# One of the texts that commas part, in quotes or not.
_LISTED = re.compile(r'"((?:\\.|""|[^"])*+)"|([^,\s][^,]*)', re.DOTALL)
_ESCAPE = re.compile(r'(?:\\(?=["\\])|"(?="))(.)')
# Of a regular expression: an escape, a class, inline flags or the end.
_JAVASCRIPT_TOKEN = re.compile(r"\\.|\[(?:\\.|[^]\\])*+\]?|\(\?[a-zA-Z]|\$", re.DOTALL)
_NOT_JAVASCRIPT = re.compile(r"\\(?![bBdDwWsSfnrtvux])[a-zA-Z]|^\(|^\[\^?\]")


def from_ifeval(row: dict[str, Any]) -> list[dict[str, Any]]:
    """A check for each of the row's `instruction_id_list`, with its entry of `kwargs`."""
    names, arguments = row.get("instruction_id_list"), row.get("kwargs")
    if not (
        isinstance(names, list)
        and isinstance(arguments, list)
        and len(names) == len(arguments)
        and all(isinstance(given, dict) for given in arguments)
    ):
        raise ValueError("kwargs must hold one object for each entry of instruction_id_list")
    # Hugging Face's copy lists every argument for every instruction, the unused ones as null.
    used = [{k: v for k, v in given.items() if v is not None} for given in arguments]
    return parse_checks(
        [{"type": "ifeval", "id": n, "kwargs": k} for n, k in zip(names, used, strict=True)]
    )


def assertion_in(cell: str) -> dict[str, Any]:
    """The assertion in a promptfoo `__expected` cell. Text that names no type is to be equalled."""
    if found := _ASSERTION.fullmatch(cell):
        kind, value = found["type"].removeprefix("not-"), found["value"]
        # promptfoo keeps adding types, and names them as in `tool-call-f1`.
        if _TYPES.fullmatch(kind) or ("-" in kind and value is not None):
            return {"type": found["type"], "value": value and value.strip()}
    return {"type": "equals", "value": cell}


def promptfoo_check(kind: str, value: Any) -> dict[str, Any] | None:
    """The check that passes the same answers as an assertion, if there is one."""
    try:
        check = _translate(kind.removeprefix("not-"), value)
        return parse_checks(check | {"negate": kind.startswith("not-")})[0] if check else None
    except ValueError:
        return None


def _translate(kind: str, value: Any) -> dict[str, Any] | None:
    if search := re.fullmatch(r"(i?)contains(?:-(all|any))?", kind):
        if search[2] and isinstance(value, str):
            listed = _LISTED.findall(value)
            value = [bare.strip() or _ESCAPE.sub(r"\1", quoted) for quoted, bare in listed]
        texts = list(map(_text, value if search[2] and isinstance(value, list) else [value]))
        how = {"match": search[2] or "all", "ignore_case": bool(search[1])}
        return {"type": "contains", "value": texts} | how
    match kind, value:
        case "is-json" | "contains-json", _:
            schema = json.loads(value) if value and isinstance(value, str) else value or None
            where = "whole" if kind == "is-json" else "objects"
            return {"type": "json", "schema": schema, "where": where}
        case "equals", dict() | list():
            return {"type": "json", "schema": {"const": value}}
        case "equals" | "starts-with", _:
            return {"type": kind.replace("-", "_"), "value": _text(value), "exact": True}
        case "regex", str():
            return {"type": "regex", "pattern": _JAVASCRIPT_TOKEN.sub(_in_python, value)}
        case "word-count", _:
            counts = value if isinstance(value, dict) else {"min": value, "max": value}
            return counts | {"type": "words", "by_spaces": True}
    return None


def _text(value: Any) -> str:
    """As JavaScript writes it."""
    if isinstance(value, str):
        return value
    if not isinstance(value, int | float):
        raise ValueError("it is no text")
    return json.dumps(value).removesuffix(".0")


def _in_python(token: re.Match[str]) -> str:
    """In JavaScript, `$` is only the very end, and digits and word characters are ASCII."""
    if _NOT_JAVASCRIPT.search(token[0].replace("\\\\", "")):
        raise ValueError("JavaScript reads it otherwise")
    if token[0] == "$":
        return r"\Z"
    return f"(?a:{token[0]})" if re.search(r"\\[dDwWbB]", token[0]) else token[0]
