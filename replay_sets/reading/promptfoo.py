"""promptfoo's test cases: variables for a prompt template, and assertions."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import product
from math import prod
from typing import Any

from replay_sets import limits
from replay_sets.checks.imports import assertion_in, promptfoo_check
from replay_sets.items import map_text, strings_in
from replay_sets.reading.errors import LeftOut, Unreadable
from replay_sets.reading.messages import holds_turns
from replay_sets.reading.tables import TOO_MANY_ROWS
from replay_sets.reading.templates import Sandbox
from replay_sets.reading.unread import take
from replay_sets.reading.values import Fields, as_text, column_name, mapping, objects, unpacked

ELSEWHERE = ("file://", "package:")
NESTING = 5  # of variables in variables, as in promptfoo
IN_A_FILE = "one of its variables is in another file, or comes from code"
UNFILLED = "had `{{` in a variable that the other variables can't fill, so it stays as text"
YAML_TURNS = (
    "the template makes a chat prompt in YAML, which Unseat does not read. Give its turns as JSON,"
    ' such as [{"role": "user", "content": "{{question}}"}].'
)
NO_CHECK = "had an assertion taken off that"


class TestCases:
    """Makes requests and checks of a file's test cases. Each takes what it uses out of `row`."""

    def __init__(self, template: str, notes: Counter[str]) -> None:
        self.sandbox, self.notes = Sandbox(), notes
        source = template.replace("\r\n", "\n").removesuffix("\n")
        if source.startswith(ELSEWHERE):
            raise Unreadable("Give the prompt template's text as `template`, and not its file.")
        match unpacked(source):
            case list(turns):
                self.template: Fields = {"messages": turns}
            case {"messages": turns} as request if holds_turns(turns):
                self.template = request
            case _:
                self.template = {"prompt": source}
        parts = [self.sandbox.compiled(text) for text in strings_in(self.template) if text]
        self.variables = {name for part in parts for name in part.variables}
        self.lists = {name for part in parts for name in part.lists}

    def expanded(self, records: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
        """A variable that is a list of texts makes a test case of each, with each of another's."""
        total = 0
        for place, record in records:
            lists = self._lists_to_expand(record)
            if (total := total + prod(map(len, lists.values()))) > limits.ROWS:
                raise Unreadable(f"{place}: its lists make too many test cases. {TOO_MANY_ROWS}")
            if not lists:
                yield place, record
                continue
            for chosen in product(*lists.values()):
                variables = record["vars"] | dict(zip(lists, chosen, strict=True))
                self.notes["came from a list of values for a variable, one from each"] += 1
                yield place, record | {"vars": variables}

    def _lists_to_expand(self, record: Any) -> dict[str, list[Any]]:
        """Not one that the template goes through: its config must have turned expansion off."""
        match record:
            case {"options": {"disableVarExpansion": True}}:
                pass
            case {"vars": dict(variables)}:
                return {
                    name: value
                    for name, value in variables.items()
                    if isinstance(value, list) and value and isinstance(value[0], str)
                    if name not in self.lists
                }
        return {}

    def request(self, record: Fields, row: Fields) -> Fields:
        take(row, "options.disableVarExpansion")
        if take(row, "options.transformVars") or str(record.get("vars")).startswith(ELSEWHERE):
            raise LeftOut(IN_A_FILE)
        template = self.template
        if "messages" not in template:
            prefix, suffix = (
                as_text(row.pop(f"__{name}", None) or take(row, f"options.{name}") or "")
                for name in ("prefix", "suffix")
            )
            template = {"prompt": f"{prefix}{template['prompt']}{suffix}"}
        request = map_text(template, Variables(self, record, row).fill)
        if "messages" not in request and request["prompt"].lstrip().startswith("- role:"):
            raise Unreadable(YAML_TURNS)
        return request

    def take_checks(self, record: Fields, row: Fields) -> list[Fields]:
        """A check for each assertion that must hold, and that can be judged as promptfoo does."""
        cells = [row.pop(name) for name in list(row) if name.startswith("__expected")]
        written = (as_text(cell).strip() for cell in cells if cell is not None)
        assertions = [assertion_in(cell) for cell in written if cell]
        assertions += objects(row.pop("assert", None), "assert")
        if not assertions:
            return []
        code = ("options.transform", "options.postprocess", "assertscoringfunction")
        test = {
            "type": "assert-set",
            "assert": assertions,
            "threshold": row.pop("threshold", row.pop("__threshold", None)),
            "transform": any(take(row, path) for path in code),
        }
        found = list(_checks(test, Variables(self, record, row).fill))
        self.notes.update({f"{NO_CHECK} {why}" for why in found if isinstance(why, str)})
        return [check for check in found if isinstance(check, dict)]


class Variables:
    """One test case's variables. Each is taken out of `row` when a text uses it."""

    def __init__(self, cases: TestCases, record: Fields, row: Fields) -> None:
        self.sandbox, self.notes, self.row = cases.sandbox, cases.notes, row
        self.in_columns = "vars" not in record
        self.given = record if self.in_columns else mapping(record["vars"], "vars")
        self.filled: Fields = {}

    def fill(self, text: str, depth: int = 0) -> str:
        if "{" not in text:
            return text
        template = self.sandbox.compiled(text)
        used = {name: self._value(name, depth) for name in template.variables & self.given.keys()}
        return self.sandbox.render(template, used)

    def _value(self, name: str, depth: int) -> Any:
        if name not in self.filled:
            take(self.row, column_name(name) if self.in_columns else f"vars.{name}")
            value = self.given[name]
            if any(text.startswith(ELSEWHERE) for text in strings_in(value)):
                raise LeftOut(IN_A_FILE)
            if isinstance(value, str):
                self.filled[name] = value = value.removesuffix("\n")
                value = self._with_others(value, depth + 1) if "{{" in value else value
            self.filled[name] = value
        return self.filled[name]

    def _with_others(self, text: str, depth: int) -> str:
        """A variable may use other variables. Any other braces in it are text."""
        with suppress(Unreadable):
            if depth <= NESTING and self.sandbox.compiled(text).variables:
                return self.fill(text, depth)
        self.notes[UNFILLED] += 1
        return text


def _checks(assertion: Fields, filled: Callable[[str], str]) -> Iterator[Fields | str]:
    """The assertion's checks, and the reason for each that it can't have."""
    if assertion.get("transform"):
        yield "needs code to change or score the answer"
    elif assertion.get("type") == "assert-set":
        members = objects(assertion.get("assert"), "assert")
        weights = [_number(member.get("weight"), "weight", 1) for member in members]
        threshold = _number(assertion.get("threshold"), "threshold", 1)
        for member, weight in zip(members, weights, strict=True):
            # A test passes if the weighted share of its assertions that hold reaches the threshold.
            if weight and (sum(weights) - weight) / sum(weights) < threshold:
                yield from _checks(member, filled)
            else:
                yield "may fail without failing its test, by its `weight` or a `threshold`"
    elif any(text.startswith(ELSEWHERE) for text in strings_in(assertion.get("value"))):
        yield "is in another file"
    else:
        value = assertion.get("value")
        try:
            # promptfoo fills in a text and a list's texts, but not an object's.
            value = value if isinstance(value, dict) else map_text(value, filled)
        except (Unreadable, LeftOut):
            yield "uses a variable that can't be filled in"
        else:
            check = promptfoo_check(str(assertion.get("type")), value)
            yield check or "needs code or a model, or that no check here judges alike"


def _number(given: Any, name: str, default: float) -> float:
    if given in (None, ""):
        return default
    try:
        if (number := float(given)) >= 0:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"`{name}` must be a number from 0 up, such as 0.5")
