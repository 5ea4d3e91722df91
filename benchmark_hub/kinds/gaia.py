"""GAIA Level 1: questions that take searching and reading."""

import base64
import mimetypes
import re
import string
from random import Random
from typing import Annotated

from pydantic import Field

from benchmark_hub.files import Label, Row, Source, Text
from benchmark_hub.kinds import replies
from benchmark_hub.kinds.base import UNREADABLE, Grade, Item, Public, Question
from benchmark_hub.tools import documents
from benchmark_hub.tools.definitions import TOOLS
from models_registry.wire.text import storable
from replay_sets.reading.errors import Unreadable

FORMAT = (
    'Use the tools as you need. End with "FINAL ANSWER: " and then a number without units or'
    " thousands separators, as few words as possible without articles or abbreviations, or a"
    " comma-separated list of those."
)
INDEXES = ("metadata.level1.parquet", "metadata.parquet", "metadata.jsonl")
IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
PLAIN_PUNCTUATION = str.maketrans("“”‘’‑–—", "\"\"''---")
MOST_ATTACHED_CHARACTERS = 200_000


class GaiaRow(Row):
    task_id: Label
    question: Text
    level: int
    final_answer: Text
    file_name: Annotated[str, Field(pattern=r"^(\w[\w .-]*)?$")] = ""


class Gaia(Public):
    slug = "gaia"
    name = "GAIA"
    about = "Level 1 assistant tasks, answered with web search and page reading."
    credit = "Grégoire Mialon and colleagues"
    home = "https://huggingface.co/datasets/gaia-benchmark/GAIA"
    download = "datasets/gaia-benchmark/GAIA/resolve/main/2023/validation/metadata.level1.parquet"
    gated = True
    file_help = "the validation split's metadata file, or a zip of its folder with the attachments"
    tools = TOOLS

    def read(self, source: Source) -> list[Item]:
        names = sorted(source.names(), key=lambda name: "validation/" not in name)
        if index := next((n for wanted in INDEXES for n in names if n.endswith(wanted)), None):
            source = source.member(index)
        rows = [row for row in source.rows(GaiaRow) if row.level == 1]
        if not rows:
            raise Unreadable("It has no Level 1 questions.")
        if all(row.final_answer == "?" for row in rows):
            raise Unreadable("This is the test split, whose answers are secret. Use validation.")
        return [
            Item(
                row.task_id,
                "",
                row.model_dump(include={"question", "final_answer"}) | _attached(source, row),
            )
            for row in rows
        ]

    def ask(self, item: Item, chance: Random) -> list[Question]:
        content = item.content
        text = "\n\n".join(filter(None, [content["question"], content.get("attached"), FORMAT]))
        meta = {"skip": content["skip"]} if "skip" in content else {}
        return [
            Question(item.key, text, content["final_answer"], "", content.get("image", ""), meta)
        ]

    def grade(self, question: Question, reply: str) -> Grade:
        given = replies.only(replies.last_answer(reply, _bare))
        truth = replies.only(_bare(replies.plain(question.reference))) or question.reference
        return Grade.of(matches(given, truth), given) if given else UNREADABLE


def _bare(answer: str) -> set[str]:
    """With plain punctuation, and without the brackets, quotes or full stop around it."""
    typed = answer.removesuffix("</answer>").translate(PLAIN_PUNCTUATION)
    return {typed.rstrip(". ").strip("\"'[] ").rstrip(".")} - {""}


def _attached(source: Source, row: GaiaRow) -> dict[str, str]:
    if not row.file_name:
        return {}
    if (data := source.beside(row.file_name)) is None:
        return {"skip": f"Its attachment, {row.file_name}, was not in the upload."}
    media_type = mimetypes.guess_type(row.file_name)[0] or ""
    if media_type in IMAGES:
        return {"image": f"data:{media_type};base64,{base64.b64encode(data).decode()}"}
    try:
        text = storable(documents.text_of(data, row.file_name))
    except Unreadable as error:
        return {"skip": f"Its attachment, {row.file_name}, could not be read. {error}"}
    return {"attached": f"The attached file, {row.file_name}:\n{text[:MOST_ATTACHED_CHARACTERS]}"}


def matches(given: str, truth: str) -> bool:
    """The publisher's rule. The true answer says whether it is a number, a list or text."""
    if _number(truth) is None and re.search("[,;]", truth):
        ours, theirs = re.split("[,;]", given), re.split("[,;]", truth)
        return len(ours) == len(theirs) and all(map(_same, ours, theirs))
    return _same(given, truth, ignoring=string.punctuation)


def _same(given: str, truth: str, ignoring: str = "") -> bool:
    if (number := _number(truth)) is not None:
        return _number(re.sub("[$%,]", "", given)) == number
    dropped = str.maketrans("", "", ignoring)
    ours, theirs = ("".join(text.lower().split()).translate(dropped) for text in (given, truth))
    return ours == theirs


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
