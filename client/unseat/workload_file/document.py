"""A YAML file as plain values that fit the schema, each with the line that it is on.

YAML's own guesses would make `no` false and version `2.10` the number 2.1. Here a value is text
unless JSON would read it otherwise, and is kept as written wherever the schema wants text.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from unseat.errors import BadInput
from unseat.files import read_text
from unseat.workload_file import SCHEMA

Place = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""
Problem = tuple[Place, str]

NUMBER = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}
SWITCHES = {"yes": True, "on": True, "no": False, "off": False}
TYPES = {
    "string": "text",
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
    "array": "a list",
    "object": "keys with values",
}


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Place, int] = {}
        self._as_written: dict[Place, str] = {}
        self.values = self._parse(read_text(path))
        validator = Draft202012Validator(json.loads(SCHEMA.read_bytes()))
        for error in list(_with_causes(validator.iter_errors(self.values))):
            self._read_as_schema_asks(error)
        if errors := list(validator.iter_errors(self.values)):
            # A misspelt key is also a missing one, which need not be said again.
            misspelt = [each for each in errors if each.validator == "additionalProperties"]
            raise self.refusal(*(p for each in misspelt or errors for p in _problems(each)))

    def refusal(self, *problems: Problem) -> BadInput:
        """Names the line of each place, or of the nearest above it that the file has."""
        found = sorted({(self._line_of(place), text) for place, text in problems})
        return BadInput("\n".join(self._at(line, text) for line, text in found))

    def _line_of(self, place: Place) -> int:
        while place and place not in self._lines:
            place = place[:-1]
        return self._lines.get(place, 0)

    def _at(self, line: int, text: str) -> str:
        return f"{self.path}, line {line}: {text}" if line else f"{self.path}: {text}"

    def _parse(self, text: str) -> Any:
        """No message quotes the file, which may hold a key by mistake."""
        try:
            root = yaml.compose(text, yaml.SafeLoader)
            return self._value(root, ()) if root else {}
        except yaml.MarkedYAMLError as error:
            begun, found = error.context_mark, error.problem_mark
            within = f", {error.context} on line {begun.line + 1}" if begun else ""
            problem = f"This is not valid YAML: {error.problem}{within}."
            if (pasted := text.find("\N{NO-BREAK SPACE}")) >= 0:
                problem += f" Line {_line_at(text, pasted)} has a no-break space: type it again."
            raise BadInput(self._at(found.line + 1 if found else 0, problem)) from None
        except yaml.reader.ReaderError as error:
            line = _line_at(text, error.position)
            raise BadInput(self._at(line, "It holds a control character.")) from None
        except RecursionError:
            raise BadInput(self._at(0, "An anchor holds itself.")) from None

    def _value(self, node: yaml.Node, place: Place) -> Any:
        if node.tag.startswith("!"):
            raise self.refusal((place, f"Tags such as {node.tag} mean nothing here."))
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self._child(each, each, (*place, n)) for n, each in enumerate(node.value)]
        self._as_written[place] = node.value
        return node.value if getattr(node, "style", None) else _unquoted(node.value)

    def _child(self, start: yaml.Node, node: yaml.Node, place: Place) -> Any:
        self._lines[place] = start.start_mark.line + 1
        return self._value(node, place)

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        # What `<<` merges goes first, so that the mapping's own keys have the last word.
        for key, value in sorted(node.value, key=lambda entry: entry[0].value != "<<"):
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise BadInput(self._at(line, "Put quotes around text that starts with { or [."))
            if key.value in own:
                first = self._lines[*place, key.value]
                raise BadInput(self._at(line, f"“{key.value}” is on line {first} already."))
            if key.value == "<<" and isinstance(value, yaml.MappingNode):
                merged |= self._mapping(value, place)
            else:
                own[key.value] = self._child(key, value, (*place, key.value))
        return merged | own

    def _read_as_schema_asks(self, error: ValidationError) -> None:
        place = tuple(error.absolute_path)
        if error.validator != "type" or not place or place not in self._as_written:
            return
        parent, written = self.values, self._as_written[place]
        for step in place[:-1]:
            parent = parent[step]
        if error.instance is None:
            if isinstance(parent, dict):  # a key with nothing after it is as good as none
                parent.pop(place[-1], None)
        elif "string" in _types(error):
            parent[place[-1]] = written
        elif "boolean" in _types(error):
            parent[place[-1]] = SWITCHES.get(written.lower(), _unquoted(written))
        elif {"number", "integer"} & set(_types(error)):
            parent[place[-1]] = _unquoted(written)


def dotted(place: Sequence[str | int]) -> str:
    steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in place)
    return "".join(steps).removeprefix(".")


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _unquoted(text: str) -> Any:
    if NUMBER.fullmatch(text) and math.isfinite(float(text)):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return CONSTANTS.get(text.lower(), text)


def _with_causes(errors: Iterable[ValidationError]) -> Iterator[ValidationError]:
    for error in errors:
        yield error
        yield from _with_causes(error.context)


def _types(error: ValidationError) -> list[str]:
    wanted: Any = error.validator_value
    return [wanted] if isinstance(wanted, str) else wanted


def _problems(error: ValidationError) -> Iterator[Problem]:
    """In our own words, since those of jsonschema quote the value."""
    place = tuple(error.absolute_path)
    name = dotted(place) or "The file"
    rule: Any = error.validator_value
    schema: Any = error.schema
    value: Any = error.instance
    match error.validator:
        case "additionalProperties":
            known = list(schema["properties"])
            for key in (key for key in value if key not in known):
                near = get_close_matches(key.lower(), known, 1)
                advice = f"Did you mean “{near[0]}”?" if near else f"It takes: {', '.join(known)}."
                yield (*place, key), f"{name} has no key “{key}”. {advice}"
        case "dependentRequired":
            for key, (needed,) in rule.items():
                if key in value and needed not in value:
                    yield (*place, key), f"{dotted((*place, key))} goes only with “{needed}”."
        case "anyOf":
            yield from _problems(max(error.context, key=lambda each: each.validator != "type"))
        case _:
            yield place, name + _demand(error, rule, schema, value)


def _demand(error: ValidationError, rule: Any, schema: Any, value: Any) -> str:
    match error.validator:
        case "required":
            return f" needs: {', '.join(key for key in rule if key not in value)}."
        case "oneOf":
            return f" needs exactly one of: {', '.join(each['required'][0] for each in rule)}."
        case "type":
            return f" must be {' or '.join(TYPES[t] for t in _types(error) if t in TYPES)}."
        case "enum":
            return f" must be one of: {', '.join(rule)}."
        case "pattern":
            return f" {schema.get('patternErrorMessage', 'has the wrong form.')}"
    return f": {error.message}."
