"""Checks from other tools' files."""

import re
from typing import Any

from replay_sets.checks import parse_checks

_ASSERTION = re.compile(r"(not-)?([a-z0-9-]+)(?:\([\d.]+\))?(?::(.*))?", re.DOTALL)

# promptfoo's assertions that run code, call a model or measure something other than the text.
_NOT_CHECKS = re.compile(
    r"javascript|fn|eval|python|ruby|file|webhook|grade|llm-rubric|g-eval|pi|similar|classifier"
    r"|factuality|moderation|guardrails|answer-relevance|select-best|max-score|cost|latency"
    r"|levenshtein|bleu|gleu|meteor|finish-reason|is-refusal|(is|contains)-(xml|sql|html)"
    r"|(model-graded|context|conversation|trace|is-valid|rouge|search)-.+|perplexity(-score)?"
)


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


def from_promptfoo(expected: str) -> list[dict[str, Any]]:
    """The check in an `__expected` cell. None where it is blank, or needs code or a model."""
    if not expected.strip():
        return []
    if assertion := _ASSERTION.fullmatch(expected.strip()):
        negate, kind, value = assertion.groups("")
        if _NOT_CHECKS.fullmatch(kind):
            return []
        if check := _translate(kind, value.strip()):
            return parse_checks(check | {"negate": bool(negate)})
    return parse_checks({"type": "equals", "value": expected})


def _translate(kind: str, value: str) -> dict[str, Any] | None:
    if search := re.fullmatch(r"(i?)contains(?:-(all|any))?", kind):
        return {
            "type": "contains",
            "value": [part.strip() for part in value.split(",")] if search[2] else value,
            "match": search[2] or "all",
            "ignore_case": bool(search[1]),
        }
    if kind in ("is-json", "contains-json"):
        schemas = parse_checks(f'{{"type": "json", "schema": {value or "null"}}}')
        return schemas[0] | {"where": "whole" if kind == "is-json" else "anywhere"}
    checks: dict[str, dict[str, Any]] = {
        "equals": {"type": "equals", "value": value},
        "starts-with": {"type": "starts_with", "value": value},
        "regex": {"type": "regex", "pattern": value},
        "word-count": {"type": "words", "min": value, "max": value},
    }
    return checks.get(kind)
