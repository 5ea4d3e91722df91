"""Telling what shape a record has, and making a prompt of it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, cycle
from typing import Any

from models_registry.wire.messages import SYSTEM_ROLES, parts
from models_registry.wire.types import Message
from replay_sets import limits
from replay_sets.checks import parse_checks
from replay_sets.checks.imports import from_ifeval, from_promptfoo
from replay_sets.items import Item
from replay_sets.reading import logs, values
from replay_sets.reading.errors import LeftOut, Unreadable
from replay_sets.reading.logs import Fields
from replay_sets.reading.messages import conversation, response_format, tool_list
from replay_sets.reading.tables import LIKELY_HEADERS
from replay_sets.reading.templates import Template, assertions

ID_COLUMNS = ("id", "uid", "custom_id", "question_id", "request_id", "prompt_id", "key")
CATEGORY_COLUMNS = ("category", "metadata.category", "__metadata:category")
REFERENCE_COLUMNS = ("reference", "reference_answer", "expected_output", "expectedoutput", "ideal")
CHAT_URLS = ("/completions", "/responses", "/messages")
# Applications log what they like, and nobody can mend one row of an export.
LOGS = ("Langfuse", "LangSmith", "LiteLLM")
FREE_CHOICES = (None, "", "auto", {"type": "auto"})
COUNTED = (
    "had a `count` over 1, which was read as how often the prompt came."
    " If it means something else, rename the column"
)


@dataclass(frozen=True)
class Layout:
    """What an admin said of the file. A column may be a path, as in `metadata.task`."""

    prompt_column: str = ""
    category_column: str = ""
    id_column: str = ""
    reference_column: str = ""
    template: str = ""


class Shapes:
    """Makes prompts of one file's records, and counts what it met on the way."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.template = Template(layout.template) if layout.template else None
        self.seen: Counter[str] = Counter()
        self.notes: Counter[str] = Counter()
        self.unmet = {
            column for name, column in vars(layout).items() if column and name != "template"
        }
        # A column that was given another use is not read as the count.
        used = self.unmet | (self.template.sandbox.variables if self.template else set())
        self.reads_counts = "count" not in map(values.column_name, used)

    def item(self, record: Any) -> Item:
        return self.item_and_answer(record)[0]

    def item_and_answer(self, record: Any) -> tuple[Item, list[Message]]:
        """The prompt, and the turns of the logged final answer that were taken off it."""
        if not isinstance(record, dict):
            raise Unreadable('it must be a JSON object, such as {"prompt": "…"}.')
        fields = {values.column_name(name): value for name, value in record.items()}
        shape, read = self._reader(record, fields)
        self.seen[shape] += 1
        try:
            item, answer = self._item_for(read(fields))
        except Unreadable as error:
            if shape not in LOGS:
                raise
            cause = error.message.removesuffix(".")
            raise LeftOut(f"its request can't be read: {cause}") from None
        reference = self._chosen(fields, self.layout.reference_column, REFERENCE_COLUMNS)
        if "turns" in fields and isinstance(reference, list):
            reference = reference[0] if reference else None
        key = self._chosen(fields, self.layout.id_column, ID_COLUMNS)
        category = self._chosen(fields, self.layout.category_column, CATEGORY_COLUMNS)
        item.key, item.category = values.label(key, "id"), values.label(category, "category")
        item.reference = "" if reference is None else values.as_text(reference)
        item.model_labelled = fields.get("model_labelled") is True
        item.checks = self._checks(fields, has_reference=bool(item.reference))
        item.count = self._count(fields.get("count")) if self.reads_counts else 1
        return item, answer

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

    def _reader(self, record: Fields, fields: Fields) -> tuple[str, Callable[[Fields], Fields]]:
        """The record's shape, and what finds the request in it."""
        if template := self.template:
            return "promptfoo tests", lambda _: template.request(record)
        if column := self.layout.prompt_column:
            return "prompts", lambda _: _in_column(fields, self._chosen(fields, column, ()))
        return _shape_of(fields)

    def _item_for(self, request: Fields) -> tuple[Item, list[Message]]:
        messages, answer = self._messages(request), list[Message]()
        while messages and messages[-1]["role"] == "assistant":
            answer.insert(0, messages.pop())
        if answer:
            self.notes["had a logged final answer taken off"] += 1
        _check_conversation(messages)
        item = Item(
            messages=messages,
            tools=tool_list(request.get("tools") or request.get("functions")),
            response_format=response_format(request),
        )
        if request.get("later_turns"):
            self.notes["had later turns, which depend on an answer, taken off"] += 1
        if item.tools and request.get("tool_choice") not in FREE_CHOICES:
            self.notes["had a `tool_choice` taken off, so each model chooses for itself"] += 1
        return item, answer

    def _chosen(self, fields: Fields, column: str, usual: tuple[str, ...]) -> Any:
        for name in (column,) if column else usual:
            value = _lookup(fields, name)
            if value is not None:
                self.unmet.discard(column)
                return value
        return None

    def _messages(self, request: Fields) -> list[Message]:
        if request.get("previous_response_id"):
            raise LeftOut("its earlier turns are not in the file")
        turns, prompt = request.get("messages"), request.get("prompt")
        if turns in (None, "", []):
            turns = _as_turns(prompt)
        messages = conversation(turns)
        system = (
            request.get("system") or request.get("system_prompt") or request.get("instructions")
        )
        if system and not (messages and messages[0]["role"] in SYSTEM_ROLES):
            messages[:0] = conversation([{"role": "system", "content": system}])
        return messages

    def _checks(self, fields: Fields, *, has_reference: bool) -> list[dict[str, Any]]:
        checks = []
        try:
            if given := fields.get("checks"):
                checks += parse_checks(values.clean(given), has_reference=has_reference)
            if "instruction_id_list" in fields:
                names = ("instruction_id_list", "kwargs")
                checks += from_ifeval({n: values.unpacked(fields.get(n)) for n in names})
            for assertion in assertions(fields):
                checks += (found := from_promptfoo(assertion))
                if assertion.strip() and not found:
                    self.notes["had an assertion that needs code or a model taken off"] += 1
        except ValueError as error:
            raise Unreadable("its checks can't be read:", f"{error}.") from None
        return checks


def _as_turns(prompt: Any) -> list[Any]:
    if isinstance(prompt, list) and prompt and isinstance(prompt[0], dict):
        return prompt  # some data sets keep their turns under `prompt`
    return [{"role": "user", "content": "" if prompt is None else values.text(prompt, "prompt")}]


def _check_conversation(messages: list[Message]) -> None:
    asked = [turn for turn in messages if turn["role"] == "user"]
    if not asked:
        raise LeftOut("it has no user turn")
    if not any(part.get("text", "image").strip() for turn in asked for part in parts(turn)):
        raise LeftOut("its prompt is empty")
    size = Item(messages=messages).size
    if size > limits.PROMPT_CHARACTERS:
        raise Unreadable(
            f"the prompt has {size:,} characters, and the limit is {limits.PROMPT_CHARACTERS:,}."
        )


def _lookup(fields: Fields, column: str) -> Any:
    if (name := values.column_name(column)) in fields:
        return fields[name]
    first, *path = column.split(".")
    value = fields.get(values.column_name(first))
    for step in path:
        value = values.unpacked(value)
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _shape_of(fields: Fields) -> tuple[str, Callable[[Fields], Fields]]:
    for shape, marks, read in SHAPES:
        if marks <= fields.keys():
            return shape, read
    if "vars" in fields or any(name.startswith("__expected") for name in fields):
        raise Unreadable(
            "this is a promptfoo test case, which holds variables and no prompt. Give its prompt"
            " as `template`, such as: Translate to {{language}}: {{body}}"
        )
    if "input" in fields and not logs.LANGFUSE_FIELDS.isdisjoint(fields):
        return "Langfuse", logs.langfuse
    is_data_set = "output" in fields or isinstance(fields.get("text"), str)
    if {"model", "input"} <= fields.keys() and not is_data_set:
        return "OpenAI Responses", logs.request_in
    likely = [name for name in (*LIKELY_HEADERS, "request") if name in fields]
    if len(likely) != 1:
        raise Unreadable(
            "it is not clear what holds the prompt. Call that column `prompt` or `messages`, or"
            " name it as `prompt_column`.",
            f"The columns are: {', '.join(name[:40] for name in list(fields)[:20])}.",
        )
    return "prompts", lambda fields: _in_column(fields, fields[likely[0]])


def _in_column(fields: Fields, value: Any) -> Fields:
    beside = ("system", "system_prompt", "tools", "response_format")
    return {name: fields[name] for name in beside if name in fields} | logs.request_in(value)


def _batch(fields: Fields) -> Fields:
    if not str(fields.get("url") or CHAT_URLS[0]).endswith(CHAT_URLS):
        raise LeftOut(logs.NOT_A_CALL)
    body = values.mapping(fields["body"], "body")
    if body.get("conversation") or isinstance(body.get("prompt"), dict):
        raise LeftOut("its prompt or conversation is stored at OpenAI, and not in the file")
    return logs.request_in(body)


def _mt_bench(fields: Fields) -> Fields:
    turns = values.unpacked(fields["turns"])
    if not isinstance(turns, list):
        raise Unreadable("`turns` must be a list.")
    first = turns[0] if turns else ""
    if isinstance(first, dict) and "role" in first:
        return fields | {"messages": turns}
    prompt = first.get("content") if isinstance(first, dict) else first
    return fields | {"prompt": prompt, "later_turns": turns[1:]}


def _alpaca(fields: Fields) -> Fields:
    given = (fields["instruction"], fields.get("input") or fields.get("context"))
    texts = [values.text(each, "instruction") for each in given if each]
    history = values.unpacked(fields.get("history")) or []
    if not isinstance(history, list) or any(type(p) is not list or len(p) != 2 for p in history):
        raise Unreadable("`history` must be a list of pairs, each a request and its answer.")
    said = [*chain.from_iterable(history), "\n\n".join(texts)]
    turns = zip(cycle(("user", "assistant")), said)
    return fields | {"messages": [{"role": role, "content": text} for role, text in turns]}


# A record is read by the first entry whose field names it has.
SHAPES: list[tuple[str, set[str], Callable[[Fields], Fields]]] = [
    ("LiteLLM", {"call_type", "messages"}, logs.litellm),
    ("LiteLLM", {"call_type", "proxy_server_request"}, logs.litellm),
    ("chat messages", {"messages"}, dict),
    ("prompts", {"prompt"}, dict),
    ("OpenAI Batch", {"custom_id", "body"}, _batch),
    ("Anthropic batch", {"custom_id", "params"}, lambda f: values.mapping(f["params"], "params")),
    ("LangSmith", {"run_type"}, logs.langsmith),
    ("LangSmith", {"inputs"}, logs.langsmith),
    ("ShareGPT", {"conversations"}, lambda f: f | {"messages": f["conversations"]}),
    ("ShareGPT", {"conversation"}, lambda f: f | {"messages": f["conversation"]}),
    ("MT-Bench", {"turns"}, _mt_bench),
    ("Alpaca", {"instruction"}, _alpaca),
]
