"""What an application is sent for a prompt, in Unseat's shape or in that of a template.

In a template, a placeholder that is a whole string keeps its value's type. No value needs escaping.
"""

import json
import re
from functools import lru_cache
from typing import Any

import jmespath

from models_registry.wire.messages import present, text_of
from models_registry.wire.types import Origin, Request, Target

TELL_PROMPTS_APART = ("id", "prompt", "messages", "metadata")
FIELDS = (*TELL_PROMPTS_APART, "repeat", "model", "tools", "tool_choice", "response_format")

PLACEHOLDER = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")
# A field, and then keys and indexes: metadata."order id", or messages[0].content.
PATH = re.compile(r'([A-Za-z_]\w*)(?:\.[A-Za-z_]\w*|\."[^"\\]+"|\[-?\d+\])*', re.ASCII)
METADATA_NAME = re.compile(r'metadata\.(\w+|"[^"]+")')
STRING_OR_PLACEHOLDER = re.compile(rf'"(?:[^"\\]|\\.)*"|{PLACEHOLDER.pattern}')


def input_for(target: Target, request: Request) -> dict[str, Any]:
    """An endpoint's JSON body, or a function's one argument."""
    origin = request.origin or Origin()
    asked = (text_of(turn) for turn in reversed(request.messages) if turn["role"] == "user")
    return {
        "id": origin.prompt_id,
        "prompt": next(asked, ""),
        "messages": request.messages,
        "metadata": origin.metadata,
        "repeat": origin.repeat,
        "model": target.model,
    } | present(
        tools=request.tools,
        tool_choice=request.tool_choice,
        response_format=request.response_format,
    )


def body_for(target: Target, request: Request) -> Any:
    """Values go into the parsed template, once, so no text can add a field or a placeholder."""
    given = input_for(target, request)
    return _filled(_parsed(target.request_template), given) if target.request_template else given


def check_template(template: str) -> None:
    """Raises ValueError, with the cause."""
    try:
        paths = _paths_in(_parsed(template))
    except json.JSONDecodeError as error:
        raise ValueError(f"It is not JSON. Line {error.lineno}: {error.msg}.") from None
    except RecursionError:
        raise ValueError("It is nested too deeply.") from None
    used = set()
    for path in paths:
        match = PATH.fullmatch(path)
        if not match or match[1] not in FIELDS:
            raise ValueError(
                f"{{{{{path}}}}} is not known. Use {', '.join(FIELDS)}, or a part of one, as in"
                " {{metadata.customer_id}}. Values need no filter: they are always escaped."
            )
        used.add(match[1])
    if used.isdisjoint(TELL_PROMPTS_APART):
        raise ValueError("It would send the same for every prompt. Put {{prompt}} in it.")


def metadata_used_by(template: str) -> set[str]:
    """The names that its placeholders take from a prompt's metadata."""
    found = map(METADATA_NAME.match, _paths_in(_parsed(template)) if template else [])
    return {match[1].strip('"') for match in found if match}


@lru_cache(maxsize=64)
def _parsed(template: str) -> Any:
    """A placeholder that stands outside quotes is taken as a string of its own."""

    def quoted(match: re.Match[str]) -> str:
        return match[0] if match[0].startswith('"') else json.dumps(match[0])

    return json.loads(STRING_OR_PLACEHOLDER.sub(quoted, template))


def _paths_in(part: Any) -> list[str]:
    if isinstance(part, dict):
        if any(map(PLACEHOLDER.search, part)):
            raise ValueError("A placeholder can stand in a value, but not in a field's name.")
        part = list(part.values())
    if isinstance(part, list):
        return [path for each in part for path in _paths_in(each)]
    return PLACEHOLDER.findall(part) if isinstance(part, str) else []


def _filled(part: Any, given: dict[str, Any]) -> Any:
    """A placeholder that is a whole string keeps its value's type. Among words, it is text."""
    if isinstance(part, dict):
        return {name: _filled(value, given) for name, value in part.items()}
    if isinstance(part, list):
        return [_filled(value, given) for value in part]
    if not isinstance(part, str):
        return part
    if whole := PLACEHOLDER.fullmatch(part):
        return jmespath.search(whole[1], given)
    return PLACEHOLDER.sub(lambda match: as_text(jmespath.search(match[1], given)), part)


def as_text(value: Any) -> str:
    """Text as it is, null as nothing, and any other value as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
