"""What import-linter can't see: no app reaches a higher one's tables, or signals to a lower one."""

import ast
import re
import tomllib
from collections import defaultdict
from functools import cache
from itertools import product
from pathlib import Path

import pytest
from django.apps import apps

ROOT = Path(__file__).resolve().parents[1]
CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
HIGHEST_FIRST = CONTRACTS["contracts"][0]["layers"]
QUERIES = {
    "filter", "exclude", "get", "values", "values_list", "order_by", "select_related",
    "prefetch_related", "Q", "F", "OuterRef", "Count", "hasattr", "getattr",
}  # fmt: skip


def is_above(one, other):
    return HIGHEST_FIRST.index(one) < HIGHEST_FIRST.index(other)


def models():
    found = apps.get_models(include_auto_created=True)
    return [model for model in found if model._meta.app_label in HIGHEST_FIRST]


@cache
def source_of(app):
    """By path. `wire` is left out: it imports no Django, so its `answer` is no relation."""
    paths = sorted((ROOT / app).rglob("*.py"))
    return {p: p.read_text() for p in paths if not {"migrations", "wire"} & set(p.parts)}


def names_in_reach(app):
    """The names by which this app could get at a higher one's rows, and at nothing of its own."""
    upward, own = set(), set()
    for model in models():
        if is_above(model._meta.app_label, app):
            upward.add(model._meta.db_table)
            continue
        for field in model._meta.get_fields():
            names = {field.name, getattr(field, "accessor_name", None) or field.name}
            other = field.related_model and field.related_model._meta.app_label
            (upward if other in HIGHEST_FIRST and is_above(other, app) else own).update(names)
    return upward - own


def names_used(source):
    """Attributes, the steps of lookups, the words of SQL, and the variables of its templates."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Attribute(attr=name):
                yield name
            case ast.keyword(arg=str(lookup)) if "__" in lookup:
                yield from lookup.split("__")
            case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)) if name in QUERIES:
                yield from (arg.value for arg in node.args if isinstance(arg, ast.Constant))
                yield from (keyword.arg for keyword in node.keywords)
            case ast.Constant(value=str(text)) if text.endswith(".html"):
                yield from names_in_template(text)
            case ast.Constant(value=str(text)) if "_" in text:
                for word in re.findall(r"\w+", text):
                    yield from word.split("__") if "_" in word else ()


def names_in_template(name):
    if (path := ROOT / "templates" / name).is_file():
        tags = " ".join(re.findall(r"\{[{%].*?[%}]\}", path.read_text(), re.DOTALL))
        yield from re.findall(r"\.(\w+)", tags)
        for included in re.findall(r'(?:include|extends) "(.+?)"', tags):
            yield from names_in_template(included)


@pytest.mark.parametrize("app", HIGHEST_FIRST[2:])  # config has no tables
def test_an_app_does_not_query_the_tables_of_those_above_it(app):
    forbidden = names_in_reach(app)
    found = {path: forbidden & set(names_used(text)) for path, text in source_of(app).items()}
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "evaluation.verdicts.all()",
        "Pair.objects.filter(contest__verdict__decision='keep')",
        "Contest.objects.filter(verdict=None)",
        "Contest.objects.values('verdict')",
        "fetch('SELECT id FROM judging_verdict')",
    ],
)
def test_each_way_of_reaching_a_verdict_from_reviews_would_be_noticed(source):
    assert names_in_reach("reviews") & set(names_used(source))


def apps_by_signal(pattern):
    found = defaultdict(set)
    for app in HIGHEST_FIRST:
        for signal in re.findall(pattern, "\n".join(source_of(app).values())):
            found[signal].add(app)
    return found


def test_no_signal_is_received_below_an_app_that_sends_it():
    signals = apps_by_signal(r"\n(\w+) = Signal\(")
    senders = apps_by_signal(r"(?:\bask\(\s*|\b(?=\w+\.send(?:_robust)?\b))(\w+)")
    receivers = apps_by_signal(r"@receiver\(\s*(?:\w+\.)*(\w+)")
    assert (senders["pairs_ready"], receivers["pairs_ready"]) == ({"reviews"}, {"judging"})

    for signal in signals:
        assert senders[signal] and receivers[signal], f"{signal} lacks a sender or a receiver"
        for sender, receiver in product(senders[signal], receivers[signal]):
            assert not is_above(sender, receiver), f"{signal} goes from {sender} to {receiver}"
