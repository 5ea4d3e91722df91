"""Server-sent events, split as bytes: text splitters also break at U+2028, which JSON allows."""

import codecs
import json
from typing import Any

import orjson


class Events:
    """Turns network reads into the data of whole events."""

    def __init__(self) -> None:
        self._partial: list[bytes] = []
        self._data: list[bytes] = []
        self._stray: list[bytes] = []
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[bytes]:
        if self._after_cr and chunk.startswith(b"\n"):
            chunk = chunk[1:]
        self._after_cr = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        unfinished = lines.pop() if lines and chunk[-1] not in b"\r\n" else None
        if self._partial and lines:
            lines[0] = b"".join([*self._partial, lines[0]])
            self._partial.clear()
        if unfinished:
            self._partial.append(unfinished)
        return self._read(lines)

    def close(self) -> list[bytes]:
        """A last event that lacked its blank line."""
        return self._read([b"".join(self._partial), b""])

    def stray(self) -> bytes:
        """The lines that were no part of an event: a bare error, or a reply sent whole."""
        return b"\n".join(self._stray)

    def _read(self, lines: list[bytes]) -> list[bytes]:
        events, data = [], self._data
        for line in lines:
            if not line:
                if event := b"\n".join(data).strip():
                    events.append(event)
                data.clear()
            elif line.startswith(b"data:"):
                data.append(line[5:])
            elif line.startswith(b"error:"):  # older llama.cpp
                events.append(b'{"error":%b}' % line[6:])
            elif line.startswith(codecs.BOM_UTF8):
                events += self._read([line.lstrip(codecs.BOM_UTF8)])
            elif not line.startswith((b":", b"event:", b"id:", b"retry:")):
                self._stray.append(line)
        return events


def parse(data: bytes) -> Any:
    """JSON, even with the lone surrogates and broken UTF-8 that some servers send."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return json.loads(data.decode(errors="replace"), strict=False)
