"""How JavaScript prints, compares and adds values. promptfoo's templates run on it."""

import json
import math
import operator
import re
from decimal import Decimal
from typing import Any

NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[-+]?Infinity")
INDEX = re.compile(r"0|[1-9][0-9]{0,8}")
OBJECT = "promptfoo would print an object as [object Object]. Name one of its fields, or add |dump."


class TrueList(list[Any]):
    def __bool__(self) -> bool:
        return True


class TrueObject(dict[str, Any]):
    def __bool__(self) -> bool:
        return True


def condition(value: Any) -> Any:
    """The same value, but an empty list or object is true."""
    if isinstance(value, list | dict) and not value:
        return TrueList() if isinstance(value, list) else TrueObject()
    return value


def printed(value: Any, null: str = "") -> str:
    match value:
        case None:
            return null
        case bool():
            return str(value).lower()
        case int() | float():
            digits = Decimal(repr(float(value) + 0)).normalize()
            return format(digits, "f" if not value or 1e-6 <= abs(value) < 1e21 else "e")
        case list():
            return ",".join(map(printed, value))
        case dict():
            raise ValueError(OBJECT)
    return str(value)


def entries(value: dict[str, Any]) -> list[tuple[str, Any]]:
    """An object's fields. Those named by a whole number come first."""
    return sorted(value.items(), key=lambda e: int(e[0]) if INDEX.fullmatch(e[0]) else math.inf)


def as_json(value: Any) -> str:
    match value:
        case str():
            return json.dumps(value, ensure_ascii=False)
        case list():
            return f"[{','.join(map(as_json, value))}]"
        case dict():
            return f"{{{','.join(f'{as_json(k)}:{as_json(v)}' for k, v in entries(value))}}}"
    return printed(value, "null")


def add(left: Any, right: Any) -> Any:
    if isinstance(left, str | list | dict) or isinstance(right, str | list | dict):
        return printed(left, "null") + printed(right, "null")
    return (left or 0) + (right or 0)


def compare(left: Any, name: str, right: Any) -> bool:
    """`name` is the operator's, such as `eq`. Text is read as a number if the other side is one."""
    if name in ("in", "notin"):
        if isinstance(right, list):
            found = as_json(left) in map(as_json, right) and not isinstance(left, list | dict)
        else:
            found = printed(left, "null") in right
        return found == (name == "in")
    test = getattr(operator, name.replace("teq", "e"))
    if name in ("eq", "ne") and (
        (left, right).count(None) or all(isinstance(each, list | dict) for each in (left, right))
    ):
        return test(id(left), id(right))
    left, right = (printed(each) if isinstance(each, list) else each for each in (left, right))
    if isinstance(left, str) and isinstance(right, str):
        return test(left, right)
    return test(_number(left), _number(right))


def _number(value: Any) -> float:
    text = printed(int(value) if isinstance(value, bool) else value).strip() or "0"
    return float(text) if NUMBER.fullmatch(text) else math.nan
