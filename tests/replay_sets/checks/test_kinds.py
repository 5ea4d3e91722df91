import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay_sets.checks import Output, failed_checks, parse_checks
from replay_sets.checks.catalog import KINDS

PERSON = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "definitions": {"name": {"type": "string", "pattern": "^\\p{Lu}"}},
    "properties": {"name": {"$ref": "#/definitions/name"}, "tags": {"uniqueItems": True}},
    "patternProperties": {"^x-": {"type": "integer"}},
    "additionalProperties": False,
}
BACKTRACKS = "^(a|aa)+$"
NEARLY = "a" * 80 + "!"


def failures(check, text="", **rest):
    return failed_checks(parse_checks(check), Output(text, **rest))


def person(good, bad):
    return {"type": "json_schema", "schema": PERSON}, json.dumps(good), json.dumps(bad)


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        ({"type": "json"}, " null\n", "```json\n{}\n```"),
        ({"type": "json"}, "[1]", "[NaN]"),
        ({"type": "json", "where": "fenced"}, "```json\n{}\n```", "Here: {}"),
        ({"type": "json", "where": "anywhere"}, 'See [x] {"a": 1}.', "See [x] {a: 1}"),
        person({"name": "Émile"}, {"name": "émile"}),
        person({"x-a": 1}, {"x-a": "1"}),
        person({}, {"other": 1}),
        person({"tags": [{"a": 1}, {"a": 2}]}, {"tags": [{"a": 1}, {"a": 1}]}),
        ({"type": "regex", "pattern": r"(?<=#)\d{3}\b"}, "ticket #123", "ticket 123"),
        ({"type": "regex", "pattern": "sorry", "negate": True}, "Sorry", "sorry"),
        ({"type": "contains", "value": ["a", "b"]}, "a b", "a B"),
        ({"type": "contains", "value": 42}, "It is 42.", "It is 24."),
        ({"type": "contains", "value": ["x", "y"], "match": "any"}, "y", "z"),
        ({"type": "contains", "value": "STRASSE", "ignore_case": True}, "Straße", "Weg"),
        ({"type": "omits", "value": ["cat", "C++"], "whole_word": True}, "category", "in C++."),
        ({"type": "equals", "value": "a\r\nb"}, "a\nb\n", "a\nb."),
        ({"type": "starts_with", "value": "Dear"}, "\nDear Jo", "Oh Dear"),
        ({"type": "ends_with", "value": "Bye"}, "Bye\n", "Bye now"),
        ({"type": "words", "max": 4}, "It's well-known: 3.14 wins", "a b c d e"),
        ({"type": "words", "min": 4}, "你好世界", "你好"),
        ({"type": "sentences", "max": 2}, "Dr. Li paid $3.50. Really?!", "One. Two! Three"),
        ({"type": "sentences", "min": 2, "max": 2}, "1. Mix.\n2. Bake.", "好。好。好。"),
        ({"type": "bullets", "min": 2, "max": 2}, "**Hi**\n- a\n* * *\n* b", "- a\n-5\n---"),
        ({"type": "language", "value": "DE"}, "Das Wetter ist heute schön.", "It is fine today."),
    ],
)
def test_each_kind_tells_a_good_answer_from_a_bad_one(check, good, bad):
    assert failures(check, good) == []
    assert len(failures(check, bad)) == 1
    assert parse_checks(parse_checks(check)) == parse_checks(json.dumps([check]))


def test_equals_without_a_value_uses_the_reference():
    check = {"type": "equals"}
    assert failures(check, "Paris", reference="Paris") == []
    assert failures(check, "Lyon", reference="Paris") == ["must equal the reference"]
    assert failures(check, "Lyon") == []
    with pytest.raises(ValueError, match="no reference"):
        parse_checks(check, has_reference=False)


@pytest.mark.parametrize(
    ("name", "arguments", "passes"),
    [
        ("weather", '{"city": "Oslo", "days": 1, "unit": "C"}', True),
        ("weather", '{"city": "Oslo", "days": true, "unit": "C"}', False),
        ("weather", '{"city": "Oslo", "days": 1}', False),
        ("weather", '{"city": "Oslo", "da', False),
        ("search", '{"city": "Oslo", "days": 1, "unit": "C"}', False),
    ],
)
def test_a_tool_call_needs_the_right_name_and_arguments(name, arguments, passes):
    check = {
        "type": "tool_call",
        "name": "weather",
        "arguments": {"city": "Oslo", "days": 1},
        "schema": {"required": ["unit"]},
    }
    calls = [{"id": "1", "type": "function", "function": {"name": name, "arguments": arguments}}]
    assert (failures(check, tool_calls=calls) == []) == passes


def schema(body):
    return {"type": "json_schema", "schema": body}


@pytest.mark.parametrize(
    ("check", "says"),
    [
        ({"type": "jsno"}, "type is one of json,"),
        ("json", "must be an object"),
        ({"type": "json", "shema": {}}, "shema: no such field"),
        ({"type": "regex", "pattern": "("}, "not a regular expression"),
        ({"type": "regex", "pattern": "((a{999}){999}){999}"}, "too large"),
        ({"type": "contains", "value": ""}, "at least 1"),
        ({"type": "contains", "value": "a\0"}, "NUL"),
        ({"type": "contains", "value": "\ud800"}, "can't be stored"),
        ({"type": "words"}, "give min, max or both"),
        ({"type": "words", "min": 3, "max": 2}, "above max"),
        ({"type": "language", "value": "German"}, "not a known language code"),
        ({"type": "ifeval", "id": "keywords:existence"}, "keywords: Missing"),
        (schema({"type": "text"}), "not a JSON schema"),
        (schema({"properties": {"a": {"pattern": "["}}}), "not a regular expression"),
        (schema({"items": {"$ref": "https://schemas.invalid/a.json"}}), "names no definition"),
        (schema({"items": {"$ref": "#/$defs/missing"}}), "names no definition"),
        (schema({"$ref": "#"}), "loop"),
        (schema({"items": {"$schema": PERSON["$schema"]}}), "only at the top"),
    ],
)
def test_an_invalid_check_is_refused_by_number(check, says):
    with pytest.raises(ValueError, match=f"^check 2.*{says}"):
        parse_checks([{"type": "json"}, check])


def doubling(depth):
    levels = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(depth)}
    return {"$defs": levels | {str(depth): {}}, "items": {"$ref": "#/$defs/0"}}


@pytest.mark.parametrize(
    ("check", "text"),
    [
        ({"type": "regex", "pattern": BACKTRACKS, "negate": True}, NEARLY),
        (schema({"pattern": BACKTRACKS}), json.dumps(NEARLY)),
        (
            schema({"additionalProperties": False, "patternProperties": {BACKTRACKS: {}}}),
            json.dumps({NEARLY: 1}),
        ),
        (schema(doubling(40)), "[1]"),
    ],
)
def test_a_check_that_would_never_end_fails_instead(check, text, monkeypatch):
    monkeypatch.setattr("replay_sets.checks.patterns.SECONDS", 0.02)
    assert "ran out of time" in failures(check, text)[0]


FIELDS = sorted({f.alias or n for kind in KINDS.values() for n, f in kind.model_fields.items()})
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


@given(st.sampled_from(sorted(KINDS)), st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=2))
def test_any_check_is_either_refused_or_runs(kind, fields):
    try:
        checks = parse_checks({"type": kind, **fields})
    except ValueError as error:
        assert str(error).startswith(f"check 1 ({kind}): ")
    else:
        assert len(failed_checks(checks, Output("{}"))) <= 1


def test_an_answer_nested_too_deeply_to_compare_fails_its_check():
    checks = parse_checks({"type": "json", "schema": {"uniqueItems": True}})
    assert failed_checks(checks, Output("[" * 300 + "]" * 300))
