"""Filling variables into a template, within bounds on what it may do.

Values are treated as promptfoo's Nunjucks treats them: `"5" == 5`, an empty list is true, `1.0`
prints as `1`, and a list as `a,b`. What Nunjucks would read otherwise is refused.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import jinja2
from jinja2 import (
    StrictUndefined,
    TemplateError,
    TemplateSyntaxError,
    UndefinedError,
    nodes,
    pass_context,
)
from jinja2.runtime import LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment, SecurityError
from jinja2.visitor import NodeTransformer

from replay_sets import limits
from replay_sets.reading import javascript
from replay_sets.reading.errors import Unreadable
from replay_sets.reading.values import unpacked

TESTS = ("defined", "undefined", "none", "string", "odd", "even")
LIST_FILTERS = ("dump", "first", "join", "last", "length")
MOST_HANDLED = 4 * limits.PROMPT_CHARACTERS  # characters and items, for one text
# A file's loops may take this many turns, and more for each text and each character that they make.
SPARE_TURNS, TURNS_FOR_A_TEXT = 200_000, 200
# The others, such as a `{% set %}` block or a macro, build text where it can't be counted.
STATEMENTS = (nodes.Output, nodes.If, nodes.For, nodes.Assign)
CANNOT_FILL = (
    TemplateError,
    TypeError,
    ValueError,
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
)


class Template(NamedTuple):
    code: jinja2.Template
    variables: frozenset[str]
    lists: frozenset[str]  # the variables that it loops over, joins or indexes


class AsNunjucks(NodeTransformer):
    """Rewrites a Jinja template to treat values as Nunjucks does, or refuses it."""

    def generic_visit(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        if fault := _unsupported(node):
            raise TemplateSyntaxError(fault, node.lineno)
        node = super().generic_visit(node)
        match node:
            case nodes.Compare(expr=left, ops=[right]):
                return _filtered(left, "compared", nodes.Const(right.op), right.expr)
            case nodes.Concat():
                node.nodes = [
                    _filtered(each, "printed", nodes.Const("null")) for each in node.nodes
                ]
            case nodes.And() | nodes.Or():
                node.left = _filtered(node.left, "condition")
            case nodes.Not():
                node.node = _filtered(node.node, "condition")
            case nodes.If() | nodes.CondExpr():
                node.test = _filtered(node.test, "condition")
            case nodes.For():
                in_pairs = nodes.Const(isinstance(node.target, nodes.Tuple))
                node.iter = _filtered(node.iter, "looped", in_pairs)
        return _with_counting(node)


def _with_counting(node: nodes.Node) -> nodes.Node:
    """Each of these can multiply a text."""
    match node:
        case nodes.Assign() | nodes.Filter():
            node.node = _filtered(node.node, "counted")
        case nodes.Concat():
            node.nodes = [_filtered(each, "counted") for each in node.nodes]
        case nodes.List() | nodes.Tuple(ctx="load"):
            node.items = [_filtered(each, "held") for each in node.items]
        case nodes.Pair():
            node.value = _filtered(node.value, "held")
    return node


def _unsupported(node: nodes.Node) -> str:
    match node:
        case nodes.Stmt() if not isinstance(node, STATEMENTS):
            return "it may use only `if`, `for` and `set NAME = VALUE`."
        case nodes.For() if node.find(nodes.Assign):
            return "it may not use `set` inside `for`."
        case nodes.Compare(ops=[_, _, *_]):
            return "join two comparisons with `and`."
        case nodes.Not(node=nodes.Compare(ops=[right])) if right.op not in ("in", "notin"):
            return "promptfoo reads `not a == b` as `(not a) == b`. Write `a != b`, and so on."
    return ""


def _filtered(value: nodes.Node | None, name: str, *arguments: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(value, name, list(arguments), [], None, None)


class Sandbox(ImmutableSandboxedEnvironment):
    """The part of Nunjucks that prompts use. It reads variables, and calls nothing."""

    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def __init__(self) -> None:
        super().__init__(
            undefined=StrictUndefined, finalize=javascript.printed, keep_trailing_newline=True
        )
        self.globals.clear()
        self.tests = {name: self.tests[name] for name in TESTS}
        self.filters = {
            "default": _default,
            "dump": javascript.as_json,
            "first": lambda items: self.getitem(items, 0),
            "join": lambda items, between="": between.join(map(javascript.printed, items[:])),
            "last": lambda items: self.getitem(items[-1:], 0),
            "length": len,
            "load": unpacked,
            "lower": lambda text: _text(text).lower(),
            "safe": javascript.printed,
            "title": lambda text: " ".join(map(str.capitalize, _text(text).split(" "))),
            "trim": lambda text: _text(text).strip(),
            "upper": lambda text: _text(text).upper(),
            # These are put in by `AsNunjucks`.
            "compared": javascript.compare,
            "condition": javascript.condition,
            "counted": self._counted,
            "held": self._held,
            "looped": self._looped,
            "printed": javascript.printed,
        }
        self.handled, self.spare_turns = 0, SPARE_TURNS
        self.compiled = lru_cache(256)(self._compiled)

    def _compiled(self, source: str) -> Template:
        try:
            tree = self.parse(source)
            variables = frozenset(node.name for node in tree.find_all(nodes.Name))
            lists = _lists_in(tree)
            AsNunjucks().visit(tree).set_lineno(1).set_environment(self)
            return Template(self.from_string(tree), variables, lists)
        except (RecursionError, SyntaxError):  # Python's own limits on nesting
            raise Unreadable("The prompt template is nested too deeply.") from None
        except TemplateSyntaxError as error:
            raise Unreadable("The prompt template can't be read:", str(error)) from None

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
        except CANNOT_FILL as error:
            raise Unreadable("the template can't be filled in.", str(error)) from None
        return "".join(pieces)

    @pass_context  # or Jinja would evaluate constants while compiling
    def _counted(self, _: Any, value: Any) -> Any:
        self.handled += len(value) if isinstance(value, str | list | tuple | dict) else 0
        if self.handled > MOST_HANDLED:
            raise SecurityError("Its loops and filters go through too much text.")
        return value

    @pass_context
    def _held(self, context: Any, value: Any) -> Any:
        """An item of a new list counts in full, or lists of lists could double it for free."""
        self._counted(context, javascript.as_json(value))
        return value

    @pass_context
    def _looped(self, _: Any, value: Any, in_pairs: bool) -> Any:
        if isinstance(value, dict) and not in_pairs:
            raise ValueError("promptfoo loops over an object only as in `for key, value in`.")
        value = javascript.entries(value) if isinstance(value, dict) else value or ()
        self.spare_turns -= 1 + len(value)
        if self.spare_turns < 0:
            raise SecurityError("Its loops take too many turns for the text that they make.")
        return value

    def is_safe_callable(self, obj: Any) -> bool:
        return False

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if operator != "+":
            raise SecurityError(f"{operator} is not allowed")
        return self._counted(context, javascript.add(left, right))

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj if attribute == "length" else unpacked(obj), attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        """An item or a field, and never one of Python's methods."""
        match obj, argument:
            case LoopContext(), _:
                return super().getitem(obj, argument)
            case dict(), _ if (name := javascript.printed(argument)) in obj:
                return obj[name]
            case str() | list(), "length":
                return len(obj)
            case str() | list(), int() if 0 <= argument < len(obj):
                return obj[argument]
        return obj if isinstance(obj, StrictUndefined) else self.undefined(obj=obj, name=argument)


def _lists_in(tree: nodes.Template) -> frozenset[str]:
    used: list[Any] = [loop.iter for loop in tree.find_all(nodes.For)]
    used += (item.node for item in tree.find_all(nodes.Getitem))
    used += (each.node for each in tree.find_all(nodes.Filter) if each.name in LIST_FILTERS)
    return frozenset(node.name for node in used if isinstance(node, nodes.Name))


def _default(value: Any, instead: Any = "", also_if_false: bool = False) -> Any:
    if isinstance(value, StrictUndefined) or (also_if_false and not javascript.condition(value)):
        return instead
    return value


def _text(value: Any) -> str:
    return "" if value is None or value is False else javascript.printed(value)
