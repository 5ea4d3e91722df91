"""What simulated models say, and how good each of their answers is.

Each file in `questions/` is one line of work, with a table for each category. A table has a good,
a thin and a bad answer, which anyone can tell apart in a few seconds. It has either one `prompt`,
or `cases`: each a prompt or the turns of a conversation, and then what fills {1}, {2} and so on.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any

SUBJECTS = ("support", "staff", "emails", "tickets", "help")
SHARED = ("system", "openings", "closings", "padding")  # by all the questions of a file
GRADES = ("bad", "thin", "good")
CHANGE_OF_MIND = 0.08  # how often a simulated opinion ignores the grades


@dataclass(frozen=True, kw_only=True)
class Question:
    category: str = ""
    system: str = ""
    earlier_turns: Sequence[str] = ()  # the user's and the assistant's, in turn
    prompt: str = ""
    article: str = ""  # which answers it, as "Title: text"
    bad: str
    thin: str
    good: str
    openings: Sequence[str] = ("",)
    closings: Sequence[str] = ("",)
    padding: Sequence[str] = ()  # says nothing, so that the longer answer is not always the better

    def grade_of(self, answer: str) -> str:
        """Empty if it is none of this question's answers."""
        plain = answer.replace("**", "")
        found = (name for name in GRADES[::-1] if getattr(self, name).replace("**", "") in plain)
        return next(found, "")

    def preference(self, first: str, second: str, chance: Random) -> int:
        """Above 0 for the first answer, below for the second: mostly for the better one."""
        if chance.random() < CHANGE_OF_MIND:
            return chance.choice((-1, 0, 1))
        rank = ("", *GRADES).index
        return rank(self.grade_of(first)) - rank(self.grade_of(second))


ANY_OTHER = Question(
    bad="This is a made-up answer that misses the point of the request.",
    thin="This is a made-up answer that is correct, but too thin to be of much use.",
    good="This is a made-up answer that stands for a good one:\n\n"
    "- It does **what was asked**.\n- It gives its reasons, and an example.",
    closings=("", "", "", "Hope that helps.", "Ask if you need more.", "Anything else?"),
)


@cache
def questions(subject: str) -> list[Question]:
    text = files(__package__).joinpath("questions", f"{subject}.toml").read_text("utf-8")
    tables = tomllib.loads(text)
    shared = {key: tables.pop(key) for key in SHARED if key in tables}
    return [
        Question(category=category, **shared, **fields)
        for category, rows in tables.items()
        for row in rows
        for fields in _cases(row)
    ]


def _cases(row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for case in row.pop("cases", None) or [[row["prompt"]]]:
        *earlier, prompt = [case[0]] if isinstance(case[0], str) else case[0]
        answers = {grade: _filled(row[grade], case) for grade in GRADES}
        yield row | answers | {"earlier_turns": earlier, "prompt": prompt}


def _filled(answer: str, case: list[str]) -> str:
    return re.sub(r"\{(\d)\}", lambda blank: case[int(blank[1])], answer)


def question_in(text: str) -> Question:
    """The one whose prompt is a whole line of the text."""
    return next(filter(None, map(_by_prompt().get, text.split("\n"))), ANY_OTHER)


@cache
def _by_prompt() -> dict[str, Question]:
    return {each.prompt: each for subject in SUBJECTS for each in questions(subject)}
