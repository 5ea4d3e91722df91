"""A prompt before it is stored, and the line that it is in an export."""

import json
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from hashlib import blake2b
from itertools import combinations
from typing import Any

import orjson

from models_registry.wire.messages import images_of, parts, text_of
from models_registry.wire.types import Message
from replay_sets.metadata import Metadata, without_stamps

# A model writes a schema's properties in the order given, so these keep theirs.
ORDERED = ("tools", "response_format")
# JSON allows these raw, but many readers of JSON Lines take them for line ends.
LINE_ENDS = {"\x85": "\\u0085", "\u2028": "\\u2028", "\u2029": "\\u2029"}

_as_given = json.JSONEncoder(ensure_ascii=False).encode
_sorted = json.JSONEncoder(ensure_ascii=False, sort_keys=True).encode


@dataclass(kw_only=True)
class Item:
    """The fields of a `Prompt`. Without a key, it is numbered when stored."""

    key: str = ""
    messages: list[Message]
    category: str = ""
    tools: list[dict[str, Any]] | None = None
    tool_choice: str | dict[str, Any] | None = None
    response_format: dict[str, Any] | None = None
    checks: list[dict[str, Any]] = field(default_factory=list)
    reference: str = ""
    metadata: Metadata = field(default_factory=dict)
    meta: dict[str, Any] = field(default_factory=dict)
    model_labelled: bool = False
    count: int = 1
    conversation_id: int = 0

    @property
    def size(self) -> int:
        return sum([len(holder[name]) for _, holder, name in _text_places(self.messages)])

    @property
    def has_images(self) -> bool:
        return any(part["type"] != "text" for message in self.messages for part in parts(message))

    def texts(self) -> Iterator[tuple[str, str]]:
        """Each text that is sent, after the role that it has."""
        for role, holder, name in _text_places(self.messages):
            yield role, holder[name]

    def fingerprint(self) -> bytes:
        """The same for two items that are one prompt, to a model and to an application."""
        return with_metadata(self.request_fingerprint(), self.metadata)

    def request_fingerprint(self) -> bytes:
        """The same for two items that send a model the same request."""
        request: list[Any] = [self.messages, self.tools, self.response_format]
        if self.tool_choice:  # only then, since fingerprints seed the stand-ins of scrubbing
            request.append(self.tool_choice)
        return _digest(request)

    def line(self) -> bytes:
        """Its line in an export. A set's hash is the SHA-256 of these lines."""
        shown = {"id": self.key, "messages": self.messages, "category": self.category}
        shown |= {name: value for name in EXTRAS if (value := getattr(self, name))}
        if self.count == 1:
            del shown["count"]
        text = ", ".join(
            f'"{name}": {(_as_given if name in ORDERED else _sorted)(value)}'
            for name, value in shown.items()
        )
        for raw, escaped in LINE_ENDS.items():
            text = text.replace(raw, escaped)
        return f"{{{text}}}\n".encode()

    def record(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FIELDS}


FIELDS = tuple(each.name for each in fields(Item))
EXTRAS = tuple(name for name in FIELDS if name not in ("key", "messages", "category"))
REQUEST_FIELDS = ("messages", "tools", "tool_choice", "response_format")
JSON_COLUMNS = ("messages", "tools", "response_format", "checks")
CSV_COLUMNS = ("id", "category", "prompt", "reference", *JSON_COLUMNS)
# A table with all the columns in one of these is a set's export, though others were deleted.
CSV_MARKS = (frozenset(CSV_COLUMNS[1:5]), *map(frozenset, combinations(CSV_COLUMNS, 6)))


def with_metadata(request_fingerprint: bytes, metadata: Metadata) -> bytes:
    """The fingerprint of the prompt that has this request and this metadata."""
    telling = metadata and without_stamps(metadata)
    return _digest([request_fingerprint.hex(), telling]) if telling else request_fingerprint


def _digest(value: Any) -> bytes:
    return blake2b(orjson.dumps(value, option=orjson.OPT_SORT_KEYS), digest_size=16).digest()


def is_exported(record: dict[str, Any]) -> bool:
    """Whether a file's record is laid out just as Unseat exports a prompt.

    An export has no mark of its own, since its bytes are the set's hash. But a log hardly ever
    has these fields in this order and no others, with each turn's `content` before its `role`.
    """
    names, turns = tuple(record), record.get("messages")
    if names[: len(CSV_COLUMNS)] == CSV_COLUMNS:
        return set(names[len(CSV_COLUMNS) :]) <= set(EXTRAS)
    return (
        names[:3] == ("id", "messages", "category")
        and set(names[3:]) <= set(EXTRAS)
        and isinstance(turns, list)
        and all(
            isinstance(each, dict) and list(each) == sorted(each)
            for each in (*turns, record.get("metadata", {}))
        )
    )


def _text_places(messages: list[Message]) -> Iterator[tuple[str, dict[str, Any], str]]:
    for message in messages:
        content = message.get("content")
        if isinstance(content, str):
            yield message["role"], message, "content"
        elif content:
            yield from ((message["role"], part, "text") for part in content if "text" in part)
        for call in message.get("tool_calls") or ():
            yield "tool arguments", call["function"], "arguments"


def with_texts(item: Item, texts: Mapping[int, str]) -> Item:
    """A copy with some texts changed, each named by its place in `Item.texts`."""
    messages = deepcopy(item.messages)
    for place, (_, holder, name) in enumerate(_text_places(messages)):
        holder[name] = texts.get(place, holder[name])
    return replace(item, messages=messages)


def last_question(messages: list[Message]) -> str:
    """The text of the last user turn."""
    return next((text_of(turn) for turn in reversed(messages) if turn["role"] == "user"), "")


def with_last_question(messages: list[Message], text: str) -> list[Message]:
    """A copy whose last user turn has this text, after any images that it had."""
    place = max((n for n, turn in enumerate(messages) if turn["role"] == "user"), default=None)
    if place is None:
        return [*messages, {"role": "user", "content": text}]
    images = images_of(turn := messages[place])
    content = [*images, {"type": "text", "text": text}] if images else text
    return [*messages[:place], turn | {"content": content}, *messages[place + 1 :]]


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with each of its strings changed, but not its keys."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [map_text(each, change) for each in value]
    if isinstance(value, dict):
        return {key: map_text(each, change) for key, each in value.items()}
    return value


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)
