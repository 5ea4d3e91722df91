import re
from itertools import chain, count, repeat

import pytest
from django.template import Context, Template
from django.utils.html import strip_tags
from hypothesis import given
from hypothesis import strategies as st

from replay_sets.models import Prompt
from reviews.rendering import answer_text, markdown, transcript
from reviews.rendering.differences import word_diff
from reviews.rendering.markdown import render

PIXEL = "data:image/png;base64,iVBORw0KGgo="
CALL = {"id": "toolu_01", "function": {"name": "weather", "arguments": '{"city":"Oslo"}'}}
PROMPT = Prompt(
    tools=[{"type": "function", "function": {"name": "weather"}}],
    response_format={"type": "json_object"},
    messages=[
        {
            "role": "user",
            "content": [
                {"type": "text", "text": "Is it <b>cold</b> here?"},
                {"type": "image_url", "image_url": {"url": PIXEL}},
                {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}},
            ],
        },
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "toolu_01", "content": "-4 C"},
    ],
)


def conversation(prompt):
    return Template("{% load prose %}{% conversation p %}").render(Context({"p": prompt}))


@pytest.mark.parametrize(
    "text",
    [
        "$5 and $10",
        "From $5-$10, or 5$ to 10$, or US$5/US$6",
        "Set $HOME/$USER and ${A}${B} in $PATH:$X",
        "It is $20 ($15 for members) or $$$",
        "[1]: https://example.com/source",
    ],
)
def test_text_that_only_looks_like_markup_is_shown_as_written(text):
    assert render(text) == f'<div class="prose"><p>{text}</p>\n</div>'


@pytest.mark.parametrize(
    "text",
    [r"So $x^2$.", r"So \(x^2\).", "So\n$$\ny\n- x^2\n$$\nholds", "1. So\n   \\[\n   x^2\n   \\]"],
)
def test_mathematics_becomes_mathml(text):
    assert "<msup><mi>x</mi><mn>2</mn></msup>" in render(text)


def test_aligned_equations_get_a_row_each():
    assert render(r"\[\begin{aligned} a &= b \\ &= c \end{aligned}\]").count("<mtr>") == 2


def test_broken_or_hostile_tex_stays_text():
    assert r"$\left( x^$" in render(r"$\left( x^$")
    html = render(r"$\href{javascript:go()}{x} \text{<img src=x onerror=go()>} \style{a:b}{y}$")
    assert not re.search("<img|href=|style=", html)


def test_code_is_highlighted_and_tables_need_no_inline_style():
    html = render("```python\ndef f(): return '$x$'\n```\n\n| a |\n|--:|\n| 1 |")
    assert '<span class="k">def</span>' in html
    assert '<td class="align-right">1</td>' in html
    assert "<math" not in html


def test_text_nested_too_deeply_to_format_is_still_shown():
    assert "the end" in render("> " * 200 + "the end")


@pytest.mark.parametrize(
    "text",
    ["[" * 300, "- x\n" * 300, "|a|\n|-|\n" + "||\n" * 300, "```c\n" + "x + " * 300 + "\n```"],
    ids=["inline", "blocks", "table", "code"],
)
def test_text_that_takes_too_long_to_format_is_shown_whole_without_it(text, monkeypatch):
    monkeypatch.setattr(markdown, "thread_time", count(step=markdown.MOST_SECONDS / 100).__next__)
    html = render(text)
    assert text.strip("`c\n") in html
    assert "<p>" not in html


def test_one_long_pause_costs_no_text_its_formatting(monkeypatch):
    monkeypatch.setattr(markdown, "thread_time", chain([0], repeat(60)).__next__)
    assert "<em>" in render("*so*")


def test_a_diff_marks_the_words_that_differ_only_where_the_answers_nearly_match():
    left, right = word_diff("Use a <b> tag, 你好世界", "Use a <i> tag, 你好中界")
    assert left == "Use a &lt;<mark>b</mark>&gt; tag, 你好<mark>世</mark>界"
    assert right == "Use a &lt;<mark>i</mark>&gt; tag, 你好<mark>中</mark>界"
    assert word_diff("Paris is the capital.", "It might be Lyon, I think") is None


PIECES = [
    *"$`[]()!<>\"'\\\n|*# ",
    *[
        "```",
        "$$",
        "<script>",
        "<img src=x onerror=a>",
        "javascript:a",
        "https://a.b",
        r"\text{",
        "}",
    ],
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_text_yields_a_script_an_image_or_an_unsafe_link(text):
    assert not re.search('<script|<img|href="(?!https://)', render(text))


def test_the_transcript_holds_tools_results_and_placeholders_but_no_ids():
    text = transcript(PROMPT)
    for part in ["Tools available:", "json_object", "[image]", "Result of weather:\n-4 C"]:
        assert part in text
    assert "base64" not in text
    assert "toolu" not in text


def test_tool_calls_read_the_same_whatever_the_provider():
    spaced = {"id": "call_9", "function": {"name": "weather", "arguments": '{ "city": "Oslo" }'}}
    assert answer_text("", [CALL]) == answer_text("", [spaced])
    assert '"city": "Oslo"' in answer_text("", [CALL])


def test_only_inline_images_are_shown():
    html = conversation(PROMPT)
    assert re.findall('<img src="([^"]*)"', html) == [PIXEL]
    assert "&lt;b&gt;cold" in html


def test_early_turns_and_the_middle_of_a_long_one_are_folded_but_all_there():
    turns = [{"role": "user", "content": f"turn {number}"} for number in range(9)]
    html = conversation(Prompt(messages=[*turns, {"role": "user", "content": "ж" * 400_000}]))
    assert "7 earlier turns" in html
    assert "397,000 more characters" in html
    assert strip_tags(html).count("ж") == 400_000


@pytest.mark.parametrize("prefix", ["", "> "])
def test_a_bar_in_a_table_cell_loses_no_text(prefix):
    rows = ["| name | value |", "|---|---|", "| odds | P(A|B) is **low** |", "short", "a | b"]
    html = render("\n".join(prefix + row for row in rows))
    cells = ["odds", "P(A|B) is <strong>low</strong>", "short", "", "a", "b"]
    assert re.findall("<td>(.*)</td>", html) == cells
