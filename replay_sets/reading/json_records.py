"""JSON Lines, a JSON list or an API's page of results, one record at a time."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from replay_sets import limits
from replay_sets.reading.errors import Unreadable
from replay_sets.reading.unread import left_in
from replay_sets.reading.values import DECODER, TOO_DEEP

WRAPPERS = (
    "data", "requests", "runs", "observations", "examples", "tests", "prompts", "items", "rows",
    "events",
)  # fmt: skip
OWN_PROMPT = {"prompt", "messages", "input", "inputs", "instruction", "question", "run_type"}
CHUNK = 1 << 18
SPACE = re.compile(r"[\s\ufeff]*")
TOO_LONG = (
    f"this record is longer than {limits.ROW_CHARACTERS:,} characters."
    " Give one record a line, or a list of records."
)


class Scanner:
    """A window on the text that holds little more than the value being read."""

    def __init__(self, stream: IO[str]) -> None:
        self.stream, self.window, self.at, self.line = stream, "", 0, 1

    def peek(self) -> str:
        """The next character that is not space, or nothing at the end."""
        for _ in range(limits.ROW_CHARACTERS // CHUNK):
            self.move_to(SPACE.match(self.window, self.at).end())  # type: ignore[union-attr]
            if self.at < len(self.window) or not self._widen():
                return self.window[self.at : self.at + 1]
        raise Unreadable(TOO_LONG)

    def skip(self, character: str) -> bool:
        found = self.peek() == character
        self.at += found
        return found

    def value(self) -> Any:
        while True:
            try:
                value, end = DECODER.raw_decode(self.window, self.at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos > len(self.window) - 12
                if not (cut and self._widen()):
                    raise Unreadable(f"the JSON that starts here {_fault(error)}") from None
            except RecursionError:
                raise Unreadable(TOO_DEEP) from None
            except ValueError:
                raise Unreadable("it holds a number too long to read.") from None
            else:
                self.move_to(end)
                return value

    def move_to(self, end: int) -> None:
        self.line += self.window.count("\n", self.at, end)
        self.at = end

    def _widen(self) -> bool:
        rest = self.window[self.at :]
        if len(rest) > limits.ROW_CHARACTERS:
            raise Unreadable(TOO_LONG)
        more = self.stream.read(min(max(CHUNK, len(rest)), limits.ROW_CHARACTERS + 1 - len(rest)))
        self.window, self.at = rest + more, 0
        return bool(more)


def _fault(error: json.JSONDecodeError) -> str:
    if error.msg.startswith("Unterminated") or error.doc[error.pos : error.pos + 1] in ("\n", ""):
        return "is cut off. Mend or delete that line, and try again."
    return f"is broken ({error.msg.removesuffix(' at')})."


def json_records(stream: IO[str], unread: set[str]) -> Iterator[tuple[str, Any]]:
    """Each record, after its place in the file. `unread` gets the fields beside a list of them."""
    scanner = Scanner(stream)
    try:
        if scanner.skip("["):
            yield from _listed(scanner)
        while scanner.peek():
            line, record = scanner.line, scanner.value()
            if (wrapper := _wrapper(record)) is None:
                yield f"Line {line}", record
            else:
                unread.update(left_in(record, (wrapper,)))
                yield from (_numbered(n, line, each) for n, each in enumerate(record[wrapper], 1))
    except Unreadable as error:
        raise error.at(f"Line {scanner.line}") from None


def _listed(scanner: Scanner) -> Iterator[tuple[str, Any]]:
    number = 0
    while not scanner.skip("]"):
        number += 1
        yield _numbered(number, scanner.line, scanner.value())
        if not scanner.skip(",") and scanner.peek() != "]":
            raise Unreadable("the JSON list needs a comma or a closing bracket here.")


def _numbered(number: int, line: int, record: Any) -> tuple[str, Any]:
    place = f"Record {number} (line {line})"
    return place, {"prompt": record} if isinstance(record, str) else record


def _wrapper(record: Any) -> str | None:
    """The field that holds a list of records, if this is no record itself."""
    if not isinstance(record, dict) or not OWN_PROMPT.isdisjoint(record):
        return None
    return next((name for name in WRAPPERS if isinstance(record.get(name), list)), None)
