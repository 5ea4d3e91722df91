import csv
from hashlib import sha256

import pytest

from common.spreadsheets import csv_lines
from replay_sets.items import Item
from replay_sets.services import create_set, items_of


def asking(text, **fields):
    return Item(messages=[{"role": "user", "content": text}], **fields)


def test_the_hash_is_that_of_the_stored_prompts(db):
    made = create_set("set", [asking("a\\b\t\u2028", meta={"zz": 1, "a": [2]}), asking("c")])
    exported = b"".join(item.line() for item in items_of(made))
    assert (made.status, made.prompt_count) == ("ready", 2)
    assert made.sha256 == sha256(exported).hexdigest()
    assert len(exported.decode().splitlines()) == 2


def test_a_schema_keeps_the_order_of_its_properties(db):
    schema = {"properties": {"reasoning": {}, "a": {}}}
    prompt = create_set("set", [asking("a", response_format=schema)]).prompts.get()
    prompt.save()
    prompt.refresh_from_db()
    assert list(prompt.response_format["properties"]) == ["reasoning", "a"]
    assert prompt.tools is None


def test_keys_are_made_unique(db):
    made = create_set("set", [asking(str(n), key=key) for n, key in enumerate(["x", "", "x", "x"])])
    assert [item.key for item in items_of(made)] == ["x", "p2", "x-2", "x-3"]


def test_a_formula_is_written_as_text():
    _, line = "".join(csv_lines(["a", "b", "c"], [['=HYPERLINK("x")', " @cmd", -1]])).splitlines()
    assert next(csv.reader([line])) == ['\'=HYPERLINK("x")', "' @cmd", "-1"]


@pytest.mark.parametrize(("length", "queries"), [(10, 1), (600_000, 3)])
def test_long_prompts_are_read_back_a_few_at_a_time(db, django_assert_num_queries, length, queries):
    items = [Item(messages=[{"role": "user", "content": f"{n}" * length}]) for n in range(10)]
    made = create_set("long", items)
    with django_assert_num_queries(1 + queries):
        assert [item.messages for item in items_of(made)] == [item.messages for item in items]
