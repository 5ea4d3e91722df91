"""From a callable, or FILE.py:FUNCTION, to a function with a name and a digest of its code."""

import inspect
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from hashlib import sha256
from pathlib import Path
from typing import Any

from unseat.errors import BadInput
from unseat.functions.files import import_file
from unseat.functions.names import InFile
from unseat.functions.sources import Sources, sources_of
from unseat.functions.state import State, state_of
from unseat.records import Json


@dataclass(frozen=True)
class Function:
    name: str
    call: Callable[[Json], Any]
    code: str
    """A digest that changes with its code, and with that of the team's modules that it imports."""
    sources: Sources
    state: State | None = None
    """As it was loaded, if the process may redefine it."""

    def was_edited(self) -> bool:
        if self.state is None:
            return False
        now = state_of(self.call)
        return not (self.state.code <= now.code and self.state.variables <= now.variables)


def load(target: InFile | Callable[[Json], Any]) -> Function:
    function = _from_file(target) if isinstance(target, InFile) else _from_memory(target)
    try:
        inspect.signature(function.call).bind({})
    except TypeError as error:
        problem = f"{function.name} must take one argument, a dict with the `prompt`: {error}."
        raise BadInput(problem) from None
    except ValueError:  # it does not say what it takes
        pass
    return function


def _from_file(target: InFile) -> Function:
    if not target.file.is_file():
        raise BadInput(f"{target.name} can't be loaded: there is no file {target.file}.")
    try:
        module, sources = import_file(target.file.resolve(), target.start.resolve())
    except (Exception, SystemExit) as error:
        raise BadInput(f"{target.name} can't be loaded.\n{_users_part(error)}") from None
    try:
        found = reduce(getattr, target.attribute.split("."), module)
    except AttributeError:
        own = [n for n, v in vars(module).items() if getattr(v, "__globals__", 0) is vars(module)]
        others = f" It has: {', '.join(own)}." if own else ""
        raise BadInput(f"{target.file} has no `{target.attribute}`.{others}") from None
    if not callable(found):
        raise BadInput(f"{target.name} is {type(found).__name__}, not a function.")
    code = _digest(sources, {target.attribute, *state_of(found).code})
    return Function(target.name, found, code, sources)


def _from_memory(call: Callable[[Json], Any]) -> Function:
    """One that `unseat serve` could load gets the name and digest that it would have there."""
    state, inner = state_of(call), call
    while isinstance(inner, partial):
        inner = inner.func
    name = getattr(inner, "__name__", type(inner).__name__).strip("<>")
    module = sys.modules.get(getattr(call, "__module__", ""))
    file = Path(getattr(module, "__file__", None) or "")
    if file.suffix == ".py" and getattr(module, name, None) is call:
        sources = sources_of([file])
        code = _digest(sources, {name, *state.code})
        return Function(InFile.at(file, name).name, call, code, sources, state)
    sources, settings = sources_of(state.files), map(repr, state.variables | state.attributes)
    return Function(name, call, _digest(sources, {*state.code, *settings}), sources, state)


def _digest(sources: Sources, in_memory: set[str]) -> str:
    parts = sorted([*sources.digests.values(), *in_memory])
    return sha256(repr(parts).encode()).hexdigest()[:32]


def _users_part(error: BaseException) -> str:
    """Its traceback, from the first line that is not Unseat's or the importer's."""
    ours = (str(Path(__file__).parent), "importlib")
    trace = error.__traceback__
    while trace and any(each in trace.tb_frame.f_code.co_filename for each in ours):
        trace = trace.tb_next
    return "".join(traceback.format_exception(type(error), error, trace)).rstrip()
