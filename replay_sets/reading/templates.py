"""promptfoo's test cases: variables for a prompt template, and assertions."""

import json
from collections.abc import Iterator
from typing import Any

import jinja2
from jinja2 import StrictUndefined, TemplateSyntaxError, UndefinedError, nodes, pass_context
from jinja2.sandbox import ImmutableSandboxedEnvironment, SecurityError

from replay_sets import limits
from replay_sets.items import map_text, strings_in
from replay_sets.reading.errors import Unreadable
from replay_sets.reading.values import as_text, mapping, objects, unpacked

FILTERS = ("default", "first", "join", "last", "length", "lower", "safe", "title", "trim", "upper")
MOST_HANDLED = 4 * limits.PROMPT_CHARACTERS  # characters and items, for one prompt


class Sandbox(ImmutableSandboxedEnvironment):
    """The part of Nunjucks that prompts use. It reads variables, and calls nothing."""

    intercepted_binops = frozenset({"*", "**", "%"})

    def __init__(self) -> None:
        super().__init__(undefined=StrictUndefined, finalize=_printed)
        self.globals.clear()
        self.filters = {name: self.filters[name] for name in FILTERS}
        self.filters |= {"dump": _dump, "load": unpacked, "counted": self._counted}
        self.handled = 0
        self.variables: set[str] = set()  # that its templates use

    def bounded(self, source: str) -> jinja2.Template:
        """One that counts what it loops over, sets and filters, since each can multiply."""
        tree = self.parse(source)
        self.variables.update(node.name for node in tree.find_all(nodes.Name))
        for node in list(tree.find_all((nodes.For, nodes.Assign, nodes.Filter))):
            field = "iter" if isinstance(node, nodes.For) else "node"
            setattr(node, field, nodes.Filter(getattr(node, field), "counted", [], [], None, None))
        tree.set_lineno(1).set_environment(self)
        return self.from_string(tree)

    @pass_context  # or Jinja would evaluate constants while compiling
    def _counted(self, _: Any, value: Any) -> Any:
        self.handled += len(value) if isinstance(value, str | list | tuple | dict) else 0
        if self.handled > MOST_HANDLED:
            raise SecurityError("Its loops and filters go through too much text.")
        return value

    def is_safe_callable(self, obj: Any) -> bool:
        return False

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        raise SecurityError(f"{operator} is not allowed")

    def getattr(self, obj: Any, attribute: str) -> Any:
        return super().getitem(unpacked(obj), attribute)


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _printed(value: Any) -> Any:
    if isinstance(value, dict | list | bool):
        return _dump(value)
    return "" if value is None else value


class Template:
    """Text for one user turn, or a JSON list of turns."""

    def __init__(self, source: str) -> None:
        source = source.replace("\r\n", "\n")
        turns = unpacked(source)
        self.shape = {"messages": turns} if isinstance(turns, list) else {"prompt": source}
        self.sandbox = Sandbox()
        try:
            self.parts = {text: self.sandbox.bounded(text) for text in strings_in(self.shape)}
        except (TemplateSyntaxError, RecursionError, SyntaxError) as error:
            raise Unreadable(f"The prompt template can't be read: {error}") from None

    def request(self, record: dict[str, Any]) -> dict[str, Any]:
        variables = mapping(record["vars"], "vars") if "vars" in record else record
        self.sandbox.handled = 0
        try:
            return map_text(self.shape, lambda text: self._render(text, variables))
        except UndefinedError as error:
            raise Unreadable("the template needs a column that is not here:", f"{error}.") from None
        except (SecurityError, TypeError, ValueError, ArithmeticError, AttributeError) as error:
            raise Unreadable("the template can't be filled in.", str(error)) from None

    def _render(self, source: str, variables: dict[str, Any]) -> str:
        pieces, size = [], 0
        for piece in self.parts[source].generate(variables):
            pieces.append(piece)
            if (size := size + len(piece)) > limits.PROMPT_CHARACTERS:
                raise ValueError(f"It is longer than {limits.PROMPT_CHARACTERS:,} characters.")
        return "".join(pieces)


def assertions(fields: dict[str, Any]) -> Iterator[str]:
    """A test case's assertions, each as an `__expected` cell would hold it."""
    for name, cell in fields.items():
        if name.startswith("__expected") and cell:
            yield as_text(cell)
    for assertion in objects(fields.get("assert"), "assert"):
        value = assertion.get("value", "")
        listed = ",".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
        yield f"{assertion.get('type')}:{listed}"
