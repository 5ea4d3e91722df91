"""Filling variables into a template, within bounds on what it may do."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

import jinja2
from jinja2 import StrictUndefined, TemplateSyntaxError, UndefinedError, nodes, pass_context
from jinja2.sandbox import ImmutableSandboxedEnvironment, SecurityError

from replay_sets import limits
from replay_sets.reading.errors import Unreadable
from replay_sets.reading.values import unpacked

FILTERS = ("default", "first", "join", "last", "length", "lower", "safe", "title", "trim", "upper")
LIST_FILTERS = ("dump", "first", "join", "last", "length")
MOST_HANDLED = 4 * limits.PROMPT_CHARACTERS  # characters and items, for one text
# A file's loops may take this many turns, and more for each text and each character that they make.
SPARE_TURNS, TURNS_FOR_A_TEXT = 200_000, 200
# The others, such as a `{% set %}` block or a macro, build text where it can't be counted.
STATEMENTS = (nodes.Output, nodes.If, nodes.For, nodes.Assign)


class Template(NamedTuple):
    code: jinja2.Template
    variables: frozenset[str]
    lists: frozenset[str]  # the variables that it loops over, joins or indexes


class Sandbox(ImmutableSandboxedEnvironment):
    """The part of Nunjucks that prompts use. It reads variables, and calls nothing."""

    intercepted_binops = frozenset({"*", "**", "%"})

    def __init__(self) -> None:
        super().__init__(undefined=StrictUndefined, finalize=_printed, keep_trailing_newline=True)
        self.globals.clear()
        self.filters = {name: self.filters[name] for name in FILTERS}
        self.filters |= {"dump": _dump, "load": unpacked, "counted": self._counted}
        self.filters["looped"] = self._looped
        self.handled, self.spare_turns = 0, SPARE_TURNS
        self.compiled = lru_cache(256)(self._compiled)

    def _compiled(self, source: str) -> Template:
        try:
            tree = self.parse(source)
            variables = frozenset(node.name for node in tree.find_all(nodes.Name))
            lists = _lists_in(tree)
            return Template(self._bounded(tree), variables, lists)
        except (TemplateSyntaxError, RecursionError, SyntaxError) as error:
            raise Unreadable("The prompt template can't be read:", str(error)) from None

    def _bounded(self, tree: nodes.Template) -> jinja2.Template:
        """One that counts what it loops over, sets and filters, since each can multiply."""
        for statement in tree.find_all(nodes.Stmt):
            if not isinstance(statement, STATEMENTS):
                message = "it may use only `if`, `for` and `set NAME = VALUE`."
                raise TemplateSyntaxError(message, statement.lineno)
        for node in list(tree.find_all((nodes.For, nodes.Assign, nodes.Filter))):
            is_loop = isinstance(node, nodes.For)
            field, count = ("iter", "looped") if is_loop else ("node", "counted")
            setattr(node, field, nodes.Filter(getattr(node, field), count, [], [], None, None))
        tree.set_lineno(1).set_environment(self)
        return self.from_string(tree)

    def render(self, template: Template, variables: dict[str, Any]) -> str:
        pieces, size, self.handled = [], 0, 0
        self.spare_turns += TURNS_FOR_A_TEXT
        try:
            for piece in template.code.generate(variables):
                pieces.append(piece)
                self.spare_turns += len(piece)
                if (size := size + len(piece)) > limits.PROMPT_CHARACTERS:
                    raise ValueError(f"It is longer than {limits.PROMPT_CHARACTERS:,} characters.")
        except UndefinedError as error:
            raise Unreadable("the template needs a column that is not here:", f"{error}.") from None
        except (SecurityError, TypeError, ValueError, ArithmeticError, AttributeError) as error:
            raise Unreadable("the template can't be filled in.", str(error)) from None
        return "".join(pieces)

    @pass_context  # or Jinja would evaluate constants while compiling
    def _counted(self, _: Any, value: Any) -> Any:
        self.handled += len(value) if isinstance(value, str | list | tuple | dict) else 0
        if self.handled > MOST_HANDLED:
            raise SecurityError("Its loops and filters go through too much text.")
        return value

    @pass_context
    def _looped(self, _: Any, value: Any) -> Any:
        self.spare_turns -= 1 + len(value)
        if self.spare_turns < 0:
            raise SecurityError("Its loops take too many turns for the text that they make.")
        return value

    def is_safe_callable(self, obj: Any) -> bool:
        return False

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        raise SecurityError(f"{operator} is not allowed")

    def getattr(self, obj: Any, attribute: str) -> Any:
        return super().getitem(unpacked(obj), attribute)


def _lists_in(tree: nodes.Template) -> frozenset[str]:
    used: list[Any] = [loop.iter for loop in tree.find_all(nodes.For)]
    used += (item.node for item in tree.find_all(nodes.Getitem))
    used += (each.node for each in tree.find_all(nodes.Filter) if each.name in LIST_FILTERS)
    return frozenset(node.name for node in used if isinstance(node, nodes.Name))


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _printed(value: Any) -> Any:
    if isinstance(value, dict | list | bool):
        return _dump(value)
    return "" if value is None else value
