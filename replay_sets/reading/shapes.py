"""Telling what shape a record has, and making a prompt of it.

A shape is known by the names of its fields, as `SHAPES` lists them. Of MT-Bench only the first turn
is read, since the second depends on an answer.

A `count` is a whole number: blank means 1, and 0 leaves the row out.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from common.spreadsheets import restored
from models_registry.wire.types import Message
from replay_sets import limits
from replay_sets.checks import parse_checks
from replay_sets.checks.imports import from_ifeval
from replay_sets.items import CSV_MARKS, Item, is_exported, last_question, with_last_question
from replay_sets.metadata import Metadata
from replay_sets.reading import gemini, logs, metadata, spans, values
from replay_sets.reading.errors import LeftOut, NotACall, Unreadable
from replay_sets.reading.messages import conversation
from replay_sets.reading.promptfoo import TestCases
from replay_sets.reading.requests import take_prompt
from replay_sets.reading.tables import LIKELY_HEADERS
from replay_sets.reading.unread import IN_METADATA, NOT_IMPORTED, CountedFields, left_in, take
from replay_sets.reading.values import Fields

Reader = Callable[[Fields], Fields]  # finds the request in a row, and takes out what it uses

ID_COLUMNS = ("id", "uid", "custom_id", "question_id", "request_id", "prompt_id", "key")
CATEGORY_COLUMNS = ("category", "metadata.category", "__metadata:category")
REFERENCE_COLUMNS = ("reference", "reference_answer", "expected_output", "expectedoutput", "ideal")
# What a row may say of its prompt besides the request, by how the columns' names start.
EXTRA_COLUMNS = ("count", "checks", "model_labelled", "instruction_id_list", "assert", "__expected")
CHAT_URLS = ("/completions", "/responses", "/messages")
# Applications log what they like, and nobody can mend one row of an export.
LOGS = ("Langfuse", "Braintrust", "LangSmith", "LiteLLM", "OpenTelemetry")
# These hold a request as it was sent, with the answer elsewhere.
AS_SENT = (*LOGS, "OpenAI Batch", "Anthropic batch", "OpenAI Responses")
COUNTED = (
    "had a `count` over 1, which was read as how often the prompt came."
    " If it means something else, rename the column"
)
EDITED = "had a `prompt` that differs from the last user turn of `messages`, and replaced that turn"


@dataclass(frozen=True)
class Layout:
    """What an admin said of the file. A column may be a path, as in `metadata.task`."""

    prompt_column: str = ""
    category_column: str = ""
    id_column: str = ""
    reference_column: str = ""
    metadata_columns: str = ""
    template: str = ""

    @property
    def chosen_metadata(self) -> list[str] | None:
        """The columns to keep as metadata. None leaves the choice to the reader."""
        names = [name.strip() for name in self.metadata_columns.split(",") if name.strip()]
        return [] if [name.lower() for name in names] == ["none"] else names or None


class Columns:
    """What follows from the names of a record's fields, which most rows of a file share."""

    def __init__(self, written: tuple[str, ...], layout: Layout) -> None:
        self.names = tuple(map(values.column_name, written))
        self.as_written = dict(zip(self.names, written, strict=True))
        self.id = self._present(layout.id_column, ID_COLUMNS)
        self.category = self._present(layout.category_column, CATEGORY_COLUMNS)
        self.reference = self._present(layout.reference_column, REFERENCE_COLUMNS)
        self.metadata = {name: self._paths_to(name) for name in layout.chosen_metadata or ()}
        self.has_extras = any(name.startswith(EXTRA_COLUMNS) for name in self.names)
        self.is_export = self.as_written.keys() >= {"prompt", "messages"} and any(
            self.as_written.keys() >= marks for marks in CSV_MARKS
        )
        self.shape = next((s for s in SHAPES if s[1] <= self.as_written.keys()), None)

    def _present(self, named: str, usual: tuple[str, ...]) -> list[str]:
        paths = (self.path_to(column) for column in ((named,) if named else usual))
        return [path for path in paths if {path, path.partition(".")[0]} & self.as_written.keys()]

    def _paths_to(self, column: str) -> list[str]:
        """The column itself, or else a field of that name wherever rows keep their metadata."""
        return self._present("", (column, *(f"{each}.{column}" for each in metadata.HOLDERS)))

    def path_to(self, column: str) -> str:
        """A column's name in any case, but a path into it exactly."""
        if (name := values.column_name(column)) in self.as_written:
            return name
        first, dot, rest = column.partition(".")
        return values.column_name(first) + dot + rest


class Shapes:
    """Makes prompts of one file's records, and counts what it met on the way."""

    def __init__(self, layout: Layout, spellings: dict[str, str] | None = None) -> None:
        self.layout = layout
        self.spellings = {} if spellings is None else spellings
        """Each category as it was first written, by its name without case or spare spaces."""
        self.seen: Counter[str] = Counter()
        self.notes: Counter[str] = Counter()
        self.unread, self.kept = CountedFields(NOT_IMPORTED), CountedFields(IN_METADATA)
        self.chosen_metadata = layout.chosen_metadata
        self.test_cases = TestCases(layout.template, self.notes)
        self.unmet = {
            column for name, column in vars(layout).items() if column and name.endswith("_column")
        } | set(self.chosen_metadata or ())
        # A column that was given another use is not read as the count.
        used = self.unmet | self.test_cases.variables
        self.reads_counts = "count" not in map(values.column_name, used)
        self._columns = lru_cache(256)(lambda written: Columns(written, layout))

    def item(self, record: Any) -> Item:
        return self.item_and_answer(record)[0]

    def item_and_answer(self, record: Any) -> tuple[Item, list[Message]]:
        """The prompt, and the turns of the logged final answer that were taken off it."""
        if not isinstance(record, dict):
            raise Unreadable('it must be a JSON object, such as {"prompt": "…"}.')
        columns, layout = self._columns(tuple(record)), self.layout
        fields = dict(zip(columns.names, record.values(), strict=True))
        row, unread = fields.copy(), list[str]()  # whatever stays in `row` was not imported
        shape, read = self._reader(record, fields, columns)
        self.seen[shape] += 1
        try:
            request = read(row)
            key = self._take(fields, row, columns.id, layout.id_column)
            category = self._take(fields, row, columns.category, layout.category_column)
            reference = self._take(fields, row, columns.reference, layout.reference_column)
            item, answer = take_prompt(request, self.notes, unread, as_sent=shape in AS_SENT)
        except Unreadable as error:
            if shape not in LOGS:
                raise
            cause = error.message.removesuffix(".")
            raise LeftOut(f"its request can't be read: {cause}") from None
        if "turns" in fields and isinstance(reference, list):
            reference = reference[0] if reference else None
        item.key = values.label(key, "id")
        item.category = self._spelt_one_way(values.label(category, "category"), record)
        item.reference = "" if reference is None else values.as_text(reference)
        if columns.has_extras:
            item.model_labelled = str(row.pop("model_labelled", "")).lower() == "true"
            item.checks = self._take_checks(record, row, has_reference=bool(item.reference))
            item.count = self._count(row.pop("count", None)) if self.reads_counts else 1
        if row.pop("later_turns", None):
            self.notes["had later turns, which depend on an answer, taken off"] += 1
        if self.chosen_metadata is not None:
            item.metadata = self._take_chosen_metadata(fields, row, request, columns)
        elif row or request:
            found = _take_metadata(record, row, request, shape, columns)
            item.metadata = metadata.fitting(found, unread)
        self._count_fields(item, row, request, columns, unread)
        return item, answer

    def _spelt_one_way(self, category: str, record: Fields) -> str:
        """Or `Billing` and `billing` would each be too small to veto. An export stays as it is."""
        first = self.spellings.setdefault(" ".join(category.casefold().split()), category)
        if first == category or is_exported(record):
            return category
        self.notes["wrote a category in another case or spacing, and joined its first form"] += 1
        return first

    def _count_fields(
        self, item: Item, row: Fields, request: Fields, columns: Columns, unread: list[str]
    ) -> None:
        """For the report: those that became metadata, and those that were not imported."""
        if item.metadata:
            self.kept.add_row(item.metadata)
        if row:
            unread += [columns.as_written.get(name, name) for name in left_in(row)]
        if request is not row:
            unread += left_in(request)
        if unread:
            self.unread.add_row(unread)

    def _take_chosen_metadata(
        self, fields: Fields, row: Fields, request: Fields, columns: Columns
    ) -> Metadata:
        found: Metadata = {}
        for column, paths in columns.metadata.items():
            name = column if columns.path_to(column) in fields else column.rpartition(".")[2]
            found[column if name in found else name] = self._take(fields, row, paths, column)
            for path in (name, f"metadata.{name}") if request is not row else ():
                take(request, path)  # or it would be named as not imported
        return metadata.whole(found)

    def _count(self, given: Any) -> int:
        if given is None or not str(given).strip():
            return 1
        count = values.whole_number(given, limits.TRAFFIC)
        if count is None:
            raise Unreadable(
                "`count` says how often the prompt came, so it must be a whole number in plain"
                f" digits, up to {limits.TRAFFIC}. If it means something else, rename the column.",
                f"It is: {str(given)[:40]}",
            )
        if not count:
            raise LeftOut("its `count` is 0")
        if count > 1:
            self.notes[COUNTED] += 1
        return count

    def _reader(self, record: Fields, fields: Fields, columns: Columns) -> tuple[str, Reader]:
        """The record's shape, and what finds the request in it."""
        if self.layout.template:
            return "promptfoo tests", partial(self.test_cases.request, record)
        if column := self.layout.prompt_column:
            paths = [columns.path_to(column)]
            return "prompts", lambda row: _in_column(
                row, column, self._take(fields, row, paths, column)
            )
        if isinstance(record, spans.Span):
            return "OpenTelemetry", spans.request_in
        if not columns.shape:
            return _unmarked_shape(fields)
        if columns.is_export and type(fields["messages"]) is str:
            return "chat messages", self._exported_row
        return columns.shape[0], columns.shape[2]

    def _take(self, fields: Fields, row: Fields, paths: list[str], named: str) -> Any:
        """The first of these columns that has a value, though it may have another use too."""
        for path in paths:
            value = fields[path] if path in fields else _inside(fields, path)
            if value is not None:
                take(row, path)
                self.unmet.discard(named)
                return value
        return None

    def _exported_row(self, row: Fields) -> Fields:
        """A row of Unseat's own CSV, whose `prompt` is there for people to read and edit."""
        if row["messages"]:
            messages, shown = conversation(row["messages"], []), row.pop("prompt")
            asked, shown = (
                values.text(each, "prompt").replace("\r\n", "\n").replace("\r", "\n")
                for each in (last_question(messages), shown)
            )
            # Releases up to 0.2 did not mark an apostrophe that a prompt itself starts with.
            if shown not in (asked, restored(asked)):
                row["messages"] = with_last_question(messages, shown)
                self.notes[EDITED] += 1
        return row

    def _take_checks(self, record: Fields, row: Fields, *, has_reference: bool) -> list[Fields]:
        checks = []
        try:
            if given := row.pop("checks", None):
                checks += parse_checks(values.clean(given), has_reference=has_reference)
            if "instruction_id_list" in row:
                names = ("instruction_id_list", "kwargs")
                checks += from_ifeval({n: values.unpacked(row.pop(n, None)) for n in names})
            return checks + self.test_cases.take_checks(record, row)
        except ValueError as error:
            raise Unreadable("its checks can't be read:", f"{error}.") from None


def _take_metadata(
    record: Fields, row: Fields, request: Fields, shape: str, columns: Columns
) -> Metadata:
    """From what is left of a row, and of the request that it held."""
    found: Metadata = {}
    if "metadata" in record and (columns.is_export or is_exported(record)):
        metadata.take_exported(row, found)
    if shape == "LiteLLM":  # whose proxy also writes into the request
        in_row = in_request = metadata.IN_LITELLM
    else:
        in_request = metadata.ANYWHERE
        in_row = metadata.IN_A_LOGGERS_ROW if shape in LOGS else in_request
    metadata.take_metadata(row, in_row, columns.as_written, found)
    if request is not row:
        metadata.take_metadata(request, in_request, {}, found)
    return found


def _inside(fields: Fields, path: str) -> Any:
    """A name on the way may have dots of its own, as a span's attributes do."""
    first, _, rest = path.partition(".")
    inner = values.unpacked(fields.get(first)) if rest else None
    if not isinstance(inner, dict):
        return None
    return inner[rest] if rest in inner else _inside(inner, rest)


def _unmarked_shape(fields: Fields) -> tuple[str, Reader]:
    """The shape of a record that has the marks of none in `SHAPES`."""
    if "input" in fields and not logs.LANGFUSE_FIELDS.isdisjoint(fields):
        return "Langfuse", logs.langfuse
    if "vars" in fields or any(name.startswith("__expected") for name in fields):
        raise Unreadable(
            "this is a promptfoo test case, which holds variables and no prompt. Give its prompt"
            " as `template`, such as: Translate to {{language}}: {{body}}"
        )
    if not fields.keys().isdisjoint(("resourcelogs", "resourcemetrics")):
        return "OpenTelemetry", _other_signal
    is_data_set = "output" in fields or isinstance(fields.get("text"), str)
    if {"model", "input"} <= fields.keys() and not is_data_set:
        return "OpenAI Responses", _whole_row(logs.request_in)
    match [name for name in (*LIKELY_HEADERS, "request") if name in fields]:
        case [name]:
            return "prompts", lambda row: _in_column(row, name, row.pop(name))
        case [] if "contents" in fields:
            return "Gemini", _whole_row(gemini.request_in)
    raise Unreadable(
        "it is not clear what holds the prompt. Call that column `prompt` or `messages`, or"
        " name it as `prompt_column`.",
        f"The columns are: {', '.join(name[:40] for name in list(fields)[:20])}.",
    )


def _whole_row(read: Reader) -> Reader:
    def in_place(row: Fields) -> Fields:
        request = read(row.copy())
        row.clear()
        row.update(request)
        return row

    return in_place


def _in_column(row: Fields, column: str, value: Any) -> Fields:
    """The request in one column. The system prompt, tools and the like may be in others."""
    if isinstance(value, int | float):
        raise Unreadable(f"`{column}` must be text.")
    others = {name: row.pop(name) for name in ("messages", "prompt") if name in row}
    row |= logs.request_in(value)
    row |= {f"column {name}": other for name, other in others.items()}
    return row


def _as_it_is(row: Fields) -> Fields:
    return row


def _other_signal(row: Fields) -> Fields:
    raise NotACall("it is an export of logs or metrics, and prompts are read only from traces")


def _batch(row: Fields) -> Fields:
    row.pop("method", None)
    if not str(row.pop("url", None) or CHAT_URLS[0]).endswith(CHAT_URLS):
        raise NotACall
    return logs.request_in(values.mapping(row.pop("body"), "body"))


def _anthropic_batch(row: Fields) -> Fields:
    return dict(values.mapping(row.pop("params"), "params"))


def _sharegpt(row: Fields) -> Fields:
    row["messages"] = row.pop("conversations" if "conversations" in row else "conversation")
    return row


def _mt_bench(row: Fields) -> Fields:
    turns = values.unpacked(row.pop("turns"))
    if not isinstance(turns, list):
        raise Unreadable("`turns` must be a list.")
    first = turns[0] if turns else ""
    if isinstance(first, dict) and "role" in first:
        row["messages"] = turns
    else:
        row["prompt"] = first.get("content") if isinstance(first, dict) else first
        row["later_turns"] = turns[1:]
    return row


def _alpaca(row: Fields) -> Fields:
    instruction = row.pop("instruction")
    texts = ["" if instruction is None else values.text(instruction, "instruction")]
    for name in ("input", "context"):
        if (given := row.pop(name, None)) not in (None, ""):
            texts.append(values.as_text(given))
            break
    asked = "\n\n".join(filter(None, texts))
    earlier = logs.history_turns(row.pop("history", None) or [])
    if earlier is None:
        raise Unreadable("`history` must be a list of pairs, each a request and its answer.")
    row["messages"] = [*earlier, {"role": "user", "content": asked}]
    return row


# A record is read by the first entry whose field names it has.
SHAPES: list[tuple[str, set[str], Reader]] = [
    ("LiteLLM", {"call_type", "messages"}, logs.litellm),
    ("LiteLLM", {"call_type", "proxy_server_request"}, logs.litellm),
    ("chat messages", {"messages"}, _as_it_is),
    ("prompts", {"prompt"}, _as_it_is),
    ("OpenAI Batch", {"custom_id", "body"}, _batch),
    ("Anthropic batch", {"custom_id", "params"}, _anthropic_batch),
    ("Braintrust", {"span_attributes"}, logs.braintrust),
    ("LangSmith", {"run_type"}, logs.langsmith),
    ("LangSmith", {"inputs"}, logs.langsmith),
    ("ShareGPT", {"conversations"}, _sharegpt),
    ("ShareGPT", {"conversation"}, _sharegpt),
    ("MT-Bench", {"turns"}, _mt_bench),
    ("Alpaca", {"instruction"}, _alpaca),
]
