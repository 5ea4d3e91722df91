import re

import pytest

from reviews.rendering.direction import direction
from reviews.rendering.markdown import plain, render

ARABIC, HEBREW = "العلم نور والجهل ظلام.", "Python היא שפת תכנות."
RIGHT_TO_LEFT_MARK = "\u200f"


@pytest.mark.parametrize(
    ("text", "runs"),
    [
        (HEBREW, "rtl"),
        ("Visual Studio Code הוא עורך", "rtl"),
        (f'"{ARABIC}"', "rtl"),
        ('הוא אמר "this is not what we had in mind at all"', "rtl"),
        ("שלום means peace", "ltr"),
        (f'It says "{ARABIC}"', "ltr"),
    ],
)
def test_most_of_the_words_set_the_direction(text, runs):
    assert direction(text) == runs


def test_each_block_runs_its_own_way():
    table = "| API | תיאור קצר |\n|-|-|\n| `get the item` | מחזיר פריט |"
    html = render(f"It says:\n\n> {ARABIC}\n\n1. {HEBREW}\n2. Java\n\n{table}")
    assert re.findall(r'<(\w+)[^>]* dir="(\w+)"', html) == [
        *[("p", "ltr"), ("blockquote", "rtl"), ("p", "rtl")],
        *[("ol", "rtl"), ("p", "rtl"), ("p", "ltr")],
        *[("table", "rtl"), ("th", "ltr"), ("th", "rtl"), ("td", "rtl")],
    ]
    assert f'<p dir="rtl">{ARABIC}</p>' in html


@pytest.mark.parametrize("show", [plain, render])
def test_a_line_or_a_quotation_runs_its_own_way(show):
    html = show(f"Please translate these:\n{HEBREW}\nIt says “{ARABIC}” there.")
    assert html.count(RIGHT_TO_LEFT_MARK) == html.count(RIGHT_TO_LEFT_MARK + HEBREW) == 1
    assert f'“<bdi dir="rtl">{ARABIC}</bdi>”' in html


@pytest.mark.parametrize("show", [plain, render])
@pytest.mark.parametrize("form", ["{}", "```python\n{}\n```", "```\n{}\n```"])
def test_a_string_and_a_comment_keep_their_places_in_code(show, form):
    html = show(form.format('x = "שלום" + 1  # הערה (חשובה) כאן.'))
    assert re.findall("<bdi>(.*?)</bdi>", html) == ["שלום", "הערה (חשובה) כאן."]
    assert RIGHT_TO_LEFT_MARK not in html


def test_notation_is_not_turned_round_in_right_to_left_prose():
    html = render("הפונקציה foo() של C++ מחזירה -1 כי 3 - 4 = -1 וגם `-2` ו-5 ילדים")
    assert re.findall('<bdi dir="ltr">(.*?)</bdi>', html) == ["foo()", "C++", "-1", "3 - 4 = -1"]


def test_prose_that_starts_like_code_still_runs_right_to_left():
    assert f"{RIGHT_TO_LEFT_MARK}git " in render("git הוא כלי לניהול גרסאות")
