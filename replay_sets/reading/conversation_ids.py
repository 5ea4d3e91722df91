"""Finding the ids by which a row says what conversation or trace it belongs to."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from replay_sets.reading.values import unpacked

# In the order in which they are trusted. A name counts by its ending, without case or punctuation,
# so `sessionId`, `litellm_session_id` and `gen_ai.conversation.id` are all found.
CONVERSATION_IDS = ("conversation_id", "thread_id", "chat_id", "session_id")
TRACE_IDS = ("trace_id", "root_span_id")
# Where loggers keep ids, when not beside the request.
HOLDERS = ("metadata", "requester_metadata", "extra", "attributes", "body", "params")
DEEPEST = 2  # as in LangSmith's `extra.metadata`
PLACEHOLDERS = {"", "-", "none", "null", "nan", "na", "n/a", "undefined", "unknown", "default"}


def ids_in(record: dict[str, Any]) -> set[tuple[str, str]]:
    """Each id, after its kind: one of `CONVERSATION_IDS` or `TRACE_IDS`."""
    found = set()
    for kind, value, depth in _ids(record, 0):
        if kind == "session_id" and not depth:
            if "run_type" in record:  # LangSmith's name for the project
                continue
            if "call_type" in record:  # LiteLLM fills it with the trace's id, if it has no other
                kind = "trace_id"
        found.add((kind, value))
    return found


def _ids(fields: dict[str, Any], depth: int) -> Iterator[tuple[str, str, int]]:
    for name, value in fields.items():
        kind = _kind_of(name)
        if kind in HOLDERS:
            if depth < DEEPEST and isinstance(inner := unpacked(value), dict):
                yield from _ids(inner, depth + 1)
        elif kind and _is_id(value):
            yield kind, str(value).strip(), depth


def names_an_id(name: str) -> bool:
    return _kind_of(name) in (*CONVERSATION_IDS, *TRACE_IDS)


def _is_id(value: Any) -> bool:
    return type(value) in (str, int, float) and str(value).strip().lower() not in PLACEHOLDERS


@lru_cache(maxsize=4096)
def _kind_of(name: str) -> str:
    """The kind of id or the holder that a field's name stands for, if any."""
    name = name.strip().lower()
    if name in HOLDERS:
        return name
    if name == "thread.id":  # in OpenTelemetry, a thread of the operating system
        return ""
    letters = re.sub("[^a-z]", "", name)
    kinds = (*CONVERSATION_IDS, *TRACE_IDS)
    return next((kind for kind in kinds if letters.endswith(kind.replace("_", ""))), "")
