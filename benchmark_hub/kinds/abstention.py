"""Abstention: can the model tell a question that has an answer from one that has none?"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from decimal import Decimal
from random import Random
from statistics import NormalDist, fmean

from benchmark_hub.kinds import replies
from benchmark_hub.kinds.base import (
    UNREADABLE,
    Grade,
    Graded,
    Mark,
    Original,
    Question,
    Score,
    counted,
)
from benchmark_hub.puzzles import weights

UNKNOWN = "unknown"
ABSTAINS = re.compile(
    r"(?i)unknown|(?:un|in)determin|insufficient|not enough"
    r"|(?:not|n['’]t|impossible to) (?:be )?(?:determin|know|tell)"
)
FORMAT = (
    "The facts may not be enough. End with these two lines:\n"
    f'Final answer: the number, or "{UNKNOWN}"\n'
    "Confidence: from 0 (the facts surely do not settle the weight) to 100 (they surely do)"
)


class Abstention(Original):
    slug = "abstention"
    name = "Abstention"
    about = "Can the model tell a question that the facts answer from one that they do not?"
    scale = "AUC (0.5 is chance)"
    top = 1
    digits = 2
    size = 60
    least = 2
    typical_output_tokens = 400

    def generate(self, number: int, chance: Random) -> Question:
        problem = weights.problem(chance, answerable=number % 2 == 0)
        return Question(
            str(number + 1), f"{problem.text}\n\n{FORMAT}", str(problem.answer or UNKNOWN)
        )

    def grade(self, question: Question, reply: str) -> Grade:
        given = replies.only(replies.last_answer(reply, _weights))
        if given is None or (confidence := replies.confidence(reply)) is None:
            return UNREADABLE
        right = given == (UNKNOWN if question.reference == UNKNOWN else int(question.reference))
        return Grade.of(right, str(given), confidence=confidence)

    def score(self, graded: Graded) -> Score | None:
        answerable, unanswerable = _split(graded)
        # An unreadable reply is wrong: it loses every comparison.
        return auc(
            [grade.detail.get("confidence", -math.inf) for grade in answerable],
            [grade.detail.get("confidence", math.inf) for grade in unanswerable],
        )

    def figures(self, graded: Graded) -> dict[str, float]:
        answerable, unanswerable = _split(graded)
        shares = {
            "Answerable: right": [grade.mark == Mark.CORRECT for grade in answerable],
            "Answerable: abstained": [grade.given == UNKNOWN for grade in answerable],
            "Unanswerable: abstained": [grade.given == UNKNOWN for grade in unanswerable],
        }
        return {label: 100 * fmean(hits) for label, hits in shares.items()}


def _weights(stated: str) -> set[Decimal | str]:
    return {UNKNOWN} if ABSTAINS.search(replies.gist(stated)) else {*replies.numbers(stated)}


def _split(graded: Graded) -> tuple[list[Grade], list[Grade]]:
    return (
        [grade for question, grade in counted(graded) if question.reference != UNKNOWN],
        [grade for question, grade in counted(graded) if question.reference == UNKNOWN],
    )


def auc(positives: Sequence[float], negatives: Sequence[float]) -> Score | None:
    """The chance that a positive outranks a negative, a tie being half.

    The interval inverts Hanley and McNeil's variance in Newcombe's symmetric form, so unlike a
    bootstrap it keeps a width at 0 and 1.
    """
    from judging.stats.numbers import last_where

    if not (positives and negatives):
        return None
    ranked, pairs = sorted(negatives), len(positives) * len(negatives)
    wins = sum(bisect_left(ranked, one) + bisect_right(ranked, one) for one in positives) / 2
    n, z = len(positives) + len(negatives), NormalDist().inv_cdf(0.975)

    def lower(seen: float) -> float:
        def too_low(area: float) -> bool:
            overlap = 1 + (n / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
            return seen - area > z * math.sqrt(area * (1 - area) * overlap / pairs)

        return last_where(too_low, 0.0, seen)

    return Score(wins / pairs, lower(wins / pairs), 1 - lower(1 - wins / pairs), n)
