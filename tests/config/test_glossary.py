"""People read "model", "default" and "prompt set", never the code's words for them."""

import html
import re

import click
from django.urls import resolve
from drf_spectacular.generators import SchemaGenerator

from tests.support.installation import ROOT
from unseat.cli import app

# An option, an address, a field's name and anything in code font may have them.
CODES_WORD = re.compile(r"(?i).{0,30}(?<![\w/.-])(?:arm|incumbent|replay set)s?(?![\w/=-]|\.\w)")
NOT_PROSE = re.compile(r"(?s)<(script|code|pre)\b.*?</\1>|<[^>]*>|`[^`]*`")
TEMPLATE_SYNTAX = re.compile(r"(?s)\{%.*?%\}|\{\{.*?\}\}|\{#.*?#\}")


def slips(texts):
    found = {place: CODES_WORD.findall(NOT_PROSE.sub(" ", text)) for place, text in texts}
    return {place: words for place, words in found.items() if words}


def one_page_of_each_kind(pages):
    waiting, seen = ["/"], set()
    while waiting:
        url = waiting.pop()
        if (view := resolve(url.partition("?")[0]).route) not in seen:
            seen.add(view)
            page = pages.get(url, follow=True)
            if page["Content-Type"].startswith("text/html"):
                yield url, page.text
                links = re.findall(r'<a [^>]*href="(/(?!api/)[^"#]*)', page.text)
                waiting += map(html.unescape, links)


def helps(command, name):
    context = click.Context(command, info_name=name)
    yield name, command.get_help(context)
    for each in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from helps(command.get_command(context, each), f"{name} {each}")


def descriptions(schema, place=""):
    for key, value in schema.items():
        if isinstance(value, dict):
            yield from descriptions(value, f"{place}/{key}")
        elif key == "description" and "enum" not in schema:  # that one lists the values
            yield place, value


def test_no_page_has_them(arena, pages):
    arena.won(judge=True)
    shown = dict(one_page_of_each_kind(pages))
    assert len(shown) > 40
    assert slips(shown.items()) == {}


def test_nor_has_any_branch_of_a_template():
    templates = (ROOT / "templates").rglob("*.html")
    assert slips((each, TEMPLATE_SYNTAX.sub(" ", each.read_text())) for each in templates) == {}


def test_nor_has_a_commands_help_or_the_description_of_rest(db):
    assert slips(helps(app, "unseat")) == {}
    assert slips(descriptions(SchemaGenerator().get_schema(public=True))) == {}
