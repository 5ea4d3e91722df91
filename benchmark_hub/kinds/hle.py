"""Humanity's Last Exam: expert questions, with a judge comparing answers."""

import math
from collections import defaultdict
from random import Random
from statistics import fmean

from pydantic import BaseModel, ConfigDict, Field

from benchmark_hub.files import Label, Row, Source, Text
from benchmark_hub.kinds import replies
from benchmark_hub.kinds.base import (
    UNREADABLE,
    Grade,
    Graded,
    Item,
    Mark,
    Public,
    Question,
    counted,
)

FORMAT = (
    "Reply in this form:\nExplanation: how you got there\nAnswer: your final answer\n"
    "Confidence: how sure you are of it, from 0% to 100%"
)


class HleRow(Row):
    id: Label
    question: Text
    answer: Text
    image: str = Field("", pattern=r"^(data:image/[\w.+-]+;base64,.*)?$")
    category: Label = ""


class Ruling(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    extracted_final_answer: str | None
    reasoning: str = ""
    correct: bool


class Hle(Public):
    slug = "hle"
    name = "Humanity's Last Exam"
    about = "Questions at the edge of expert knowledge. A judge checks each answer."
    credit = "the Center for AI Safety and Scale AI"
    home = "https://huggingface.co/datasets/cais/hle"
    download = "datasets/cais/hle/resolve/main/data/test-00000-of-00001.parquet"
    gated = True
    file_help = "the test split as Parquet or JSON Lines"
    size = 50
    typical_output_tokens = 5000
    ruling = Ruling

    def read(self, source: Source) -> list[Item]:
        return [
            Item(row.id, row.category, row.model_dump(exclude={"id", "category"}))
            for row in source.rows(HleRow)
        ]

    def ask(self, item: Item, chance: Random) -> list[Question]:
        text, image = f"{item.content['question']}\n\n{FORMAT}", item.content["image"]
        return [Question(item.key, text, item.content["answer"], item.category, image)]

    def grade(self, question: Question, reply: str) -> Grade:
        return Grade(Mark.UNJUDGED, detail={"confidence": replies.confidence(reply)})

    def ask_judge(self, question: Question, reply: str, grade: Grade) -> str:
        return replies.for_judge(
            "Find the final answer in the response, and say whether it matches the correct answer."
            " Allow a small error in numbers. An ambiguous answer does not match. Do not solve"
            " the question yourself.",
            '{"extracted_final_answer": "…" or null if it gives none, "reasoning": "…",'
            ' "correct": true or false}',
            question=question.text.removesuffix(FORMAT).strip(),
            response=reply,
            correct_answer=question.reference,
        )

    def judged(self, grade: Grade, ruling: Ruling) -> Grade:
        if not (given := ruling.extracted_final_answer):
            return UNREADABLE
        return Grade.of(ruling.correct, given, **grade.detail, judge=ruling.reasoning)

    def figures(self, graded: Graded) -> dict[str, float]:
        """The root mean square gap between confidence and accuracy, over ten equal bands."""
        bands = defaultdict(list)
        for _, grade in counted(graded):
            if (sure := grade.detail.get("confidence")) is not None:
                bands[min(sure // 10, 9)].append(sure - 100 * grade.points)
        if not bands:
            return {}
        squares = [fmean(gaps) ** 2 for gaps in bands.values()]
        weights = [len(gaps) for gaps in bands.values()]
        return {"Calibration error": math.sqrt(fmean(squares, weights))}
