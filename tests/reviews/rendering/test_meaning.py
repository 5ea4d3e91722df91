"""Formatting hides nothing that carries meaning, and favours no model's notation."""

import json
import re
from collections import Counter
from html import unescape
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviews.rendering.markdown import render
from tests.support.published import published_answers

REPORTED = json.loads((Path(__file__).parents[2] / "reported/formatting.json").read_text())
INLINE = [
    *["2*3*4", "x**2 + y**2", "(a+b)*(c+d)*(e)", "(a)**2+(b)**2", "a*-b*c", "5 * 3", "长*宽*高"],
    *["*.py,*.js", "**/*.ts", "src/**/test/**", "**/build/**", ".*foo.*", "COUNT(*)", "A*"],
    *["f(*args, **kwargs)", "*p = (int*) q", "***-**-1234", "/* note */", "~~x"],
    *["__init__", "__FILE__", "obj.__dict__", "snake_case_name", "(___)", "a_1 + b_2"],
    *[r"\\files\share\_old", r"C:\*.txt", r"C:\$Recycle.Bin", r"..\.git", r"\d+\.\d+", r"\*"],
    *[r"\(\d{3}\)", r"\[a-z\]", r"\(.*\)", r"^\$\d+$", r"a\\b", r"\#"],
    *["$5 and $10", "$5-$10", "20$, puis 25$", "($$) or ($$$)", "$HOME/$USER", "${A}${B}"],
    *["&lt;", "&amp;nbsp;", "&#39;", "?a=1&copy=2", "List<String>", "a[i](x)", "[^1]", "[x]"],
    "https://a.example/_b_/c*d*",
]
PLACES = ["{}", "- {}", "3. {}", "> {}", "## {}", "| h |\n|---|\n| {} |", "Then\n{}", "**So** {}"]


def shown(text):
    html = render(text).replace("<br>", "\n")
    assert html.startswith('<div class="prose">'), "it was left unformatted"
    return unescape(re.sub("<[^>]*>", "", html)).strip("\n")


@pytest.mark.parametrize(("text", "visible", "hidden"), REPORTED.values(), ids=REPORTED)
def test_reported_answers(text, visible, hidden):
    assert [part for part in visible + hidden if part in shown(text)] == visible


def test_code_patterns_and_sets_keep_their_signs():
    lines = Path(__file__).with_name("shown.txt").read_text().splitlines()[2:]
    cases = [line.replace("¶", "\n").split(" ⇒ ") for line in lines]
    visible = ["".join(shown(case[0]).split()) for case in cases]
    assert visible == ["".join(case[-1].split()) for case in cases]


@pytest.mark.parametrize(
    ("written", "meant"),
    [("2^10", "2^{10}"), ("e^-x", "e^{-x}"), ("v_max", "v_{max}"), ("X ~ N", r"X \sim N")],
)
def test_loosely_written_tex_shows_what_was_meant(written, meant):
    assert "<math" in render(f"${meant}$") == render(f"${written}$")


@given(st.lists(st.sampled_from(INLINE), min_size=2, max_size=8), st.sampled_from(PLACES))
def test_what_only_looks_like_markup_survives_in_any_company_and_place(pieces, place):
    line = f"See {' and then '.join(pieces)} here"
    assert line in shown(place.format(line))


@given(st.lists(st.sampled_from([*"*_~`#>|-+$\\[]()&;\n\n  ", "ab", "7", "1. "]), max_size=30))
def test_no_markup_costs_a_letter_or_a_digit(pieces):
    text = "".join(pieces)
    visible = re.sub("<[^>]*>", "", render(text))
    assert re.findall("ab|7|1", visible) == re.findall("ab|7|1", text)


@pytest.mark.parametrize(
    "text",
    [
        "42.",
        "* * * * * backup.sh",
        "*\n**\n***\n****",
        ">>> print(1)",
        ">= 5",
        "# of items",
        "x\n=\n5",
        "make \\\n  install",
        "if a:\n    b()\n\tc()",
        "  12\n 345\n6789",
        "name    size\na.txt     12",
        '[1]: https://example.com/source "Title"',
        "Use <br> for a break.",
    ],
)
def test_lines_that_only_look_like_markup_are_shown_as_written(text):
    assert shown(text) == text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("3. c\n2. b\n2. a\n\n007) z", "3. c 2. b 2. a 007) z"),
        ("+ fast\n+ cheap\n- loud", "+ fast + cheap - loud"),
        ("12\n+ 34", "12 + 34"),
        ('[The paper](https://a.example/x "2019")', 'The paper (https://a.example/x "2019")'),
        ("![A chart](https://a.example/c.png)", "[image: A chart] (https://a.example/c.png)"),
        ("```python app.py\nx\n```", "python app.py x"),
        ("| a |\n|---|\n| 1 | 2 | 3 |", "a 1 | 2 | 3"),
        (r"Pay \$5 for my\_file, 2 \* 3 times", "Pay $5 for my_file, 2 * 3 times"),
    ],
)
def test_what_markdown_would_hide_is_shown(text, words):
    assert " ".join(shown(text).split()) == words


def test_a_bar_in_code_or_a_formula_moves_no_cell():
    html = render("| a | b | c |\n|-|-|-|\n| `x|y` | $|x|$ | P(A|B) |\n| `<br>` | 1<br/>2 | \\| |")
    cells = [re.sub("<(?!br)[^>]*>", "", cell) for cell in re.findall("<td>(.*)</td>", html)]
    assert cells == ["x|y", "|x|", "P(A|B)", "&lt;br&gt;", "1<br>2", "|"]


@pytest.mark.parametrize(
    ("tex", "visible"),
    [
        (r"5% \times 20 = 1", "5%×20=1"),
        (r"\$18", "$18"),
        (r"\text{% of \$5 \& up} = 2", "% of $5 & up=2"),
        (r"net profit = 4", "net profit=4"),
        (r"|x| * a_1 * b_2", "|x|*a1*b2"),
    ],
)
def test_every_notation_gives_the_same_formula(tex, visible):
    inline = {render(f"So {form % tex}.") for form in ["$%s$", "$ %s $", r"\(%s\)", r"\( %s \)"]}
    forms = ["$$%s$$", "$$\n%s\n$$", "\\[\n%s\n\\]", r"\[ %s \]", "```math\n%s\n```"]
    displayed = {render(form % tex) for form in forms}
    assert len(inline) == len(displayed) == 1
    assert shown(f"$${tex}$$").replace("\xa0", " ").replace("∗", "*") == visible


@pytest.mark.parametrize("name", ["align", "align*", "aligned", "gather*", "eqnarray", "cases"])
def test_an_environment_needs_no_delimiters(name):
    tex = f"\\begin{{{name}}}\na &= 1 \\\\[2pt]\n- b &= 2\n\\end{{{name}}}"
    assert render(tex) == render(f"$${tex}$$")
    assert render(tex).count("<mtr>") == 2


@pytest.mark.parametrize("text", [r"$\unknown{5}{m}$", r"$\phantom{1}\kern{2}\raise{3}{4}$"])
def test_a_formula_that_would_be_shown_wrong_stays_as_written(text):
    assert shown(text) == text


@pytest.mark.parametrize("bullet", "*+•◦‣")
def test_every_bullet_makes_the_same_list(bullet):
    text = "Steps:\n- a\n  - b\n  - c\n- d\n\n```\n• e\n```"
    assert render(text.replace("-", bullet)) == render(text)
    assert "• e" in render(text)


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("**提示：**请备份，选**「保存」**。", "<b>提示：</b>请备份，选<b>「保存」</b>。"),
        ("**价格：**100元，用**API**调用", "<b>价格：</b>100元，用<b>API</b>调用"),
        (
            "**Note:**text, **A**pple, **a**/**b**",
            "<b>Note:</b>text, <b>A</b>pple, <b>a</b>/<b>b</b>",
        ),
        ("**x**2 + 2*3**, **.env**, **$5**", "<b>x**2 + 2*3</b>, <b>.env</b>, <b>$5</b>"),
        ("*so*, _so_, (*so*), __so it is__", "<i>so</i>, <i>so</i>, (<i>so</i>), <b>so it is</b>"),
        ("***both*** **a *b*** ~~no~~", "<i><b>both</b></i> <b>a <i>b</i></b> <s>no</s>"),
    ],
)
def test_emphasis_is_read_in_any_script(text, marked):
    assert f"<p>{marked}</p>" in render(text).replace("strong>", "b>").replace("em>", "i>")


def test_published_answers_keep_their_words_operators_and_backslashes(public_data):
    answers = [answer for _, answer in published_answers(public_data)]
    tokens = re.compile(r"[A-Za-z]+|\d|(?<=[\d)])\*+(?=[\d(])|__[a-z]+__|\\(?![$_*.|])|&\w+;")
    for answer in Random(1).sample(answers, 100):
        visible = shown(answer)
        if "<math" not in render(answer):
            assert not Counter(tokens.findall(answer)) - Counter(tokens.findall(visible)), answer
