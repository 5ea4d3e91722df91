"""What a function is made of in memory: its code, the team's code that it uses, and its settings.

In a notebook that is all there is, and it can change while an evaluation runs.
"""

import dis
import inspect
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from unseat.functions.sources import is_own

CONSTANTS = (str, bytes, int, float, type(None), Path)
DEEPEST = 12


@dataclass
class State:
    code: set[str] = field(default_factory=set)
    variables: set[tuple[str, str]] = field(default_factory=set)
    """The text and numbers that it reads from outside, and does not itself set."""
    attributes: set[tuple[str, str]] = field(default_factory=set)
    """The same, of objects, which may change theirs as they work."""
    files: set[Path] = field(default_factory=set)


def state_of(target: Any) -> State:
    state, seen, assigned = State(), set(), set()

    def visit(name: str, value: Any, values: set[tuple[str, str]], depth: int) -> None:
        if _is_constant(value):
            values.add((name, repr(value)))
        elif id(value) not in seen and depth < DEEPEST:
            seen.add(id(value))
            if file := _own_file(value):
                state.files.add(file)
            if isinstance(value, FunctionType) and _is_own_code(value.__code__.co_filename):
                text, _, stored = _read(value.__code__)
                state.code.add(text)
                assigned.update(stored)
            for inner, each in _parts(value):
                visit(inner, each, values, depth + 1)
            if _is_own_class(type(value)):
                shared = {n: v for n, v in vars(type(value)).items() if not n.startswith("__")}
                for inner, each in (shared | getattr(value, "__dict__", {})).items():
                    visit(inner, each, state.attributes, depth + 1)

    visit("", target, state.variables, 0)
    state.variables = {each for each in state.variables if each[0] not in assigned}
    return state


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, FunctionType):
        yield from _used_by(value)
    elif isinstance(value, MethodType):
        yield from [("", value.__func__), ("", value.__self__)]
    elif isinstance(value, partial):
        yield from [("", value.func), *_numbered(value.args), *value.keywords.items()]
    elif isinstance(value, type) and _is_own_class(value):
        members = [each for base in value.__mro__[:-1] for each in vars(base).items()]
        yield from (each for each in members if inspect.isroutine(each[1]))
    elif _is_own_class(type(value)):
        yield "", type(value)
    elif wrapped := inspect.getattr_static(value, "__wrapped__", None):  # as by a cache
        yield "", getattr(value, "__func__", wrapped)


def _used_by(function: FunctionType) -> Iterator[tuple[str, Any]]:
    if wrapped := vars(function).get("__wrapped__"):
        yield "", wrapped
    if not _is_own_code(function.__code__.co_filename):
        return
    names = function.__globals__
    yield from ((name, names[name]) for name in _read(function.__code__)[1] if name in names)
    yield from _numbered(function.__defaults__ or ())
    yield from (function.__kwdefaults__ or {}).items()
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            yield name, cell.cell_contents
        except ValueError:  # not set yet
            continue


def _numbered(values: tuple[Any, ...]) -> list[tuple[str, Any]]:
    return [(str(number), value) for number, value in enumerate(values)]


@lru_cache(maxsize=4096)
def _read(code: CodeType) -> tuple[str, list[str], set[str]]:
    """Its instructions, without their places; the globals that it reads; the names that it sets."""
    steps, read, stored = [], [], set()
    for step in dis.get_instructions(code):
        argument = step.argval
        if isinstance(argument, CodeType):
            argument, inner_read, inner_stored = _read(argument)
            read += inner_read
            stored |= inner_stored
        elif isinstance(argument, frozenset):  # whose order differs between processes
            argument = sorted(map(repr, argument))
        elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            read.append(argument)
        elif step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
            stored.add(argument)
        steps.append(f"{step.opname} {argument!r}")
    keywords = [each for each in code.co_consts if type(each) is tuple]  # 3.11 hides these
    return "\n".join([*steps, repr(code.co_varnames), repr(keywords)]), read, stored


def _is_constant(value: Any) -> bool:
    return all(map(_is_constant, value)) if type(value) is tuple else isinstance(value, CONSTANTS)


@lru_cache(maxsize=4096)
def _is_own_code(filename: str) -> bool:
    return not filename.startswith("<frozen") and is_own(Path(filename).resolve())


def _is_own_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return kind.__module__ == "__main__" or _own_file(module) is not None


def _own_file(value: Any) -> Path | None:
    """That of a module, or of a function's module. A notebook has none."""
    if isinstance(value, FunctionType):
        file = value.__globals__.get("__file__")
    else:
        file = vars(value).get("__file__") if isinstance(value, ModuleType) else None
    return Path(file) if isinstance(file, str) and _is_own_code(file) else None
