"""A promptfoo test is expanded and judged as promptfoo would, or left out with a note."""

import json
from pathlib import Path

import pytest

from replay_sets.checks import failed_checks
from replay_sets.checks.catalog import Output
from replay_sets.reading.errors import Unreadable
from replay_sets.reading.unread import IN_METADATA

REPORTED = Path(__file__).parent.parent / "reported/promptfoo-assertions.jsonl"
CASES = {case["id"]: case for case in map(json.loads, REPORTED.read_text().splitlines())}
TAKEN_OFF = {"file-value": "another file", "unlisted-type": "no check", "threshold": "`threshold`"}


def passes(item, answer):
    return not failed_checks(item.checks, Output(answer))


def texts(items):
    return [item.messages[-1]["content"] for item in items]


@pytest.mark.parametrize("name", CASES)
def test_reported_assertions(read, name):
    case = CASES[name]
    [item], remarks = read([case], template="case {{q}}")
    assert passes(item, case["good"] or case["bad"]) == bool(case["good"])
    if name in TAKEN_OFF:
        assert not item.checks and any(TAKEN_OFF[name] in remark for remark in remarks)
    else:
        assert passes(item, "Bergen") == (name == "variable-negated")


@pytest.mark.parametrize(
    ("assertion", "good", "bad"),
    [
        ("Bonjour", "Bonjour", "Bonjour "),
        ("note: be brief", "note: be brief", "be brief"),
        ("well-known", "well-known", "known"),
        ("icontains: {{city}}", "In PARIS", "In Lyon"),
        ("not-contains-any: a, b", "c", "b"),
        ('contains-all:"1,500", b', "b 1,500", "b 1 500"),
        ("starts-with:Ahoy", "Ahoy!", " Ahoy"),
        (r"regex:^\d+$", "12", "12\n"),
        (r"regex:^[\w$]+\$$", "a$$", "é$"),
        ('is-json:{"required": ["a"]}', '{"a": 1}', "{}"),
        ("contains-json", "So: [{}]", "See [1]."),
        ("word-count:3", "a - b", "a b"),
        ({"type": "word-count", "value": {"max": 1}}, "你好", "a b"),
        ({"type": "contains", "value": 5.0}, "5", "6"),
        ({"type": "equals", "value": [1, {"a": 2}]}, '[1,{"a":2}]', '[1,{"a":2,"b":3}]'),
    ],
)
def test_an_assertion_becomes_the_same_check(read, assertion, good, bad):
    field = {"__expected": assertion} if isinstance(assertion, str) else {"assert": [assertion]}
    [item], _ = read([{"city": "Paris"} | field], template="Hi")
    assert passes(item, good) and not passes(item, bad)


HOLDS = {"type": "contains", "value": "a"}


@pytest.mark.parametrize(
    "case",
    [
        *({"__expected": cell} for cell in ("fn:output", "similar(0.8):a", "file://a.txt")),
        *({"__expected": cell} for cell in ("a-new-type:x", "regex:(", r"regex:(?i)\Aa")),
        {"__expected": "contains:{{missing}}"},
        {"__expected1": "a", "__expected2": "b", "__threshold": "0.5"},
        {"assert": [HOLDS | {"weight": 0}]},
        {"assert": [HOLDS | {"transform": "output.trim()"}]},
        {"assert": [HOLDS], "options": {"transform": "output.trim()"}},
        {"assert": [{"type": "assert-set", "threshold": 0.5, "assert": [HOLDS, HOLDS]}]},
    ],
)
def test_an_assertion_that_cannot_be_judged_alike_is_taken_off_with_a_note(read, case):
    [item], [note] = read([case], template="Hi")
    assert not item.checks and "assertion taken off" in note


def test_a_threshold_keeps_the_assertions_that_it_cannot_be_reached_without(read):
    heavy = {"type": "contains", "value": "b", "weight": 3}
    [item], _ = read([{"threshold": 0.7, "assert": [HOLDS, heavy]}], template="Hi")
    assert passes(item, "b") and not passes(item, "a")


def test_reported_variables(read):
    items, remarks = read(Path("promptfoo-variables.jsonl"), template="Put into {{lang}}: {{text}}")
    assert texts(items) == [
        "Put into Dutch: Good night",
        "Put into Polish: Good night",
        "Put into Dutch: A note about kites",
    ]
    assert remarks["one of its variables is in another file, or comes from code"] == 1


def test_each_combination_of_lists_has_its_own_checks(read):
    case = {"vars": {"a": ["x", "y"], "b": ["1", "2"]}, "assert": [HOLDS | {"value": "{{b}}"}]}
    items, _ = read([case], template="{{a}}{{b}}")
    assert texts(items) == ["x1", "x2", "y1", "y2"]
    assert [passes(item, "2") for item in items] == [False, True, False, True]


def test_a_list_that_the_template_goes_through_stays_whole(read):
    assert texts(read([{"vars": {"a": ["x", "y"]}}], template="{{ a|join('+') }}")[0]) == ["x+y"]


def test_lists_cannot_multiply_past_the_limit_on_rows(read):
    with pytest.raises(Unreadable, match="Line 1: its lists make too many"):
        read([{"vars": {f"v{n}": ["x", "y"] for n in range(40)}}], template="Hi")


def test_a_prefix_and_suffix_are_added_and_an_unused_column_is_metadata(read):
    items, remarks = read("q,spare,__prefix,__suffix\nWhy,x,Say: ,?\n", template="{{q}}")
    assert texts(items) == ["Say: Why?"]
    assert remarks == {f"{IN_METADATA} `spare`": 1}


VALUES = {
    "n": "5",
    "one": 1.0,
    "empty": {},
    "ys": [],
    "xs": ["a", 2.0],
    "s": "a-b c",
    "nil": None,
}
# Each with what Nunjucks 3.2 makes of it.
AS_NUNJUCKS = {
    "{{ n == 5 }} {{ n < 10 }} {{ n < '10' }} {{ nil == 0 }}": "true true false false",
    "{% if empty %}Y{% endif %}{{ 'Y' if ys }} {{ not ys }} {{ ys or 'N' }}.": "YY false .",
    "{{ one }} {{ one / 100000 }} {{ n + 1 }} {{ one ~ nil }}": "1 0.00001 51 1null",
    "{{ xs }} {{ xs|join('+') }} {{ xs|dump }} {{ xs.length }}": 'a,2 a+2 ["a",2] 2',
    "{{ s|title }}{{ nil|upper }}{{ empty.items|default('!') }}": "A-b C!",
    "{% for k, v in {'ab': 1} %}{{ loop.index }}{{ k }}={{ v }}{% endfor %}": "1ab=1",
}


@pytest.mark.parametrize("template", AS_NUNJUCKS)
def test_values_behave_as_in_nunjucks(read, template):
    assert texts(read([VALUES], template=template)[0]) == [AS_NUNJUCKS[template]]


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("- role: system\n  content: {{ s }}", "YAML"),
        ("{{ empty }}", "object Object"),
        ("{{ not n == 5 }}", "not a == b"),
        ("{{ 1 < n < 9 }}", "two comparisons"),
        ("{% for x in xs %}{% set n = x %}{% endfor %}{{ n }}", "`set` inside `for`"),
        ("{% for key in empty %}{% endfor %}", "for key, value"),
        ("{% if n %}{{ n|shout }}{% endif %}", "shout"),
    ],
)
def test_a_template_that_promptfoo_would_read_otherwise_is_refused(read, template, cause):
    with pytest.raises(Unreadable, match=cause):
        read([VALUES], template=template)


def test_a_template_that_is_a_whole_request_takes_any_text(read):
    template = json.dumps(
        {"system": "Be brief.", "messages": [{"role": "user", "content": "{{q}}"}]}
    )
    [item], _ = read([{"q": 'a "b"\nc'}], template=template)
    assert [turn["content"] for turn in item.messages] == ["Be brief.", 'a "b"\nc']
