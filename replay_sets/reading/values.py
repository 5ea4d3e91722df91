"""Checking a value from a file, and making it fit to store."""

import ast
import json
import math
import re
import warnings
from typing import Any

from models_registry.wire.text import storable
from replay_sets import limits
from replay_sets.reading.errors import Unreadable

Fields = dict[str, Any]

TOO_DEEP = f"it is nested more than {limits.NESTING} levels deep."
DECODER = json.JSONDecoder(parse_constant=lambda _: None)  # Python's loggers write NaN
BLANKS: tuple[Any, ...] = (None, "", [], {}, "[]", "{}")
PYTHON_START = re.compile(r"""[\s[{(]+['"]""")
# A text or an object's end, and the space between it and another. NumPy puts no comma there.
PYTHON_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|\})(\s++(?=['"{]))?""")


def column_name(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


def text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise Unreadable(f"`{name}` must be text.")
    return storable(value)


def label(value: Any, name: str) -> str:
    """An id or a category. Of a list of tags, the first."""
    if isinstance(value, list):
        value = value[0] if value else None
    if isinstance(value, int | float):
        value = str(value)
    found = "" if value is None else text(value, name).strip()
    if len(found) > limits.LABEL_CHARACTERS:
        raise Unreadable(f"`{name}` is longer than {limits.LABEL_CHARACTERS} characters.")
    return found


def whole_number(value: Any, most: int) -> int | None:
    """A number from 0 to `most`. `1.000` and `1,000` are none: each can be read in two ways."""
    found = re.fullmatch(r"([0-9]{1,18})(?:[.,]00?)?", str(value).strip())
    return int(found[1]) if found and int(found[1]) <= most else None


def unpacked(value: Any) -> Any:
    """The list or object that a cell holds as JSON or as Python prints it, or else the value."""
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{"))):
        return value
    try:
        return DECODER.decode(value)
    except ValueError:
        return _as_python_prints(value)
    except RecursionError:
        raise Unreadable(TOO_DEEP) from None


def _as_python_prints(cell: str) -> Any:
    """So pandas saves a column of lists."""
    if not PYTHON_START.match(cell) or len(cell) > limits.PROMPT_CHARACTERS:
        return cell
    source = PYTHON_ITEM.sub(lambda item: f"{item[1]}," if item[2] else item[1], cell.strip())
    try:
        with warnings.catch_warnings(action="ignore"):  # of odd escapes, which would quote the cell
            return DECODER.decode(json.dumps(ast.literal_eval(source)))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return cell


def mapping(value: Any, name: str) -> dict[str, Any]:
    found = unpacked(value) or {}
    if not isinstance(found, dict):
        raise Unreadable(f"`{name}` must be a JSON object.")
    return found


def objects(value: Any, name: str) -> list[dict[str, Any]]:
    found = unpacked(value) or []
    if not isinstance(found, list) or not all(isinstance(each, dict) for each in found):
        raise Unreadable(f"`{name}` must be a JSON list of objects.")
    return found


def clean(value: Any, depth: int = 0) -> Any:
    """Free-form JSON, such as a schema, as PostgreSQL and every provider can take it."""
    if isinstance(value, str):
        return storable(value)
    if depth > limits.NESTING:
        raise Unreadable(TOO_DEEP)
    if isinstance(value, dict):
        return {storable(key): clean(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list):
        return [clean(each, depth + 1) for each in value]
    if isinstance(value, int) and -(2**63) <= value < 2**64:
        return value
    if value is None or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise Unreadable("it holds a number too large to send to a model.")


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    if isinstance(value, str):
        return storable(value)
    return json.dumps(clean(value), ensure_ascii=False)
