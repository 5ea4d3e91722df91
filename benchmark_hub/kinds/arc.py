"""ARC-AGI-2: infer a rule from example grids and apply it."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from random import Random
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from benchmark_hub.files import Row, Source
from benchmark_hub.kinds.base import (
    LEFT_OUT,
    UNREADABLE,
    Grade,
    Graded,
    Item,
    Mark,
    Public,
    Question,
    Score,
    out_of_100,
)

ROW = r"\[\s*+\d(?:[\s,]++\d)*+[\s,]*+\]"
# A JSON list of rows, or lines that hold only digits.
GRID = re.compile(
    rf"\[\s*+{ROW}(?:[\s,]*+{ROW})*+[\s,]*+\]"
    r"|(?P<lines>(?:^ *+\[?\d(?:[ ,]*+\d)++\]?,? *+$\n?){2,})",
    re.ASCII | re.MULTILINE,
)
COMMENT = re.compile(r"(?<=[\],]) *(?://|#).*")


def _rectangular(grid: list[list[int]]) -> list[list[int]]:
    if len({len(row) for row in grid}) > 1:
        raise ValueError("the grid's rows differ in length")
    return grid


Cell = Annotated[int, Field(ge=0, le=9)]
Line = Annotated[list[Cell], Field(min_length=1, max_length=30)]
Grid = Annotated[list[Line], Field(min_length=1, max_length=30), AfterValidator(_rectangular)]


class Example(BaseModel):
    input: Grid
    output: Grid


class Task(Row):
    train: list[Example] = Field(min_length=1, max_length=20)
    test: list[Example] = Field(min_length=1, max_length=10)


def written(grid: list[list[int]]) -> str:
    return json.dumps(grid, separators=(",", ":")).replace("],", "],\n")


class ArcAgi2(Public):
    slug = "arc-agi-2"
    name = "ARC-AGI-2"
    about = "Grid puzzles whose rule must be inferred from a few examples."
    credit = "the ARC Prize Foundation"
    home = "https://github.com/arcprize/ARC-AGI-2"
    download = "https://github.com/arcprize/ARC-AGI-2/archive/refs/heads/main.zip"
    file_help = "one task's JSON file, or a zip of them, such as the repository's"
    scale = "% of tasks solved"
    size = 30
    attempts = 2
    one_item_files = True
    typical_output_tokens = 8000

    def read(self, source: Source) -> list[Item]:
        names = [name for name in source.names() if name.lower().endswith(".json")]
        public = [name for name in names if PurePosixPath(name).parent.name == "evaluation"]
        files = [source.member(name) for name in public or names] if names else [source]
        return [
            Item(PurePosixPath(file.name).stem, "", task.model_dump())
            for file in files
            for task in file.rows(Task)
        ]

    def ask(self, item: Item, chance: Random) -> list[Question]:
        examples = "\n\n".join(
            f"Example {number} input:\n{written(example['input'])}\n"
            f"Example {number} output:\n{written(example['output'])}"
            for number, example in enumerate(item.content["train"], 1)
        )
        return [
            Question(
                f"{item.key}/{number}",
                "One rule turns each input grid into its output grid. Digits stand for colours."
                f"\n\n{examples}\n\nTest input:\n{written(test['input'])}\n\nFind the rule, and"
                " end your reply with the test's output grid as a JSON list of rows.",
                written(test["output"]),
                meta={"task": item.key},
            )
            for number, test in enumerate(item.content["test"], 1)
        ]

    def grade(self, question: Question, reply: str) -> Grade:
        grids = list(GRID.finditer(COMMENT.sub("", reply)))
        in_json = [grid for grid in grids if not grid["lines"]]
        if not grids:
            return UNREADABLE
        last = (in_json or grids)[-1][0]
        rows = re.findall(ROW, last, re.ASCII) if in_json else last.splitlines()
        given = written([[int(cell) for cell in re.findall("[0-9]", row)] for row in rows])
        return Grade.of(given == question.reference, given)

    def settle(self, grades: Sequence[Grade], attempts: int) -> Grade | None:
        """Either attempt may solve the grid, so the second is made only after a miss."""
        if grades[-1].mark != Mark.CORRECT and len(grades) < attempts:
            return None
        # A miss stands only if both attempts were made, so a failed call outranks it.
        order = [Mark.CORRECT, Mark.FAILED, Mark.WRONG, Mark.UNREADABLE]
        return min(grades, key=lambda grade: order.index(grade.mark))

    def score(self, graded: Graded) -> Score | None:
        tasks = defaultdict(list)
        for question, grade in graded:
            tasks[question.meta["task"]].append(grade)
        return out_of_100(
            [
                min(grade.points for grade in grades)
                for grades in tasks.values()
                if not any(grade.mark in LEFT_OUT for grade in grades)
            ]
        )
