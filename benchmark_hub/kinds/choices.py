"""The multiple-choice benchmarks: MMLU-Pro, GPQA Diamond and SimpleBench."""

import re
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from random import Random
from string import ascii_uppercase
from typing import Literal, Self

from pydantic import Field, model_validator

from benchmark_hub.files import Label, Row, Source, Text
from benchmark_hub.kinds import replies
from benchmark_hub.kinds.base import LEFT_OUT, UNREADABLE, Grade, Item, Mark, Public, Question

OPTION = re.compile(r"^\(?([A-J])[).] (.+)$", re.MULTILINE)
FILLER = (
    r"(?i:(?:therefore|thus|clearly|probably|most likely|likely|actually|really|in fact|I think"
    r"|option|choice),? ){0,3}"
)
# "A" and "I" are also words, which another word follows.
LETTER = (
    r"""(?:[(\["“'] ?([A-Ja-j]) ?[)\]"”']|([B-HJ])\b(?!['’-])"""
    r"|([AI])\b(?!['’-]| (?!(?:because|since|as|or|and|is)\b)[a-z])|([a-j])(?=[.)]|$))"
)
HEDGE = r"(?:,? (?:or|and) |/|, (?=\(?[A-J]\b[,.)]))(?:possibly |maybe )?(?!\S+ (?:is|are) )"
LETTERS = re.compile(rf"{FILLER}{LETTER}(?:{HEDGE}{LETTER})?")
CLOSING_LETTER = re.compile(
    r"(?:\A|\n|\b(?:is|be|option|choose|pick|with|answer) )(\(?[A-J]\)?)\W*\Z"
)


class MultipleChoice(Public):
    def grade(self, question: Question, reply: str) -> Grade:
        """Publishers take the first letter that they find, or guess. Here the last one counts."""
        options = OPTION.findall(replies.plain(question.text))
        stated = replies.last_answer(
            reply, lambda value: _letters(value, options), any_label=True, unlabelled=_unlabelled
        )
        letter = replies.only(stated)
        if not letter or letter not in ascii_uppercase[: question.meta["options"]]:
            return UNREADABLE
        return Grade.of(letter == question.reference, letter)


def _letters(value: str, options: list[tuple[str, str]]) -> set[str]:
    """Those that a stated answer begins with, or else that of the option which it spells out."""
    said = value.rstrip(". ").lower()
    spelled = {letter for letter, text in options if text.rstrip(". ").lower() == said}
    found = LETTERS.match(value)
    if spelled and not (found and found.end() >= len(said)):
        return spelled
    if found:
        return {letter.upper() for letter in found.groups() if letter}
    closing = re.fullmatch(r"(?!not\b)[^()]{1,80} \((?:option )?([A-J])\)\.?", value)
    return {closing[1]} if closing else set()


def _unlabelled(text: str) -> set[str]:
    """A letter on which the reply ends, or the one option that its last line names."""
    if closing := CLOSING_LETTER.search(text[-40:]):
        return {closing[1].strip("()")}
    last_line = text.rpartition("\n")[2]
    one_of_a_list = len(OPTION.findall(text)) > 1
    if one_of_a_list or re.search(
        r"(?i)\b(not|wrong|incorrect|fails)\b.{0,3}(\([A-J]\))?\W*$", last_line
    ):
        return set()
    named = re.findall(r"^([A-J])[).] |(?<!\w)\(([A-J])\)|\b[Oo]ption ([A-J])\b", last_line)
    return {"".join(groups) for groups in named}


def lettered(item: Item, options: Sequence[str], right: int) -> Question:
    lines = [f"({ascii_uppercase[place]}) {option}" for place, option in enumerate(options)]
    closing = 'Think it through, then end with "The answer is (X)", where X is the letter.'
    text = "\n\n".join([item.content["question"], "\n".join(lines), closing])
    meta = {"options": len(options)}
    return Question(item.key, text, ascii_uppercase[right], item.category, meta=meta)


class MmluProRow(Row):
    question_id: Label
    question: Text
    options: list[str] = Field(min_length=2, max_length=10)
    answer: Text
    answer_index: int | None = None
    category: Label

    @model_validator(mode="after")
    def answer_is_an_option(self) -> Self:
        if self.answer not in list(ascii_uppercase[: len(self.options)]):
            raise ValueError(f"the answer is not the letter of one of {len(self.options)} options")
        if self.answer_index not in (None, ascii_uppercase.index(self.answer)):
            raise ValueError("answer and answer_index name different options")
        return self


class MmluPro(MultipleChoice):
    slug = "mmlu-pro"
    name = "MMLU-Pro"
    about = "Exam questions in 14 subjects, with up to ten options each."
    credit = "Yubo Wang and colleagues"
    home = "https://huggingface.co/datasets/TIGER-Lab/MMLU-Pro"
    download = "datasets/TIGER-Lab/MMLU-Pro/resolve/main/data/test-00000-of-00001.parquet"
    file_help = "the test split as Parquet, JSON Lines or JSON"
    size = 300
    stratified = True

    def read(self, source: Source) -> list[Item]:
        return [
            Item(
                row.question_id,
                row.category,
                row.model_dump(include={"question", "options", "answer"}),
            )
            for row in source.rows(MmluProRow)
        ]

    def ask(self, item: Item, chance: Random) -> list[Question]:
        right = ascii_uppercase.index(item.content["answer"])
        return [lettered(item, item.content["options"], right)]


class GpqaRow(Row):
    question: Text
    correct_answer: Text
    incorrect_answer_1: Text
    incorrect_answer_2: Text
    incorrect_answer_3: Text
    record_id: Label = ""
    high_level_domain: Label = ""


class GpqaDiamond(MultipleChoice):
    slug = "gpqa-diamond"
    name = "GPQA Diamond"
    about = "Graduate-level biology, physics and chemistry, with four options each."
    credit = "David Rein and colleagues"
    home = "https://huggingface.co/datasets/Idavidrein/gpqa"
    download = "datasets/Idavidrein/gpqa/resolve/main/gpqa_diamond.csv"
    gated = True
    file_help = "gpqa_diamond.csv"
    typical_output_tokens = 3000

    def read(self, source: Source) -> list[Item]:
        items = []
        for row in source.rows(GpqaRow):
            wrong = [row.incorrect_answer_1, row.incorrect_answer_2, row.incorrect_answer_3]
            content = {"question": row.question, "options": [row.correct_answer, *wrong]}
            key = row.record_id or sha256(repr(content).encode()).hexdigest()[:12]
            items.append(Item(key, row.high_level_domain, content))
        return items

    def ask(self, item: Item, chance: Random) -> list[Question]:
        order = chance.sample(range(4), 4)
        return [lettered(item, [item.content["options"][place] for place in order], order.index(0))]


class SimpleBenchRow(Row):
    question_id: Label
    prompt: Text
    answer: Literal["A", "B", "C", "D", "E", "F"]


class SimpleBench(MultipleChoice):
    slug = "simplebench"
    name = "SimpleBench"
    about = "Everyday trick questions that most people find easy. Only ten are public."
    credit = "the SimpleBench team"
    home = "https://github.com/simple-bench/SimpleBench"
    download = (
        "https://raw.githubusercontent.com/simple-bench/SimpleBench/main/simple_bench_public.json"
    )
    file_help = "simple_bench_public.json"
    takes_votes = True

    def read(self, source: Source) -> list[Item]:
        rows = source.rows(SimpleBenchRow, under="eval_data")
        return [Item(row.question_id, "", row.model_dump(exclude={"question_id"})) for row in rows]

    def ask(self, item: Item, chance: Random) -> list[Question]:
        text = (
            f"{item.content['prompt']}\n\nChoose the most realistic option. Think it through, then"
            ' end with "Final Answer: X", where X is the letter.'
        )
        return [Question(item.key, text, item.content["answer"], meta={"options": 6})]

    def settle(self, grades: Sequence[Grade], attempts: int) -> Grade | None:
        """Right on a strict majority of the readable answers."""
        marks = Counter(grade.mark for grade in grades)
        lead, left = marks[Mark.CORRECT] - marks[Mark.WRONG], attempts - len(grades)
        readable = [grade.given for grade in grades if grade.given]
        if left and (not readable or lead - left <= 0 < lead + left):
            return None
        if not readable:
            return min(grades, key=lambda grade: grade.mark in LEFT_OUT)
        if lead == 0 and marks[Mark.FAILED]:  # the lost vote would have decided it
            return Grade(Mark.FAILED)
        return Grade.of(lead > 0, ", ".join(readable))
