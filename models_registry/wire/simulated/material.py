"""What simulated models say, and how good each of their answers is."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from random import Random

GRADES = ("bad", "thin", "good")
CHANGE_OF_MIND = 0.08  # how often a simulated opinion ignores the grades


@dataclass(frozen=True)
class Question:
    category: str
    prompt: str
    bad: str
    thin: str
    good: str


ANY_OTHER = Question(
    category="",
    prompt="",
    bad="This is a made-up answer that misses the point of the request.",
    thin="This is a made-up answer that is correct, but too thin to be of much use.",
    good="This is a made-up answer that stands for a good one:\n\n"
    "- It does **what was asked**.\n- It gives its reasons, and an example.",
)


@cache
def questions() -> list[Question]:
    by_category = tomllib.loads(files(__package__).joinpath("questions.toml").read_text("utf-8"))
    return [Question(category, **row) for category, rows in by_category.items() for row in rows]


def question_in(text: str) -> Question:
    return next((question for question in questions() if question.prompt in text), ANY_OTHER)


def preference(conversation: str, first: str, second: str, chance: Random) -> int:
    """Above 0 for the first answer, below for the second: mostly for the better one."""
    if chance.random() < CHANGE_OF_MIND:
        return chance.choice((-1, 0, 1))
    question = question_in(conversation)
    return _grade(question, first) - _grade(question, second)


def _grade(question: Question, answer: str) -> int:
    found = (rank for rank, name in enumerate(GRADES) if getattr(question, name) in answer)
    return max(found, default=-1)
