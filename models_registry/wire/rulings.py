"""Asking a model for a ruling as one JSON object, and reading it from the reply.

Slips of syntax are mended. Content never is: a reply that is cut short, that says two things, or
that takes its ruling back, has no ruling. Nor is a ruling the model's own if it only quotes one
from the material it was shown.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import json_repair
from pydantic import BaseModel, ValidationError

from models_registry.wire.text import storable
from models_registry.wire.types import Message, Request

# A model with one field for each thing to be ruled on, and a default for each mere explanation.
Ruling = TypeVar("Ruling", bound=BaseModel)

READ_AT_MOST = 20_000  # characters, from the end of a reply
MOST_OBJECTS = 100
MOST_ENDS = 20  # closing braces that are tried as the end of one broken object
KEY = re.compile(r"""(?:[{,]\s*+["'“]?|\s["“])(\w+)["'”]?\s*:""")
OBJECT_START = re.compile(r"""\{\s*+(?=["'“]?(\w+)["'”]?\s*:)""")
OBJECT_END = re.compile(r"""(?:["'”\]]|:\s*+[\w.…-]++(?: \w+)?)\s*+,?\s*+(?://[^\n]*\s*+)?\}""")
INNER_OBJECT = re.compile(rf"(?<=.){OBJECT_START.pattern}[^{{}}]*+\}}", re.DOTALL)
# The library would take `"A", "B"` for "A", so a value must be followed by a key or the end.
ONE_VALUE = re.compile(
    r"""\s*+(?:"[^"]*"|'[^']*'|“[^”]*”|\[[^\]]*\]|[\w.… -]++)\s*+,?\s*+(?://[^\n]*\s*+)?"""
    r"""(?:\}|["'“]?\w+["'”]?\s*:)"""
)
ALTERNATIVES = re.compile(r"(?i)\W*(?:(?:json|or|and|else|otherwise|alternatively)\W*)*")
QUOTATION = re.compile(r'["“`]([^"“”`\n]+)["”`]')
# Words that also explain a ruling ("A is actually wrong") count only where they open a sentence.
TAKING_BACK = re.compile(
    r"(?im)(?:^|[.!?}>—])[ *_(\"]{0,9}(?:(?:but|oh|ah|no),? )?"
    r"(?:wait|actually|hm+|oops|sorry|correction|edit|hold on|or rather|no(?=[,.:!]))\b"
    r"|\b(?:on (?:\w+ )?reflection|on second thoughts?|reconsider\w*|scratch that|I meant?"
    r"|my (?:mistake|error|bad|mind)|(?:ignore|disregard) (?:that|my|the above)"
    r"|I(?: have|['’]ve| had)? (?:mixed|swapped|confused|reversed"
    r"|mis(?:read|spoke|judged|labell?ed)"
    r"|was (?:wrong|mistaken)|made (?:a mistake|an error)|got (?:\w+ ){1,2}(?:wrong|backwards?)"
    r"|take (?:that|it) back|retract))\b"
)


class Statement(NamedTuple):
    """A JSON object in a reply. `fields` is empty if it is unfinished or contradicts itself."""

    start: int
    end: int
    fields: dict[str, Any]


def ruling_request(form: type[BaseModel], messages: list[Message]) -> Request:
    """With structured output, if the server has it. The messages must describe the object too."""
    properties = {
        name: {key: value for key, value in schema.items() if key not in ("title", "default")}
        for name, schema in _field_schemas(form).items()
    }
    schema = {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
    wanted = {"name": "ruling", "strict": True, "schema": schema}
    response_format = {"type": "json_schema", "json_schema": wanted}
    return Request(messages, response_format=response_format, format_is_optional=True)


@lru_cache(maxsize=64)
def _field_schemas(form: type[BaseModel]) -> dict[str, Any]:
    return form.model_json_schema()["properties"]


def read_ruling(
    form: type[Ruling],
    reply: str,
    shown: Sequence[str] = (),
    in_words: Callable[[str], Ruling | None] = lambda text: None,
) -> Ruling | None:
    """The model's own ruling, if it gave one. `in_words` reads one that is not in JSON."""
    reply = reply[-READ_AT_MOST:].strip()
    deciding = {name for name, field in form.model_fields.items() if field.is_required()}
    own = [
        statement
        for statement in _statements(reply, set(form.model_fields), deciding)
        if is_own(reply[statement.start : statement.end], reply, shown)
    ]
    if not own:
        return in_words(reply)
    *earlier, last = own
    if (ruling := _validated(form, last.fields)) is None:
        return None

    def contradicts(other: Ruling | None) -> bool:
        return bool(other) and any(getattr(other, n) != getattr(ruling, n) for n in deciding)

    afterwards = reply[last.end :].strip("`]} \n")
    if afterwards and (takes_back(afterwards, shown) or contradicts(in_words(afterwards))):
        return None
    # A model may think again, if it says so and ends with its new ruling.
    rivals = [each for each in earlier if contradicts(_validated(form, each.fields))]
    if rivals and (afterwards or ALTERNATIVES.fullmatch(reply, rivals[-1].end, last.start)):
        return None
    return ruling


def takes_back(afterwards: str, shown: Sequence[str]) -> bool:
    """Whether the words that follow a ruling have second thoughts about it."""
    return bool(TAKING_BACK.search(without_quotations(afterwards, shown)))


def without_quotations(text: str, shown: Sequence[str]) -> str:
    """Without what it quotes from the material, which must not be able to cancel a ruling."""
    material = _squeezed("\0".join(shown))
    return QUOTATION.sub(
        lambda quoted: "…" if _squeezed(quoted[1]) in material else quoted[0], text
    )


def is_own(statement: str, reply: str, shown: Sequence[str]) -> bool:
    """Whether this part of a reply is all of it, or else is nowhere in the material."""
    alone = statement == reply.removeprefix("```json").strip("`\n ")
    return alone or not any(_squeezed(statement) in _squeezed(text) for text in shown)


def _squeezed(text: str) -> str:
    return "".join(text.split()).replace("'", '"').lower()


def _validated(form: type[Ruling], fields: dict[str, Any]) -> Ruling | None:
    optional = {name for name, field in form.model_fields.items() if not field.is_required()}
    cleaned = {
        name: storable(value) if isinstance(value, str) else value
        for name, value in fields.items()
        if value is not None or name not in optional
    }
    with suppress(ValidationError):
        return form.model_validate(cleaned)
    return None


def _statements(reply: str, names: set[str], deciding: set[str]) -> Iterator[Statement]:
    """The outermost objects that are about the ruling, in order."""
    end = 0
    for opening in list(OBJECT_START.finditer(reply))[-MOST_OBJECTS:]:
        if (start := opening.start()) < end:
            continue
        begins_as_ruling = opening[1].lower() in names
        if not begins_as_ruling and reply[opening.end()].isalnum():
            continue  # code, such as a rule of CSS
        parsed = _valid_object(reply[start:]) or _mended_object(reply[start:], deciding)
        if parsed is None:
            if begins_as_ruling:  # it never ends, so whatever follows is inside it
                yield Statement(start, len(reply), {})
                return
            continue
        pairs, end = parsed[0], start + parsed[1]
        fields = {name.lower(): value for name, value in pairs}
        if begins_as_ruling or deciding & fields.keys():
            agree = all(fields[name.lower()] == value for name, value in pairs)
            yield Statement(start, end, fields if agree else {})
        elif len(pairs) == 1 and isinstance(pairs[0][1], list):
            end = opening.end()  # a mere wrapper, as in {"result": {…}}, so look inside it


Parsed = tuple[list[tuple[str, Any]], int]  # an object's fields, and its length as written


def _valid_object(text: str) -> Parsed | None:
    with suppress(ValueError, RecursionError):
        return json.JSONDecoder(strict=False, object_pairs_hook=list).raw_decode(text)
    return None


def _mended_object(text: str, deciding: set[str]) -> Parsed | None:
    """The library would also finish an unfinished object, so it is given only a whole one."""
    for end in islice(OBJECT_END.finditer(text), MOST_ENDS):
        if not _is_whole(written := text[: end.end()]):
            continue
        flat = INNER_OBJECT.sub("…", written)  # a ruling holds no objects, so these are quotations
        keys = _keys(flat, deciding)
        if deciding <= {key[1].lower() for key in keys}:
            if len(keys) > len(deciding) or not all(ONE_VALUE.match(flat, k.end()) for k in keys):
                return [], len(written)
            # Quotation marks in a reason can make the library read on through the next fields.
            fields = _repaired(flat) | _repaired("{" + flat[keys[0].start() :].lstrip("{,\n"))
            return list(fields.items()), len(written)
    return None


def _repaired(written: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json_repair.loads(written), dict):
            return fields
    return {}


def _is_whole(written: str) -> bool:
    """A stray brace or a stray quotation mark may be part of a reason, but not both."""
    unescaped = re.sub(r'\\[\\"]', "", written)
    quotes = unescaped.count('"')
    balanced = written.count("{") == written.count("}")
    if quotes % 2:
        return balanced and unescaped.rstrip("}, \n").endswith('"')
    return balanced or quotes > 0


def _keys(written: str, names: set[str]) -> list[re.Match[str]]:
    return [key for key in KEY.finditer(written) if key[1].lower() in names]
