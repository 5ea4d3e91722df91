"""The Human-Like Thinking Score: right answers, reached by steps that a person could follow."""

import re
from dataclasses import replace
from functools import partial
from random import Random
from statistics import fmean
from typing import Annotated

from pydantic import BaseModel, Field

from benchmark_hub.kinds import replies
from benchmark_hub.kinds.base import UNREADABLE, Grade, Graded, Mark, Original, Question, counted
from benchmark_hub.puzzles.dimensions import DIMENSIONS

FORMAT = 'Explain your reasoning, then end with "Final answer: " and the answer alone.'
ANSWER_SHARE = 0.5
WEIGHTS = {"sound": 0.5, "insight": 0.3, "clear": 0.2}
BEST_RATING = 4

Rating = Annotated[int, Field(ge=0, le=BEST_RATING)]


class Ruling(BaseModel):
    reason: str = ""
    sound: Rating
    insight: Rating
    clear: Rating


def _words(stated: str, options: list[str]) -> set[str]:
    """The options that an answer names or, where it has none, the string of letters it gives."""
    answer = re.split(r"\b(?:becomes|is)\b", replies.gist(stated).lower())[-1]
    words = re.findall("[a-z]+", answer)
    if options:
        named = set(re.findall("[a-z]+", replies.gist(stated).lower())) & set(options)
        return named or (set(words) if len(words) == 1 else set())
    return {"".join(words)} if words and max(map(len, words)) == 1 else set(words)


class Thinking(Original):
    slug = "human-like-thinking"
    name = "Human-Like Thinking Score"
    about = (
        "On small everyday puzzles, does the model reach the right answer by steps that a careful"
        " person could follow? It is not an overall capability number."
    )
    scale = "points out of 100"
    size = 40
    least = len(DIMENSIONS)
    typical_output_tokens = 600
    ruling = Ruling

    def generate(self, number: int, chance: Random) -> Question:
        dimension = list(DIMENSIONS)[number % len(DIMENSIONS)]
        puzzle = DIMENSIONS[dimension](chance)
        meta = {"solution": puzzle.solution, "options": list(puzzle.options)}
        text = f"{puzzle.text}\n\n{FORMAT}"
        return Question(str(number + 1), text, puzzle.answer, dimension, meta=meta)

    def grade(self, question: Question, reply: str) -> Grade:
        if question.reference.isdigit():
            if (number := replies.only(replies.last_answer(reply, replies.numbers))) is None:
                return UNREADABLE
            given, right = str(number), number == int(question.reference)
        else:
            read = partial(_words, options=question.meta["options"])
            if (word := replies.only(replies.last_answer(reply, read))) is None:
                return UNREADABLE
            given, right = word, word == question.reference
        return replace(Grade.of(right, given), points=ANSWER_SHARE * right)

    def ask_judge(self, question: Question, reply: str, grade: Grade) -> str | None:
        reasoning = replies.working(reply)
        if grade.mark == Mark.UNREADABLE or not reasoning:
            return None
        return replies.for_judge(
            f"Rate the reasoning given for a puzzle from 0 (not at all) to {BEST_RATING} (fully) on"
            " each of these. Length and confidence earn nothing. Another valid route is as good"
            " as the solution shown.\n"
            "sound: every step is true and follows from the puzzle or an earlier step.\n"
            "insight: it picks out what decides this puzzle.\n"
            "clear: a person could follow it and check it.",
            '{"reason": "…", "sound": N, "insight": N, "clear": N}',
            puzzle=question.text.removesuffix(FORMAT).strip(),
            solution=question.meta["solution"],
            reasoning=reasoning,
        )

    def judged(self, grade: Grade, ruling: Ruling) -> Grade:
        ratings = ruling.model_dump(include=set(WEIGHTS))
        rationale = sum(WEIGHTS[name] * ratings[name] for name in WEIGHTS) / BEST_RATING
        return replace(
            grade,
            points=grade.points + (1 - ANSWER_SHARE) * rationale,
            detail={**ratings, "judge": ruling.reason},
        )

    def figures(self, graded: Graded) -> dict[str, float]:
        grades = [grade for _, grade in counted(graded)]
        figures = {"Right answers": 100 * fmean(grade.mark == Mark.CORRECT for grade in grades)}
        for name in WEIGHTS:
            rating = fmean(grade.detail.get(name, 0) for grade in grades)
            figures[f"Rationale: {name}"] = 100 * rating / BEST_RATING
        return figures
