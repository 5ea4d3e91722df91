"""Naming whatever a row holds that did not become part of its prompt.

Readers take out of a row what they understand. What is left is named, so a field that a provider
adds tomorrow is reported with no change here.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

from models_registry.wire.text import storable
from replay_sets.reading.conversation_ids import names_an_id
from replay_sets.reading.values import BLANKS, Fields, unpacked

# These say which model was called and how its reply travelled, and not what it was asked.
TRANSPORT = frozenset({"model", "model_name", "_type", "stream", "stream_options", "store"})
MOST_NAMES, LONGEST_NAME = 200, 80
NOT_IMPORTED = "had fields that were not imported:"
IN_METADATA = "had fields kept as metadata, which an application gets and a model does not:"
BESIDE_ROWS = "came from a file with other parts that were not imported:"


def take(fields: Fields, path: str) -> Any:
    """Take out a field, or one inside it. The others inside it then stand as `metadata.task`."""
    end = 0
    while path not in fields and (end := path.find(".", end + 1)) > 0:
        open_up(fields, path[:end])
    return fields.pop(path, None)


def open_up(fields: Fields, name: str) -> None:
    """Replace a field that holds an object by the object's own fields."""
    if name in fields and isinstance(inner := unpacked(fields[name]), dict):
        del fields[name]
        fields.update({f"{name}.{key}": value for key, value in inner.items()})


def left_in(fields: Fields, read: Collection[str] = ()) -> list[str]:
    return [name for name, value in fields.items() if name not in read and value not in BLANKS]


class CountedFields:
    """How many rows had each field of which `note` is true."""

    def __init__(self, note: str) -> None:
        self.note = note
        self.rows: Counter[str] = Counter()
        self._counted_as = lru_cache(256)(self._worth_naming)  # most rows leave the same fields

    def add_row(self, names: Iterable[str]) -> None:
        for name in self._counted_as(tuple(names)):
            self.rows[name] += 1

    def _worth_naming(self, names: tuple[str, ...]) -> set[str]:
        found = set()
        for name in names:
            is_ignored = name.rpartition(".")[2] in TRANSPORT or names_an_id(name)
            if self.note == IN_METADATA or not is_ignored:
                if len(self.rows) < MOST_NAMES:
                    self.rows.setdefault(name, 0)
                found.add(name if name in self.rows else "…")
        return found

    def notes(self) -> dict[str, int]:
        """Fields that as many rows had share a note."""
        by_count = defaultdict(list)
        for name, count in self.rows.items():
            by_count[count].append(name)
        return {naming(self.note, names): count for count, names in by_count.items()}


def beside_the_rows(names: Collection[str], rows: int) -> dict[str, int]:
    """The note on a table's titles, other sheets, or the fields beside a JSON list of records."""
    return {naming(BESIDE_ROWS, sorted(names)[:MOST_NAMES]): rows} if names else {}


def naming(note: str, names: Iterable[str]) -> str:
    shown = (storable(name[:LONGEST_NAME]).replace("`", "'") or "no name" for name in names)
    return f"{note} {', '.join(f'`{name}`' for name in sorted(shown))}"


def names_in(note: str) -> list[str]:
    """The file's own words in a note, which a scrubbed set must not keep as they are."""
    has_names = note.startswith((NOT_IMPORTED, IN_METADATA, BESIDE_ROWS))
    return note.split("`")[1::2] if has_names else []
