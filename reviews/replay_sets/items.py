"""A prompt before it is stored, and the line that it is in an export."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from hashlib import blake2b
from typing import Any

import orjson

from models_registry.wire.types import Message

# A model writes a schema's properties in the order given, so these keep theirs.
ORDERED = ("tools", "response_format")
# JSON allows these raw, but many readers of JSON Lines take them for line ends.
LINE_ENDS = {"\x85": "\\u0085", "\u2028": "\\u2028", "\u2029": "\\u2029"}


@dataclass(kw_only=True)
class Item:
    """The fields of a `Prompt`. Without a key, it is numbered when stored."""

    key: str = ""
    messages: list[Message]
    category: str = ""
    tools: list[dict[str, Any]] | None = None
    response_format: dict[str, Any] | None = None
    checks: list[dict[str, Any]] = field(default_factory=list)
    reference: str = ""
    meta: dict[str, Any] = field(default_factory=dict)
    model_labelled: bool = False

    @property
    def size(self) -> int:
        return sum(len(text) for message in self.messages for text in texts_of(message))

    @property
    def has_media(self) -> bool:
        parts = (m["content"] for m in self.messages if isinstance(m.get("content"), list))
        return any(part["type"] != "text" for content in parts for part in content)

    def fingerprint(self) -> bytes:
        """The same for two items that send the same request."""
        request = [self.messages, self.tools, self.response_format]
        return blake2b(orjson.dumps(request, option=orjson.OPT_SORT_KEYS), digest_size=16).digest()

    def line(self) -> bytes:
        """Its line in an export. A set's hash is the SHA-256 of these lines."""
        shown = {"id": self.key, "messages": self.messages, "category": self.category}
        shown |= {name: value for name in EXTRAS if (value := getattr(self, name))}
        text = ", ".join(
            f'"{name}": {json.dumps(value, ensure_ascii=False, sort_keys=name not in ORDERED)}'
            for name, value in shown.items()
        )
        for raw, escaped in LINE_ENDS.items():
            text = text.replace(raw, escaped)
        return f"{{{text}}}\n".encode()


FIELDS = tuple(each.name for each in fields(Item))
EXTRAS = tuple(name for name in FIELDS if name not in ("key", "messages", "category"))


def text_of(message: Message) -> str:
    """What a turn says, without its images and tool calls."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n\n".join(part["text"] for part in content if part["type"] == "text")


def texts_of(message: Message) -> Iterator[str]:
    yield text_of(message)
    for call in message.get("tool_calls") or ():
        yield call["function"]["arguments"]
