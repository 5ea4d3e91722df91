"""What the spans of one export say about each other.

A span's parent may come in a later export. Then both stand alone, joined only by their trace's id.

A call that both log is then read twice, and lacks what only the parent logs, such as `session.id`.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from replay_sets.items import last_question
from replay_sets.reading import spans
from replay_sets.reading.errors import LeftOut, Unreadable
from replay_sets.reading.messages import conversation
from replay_sets.reading.values import Fields

GENERATIONS = 8  # how far up a span's ancestors are looked at
# An application names its conversation on an outer span, and Vercel's AI SDK its schema.
INHERITED = ("gen_ai.conversation.id", "session.id", "ai.schema")
LITELLM_RAW = "raw_gen_ai_request"
ONLY_IN_RAW = ("response_format", "tool_choice")

Key = tuple[str, str]


def related(export: list[Fields]) -> list[Fields]:
    """Give each call what its relatives know of it, and mark those that another span logs too."""
    known = {(span["trace_id"], span["span_id"]): span for span in export if span["span_id"]}
    is_call = cache(lambda key: spans.is_call(known[key]))
    question = cache(lambda key: _question(known[key]))
    for key, span in known.items():
        if span["name"] == LITELLM_RAW:
            if parent := known.get((span["trace_id"], span["parent_span_id"])):
                parent["attributes"].setdefault(spans.SETTINGS, _raw_settings(span))
        elif span["parent_span_id"] and is_call(key):
            for outer in _ancestors(span, known):
                given = known[outer]["attributes"]
                for name in filter(given.__contains__, INHERITED):
                    span["attributes"].setdefault(name, given[name])
                if is_call(outer) and question(outer):
                    # The inner one has the request as it was sent, if it can be read at all.
                    if question(key) == question(outer):
                        known[outer][spans.REPEATS] = True
                    elif not question(key) and outer[1] == span["parent_span_id"]:
                        span[spans.REPEATS] = True
    return export


def _ancestors(span: Fields, known: dict[Key, Fields]) -> Iterator[Key]:
    seen = [span["span_id"]]
    while len(seen) <= GENERATIONS and span["parent_span_id"] not in seen:
        if (key := (span["trace_id"], span["parent_span_id"])) not in known:
            return
        span = known[key]
        seen.append(span["span_id"])
        yield key


def _question(span: Fields) -> str:
    with suppress(LeftOut, Unreadable):
        request = spans.logged_request(span)
        turns = request.get("messages") or [{"role": "user", "content": request.get("prompt")}]
        return last_question(conversation(turns, []))
    return ""


def _raw_settings(span: Fields) -> Fields:
    """They are named as in `llm.openai.response_format`."""
    found = {name.rpartition(".")[2]: value for name, value in span["attributes"].items()}
    return {name: found[name] for name in ONLY_IN_RAW if found.get(name) not in (None, "None")}
