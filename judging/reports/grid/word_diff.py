"""Two answers word by word, with the words marked that only one of them has."""

from dataclasses import dataclass
from itertools import groupby

import regex
from rapidfuzz.distance import Indel

from judging.reports.grid.terms import SPACED

# A word or any other character, with the space that follows it.
WORD = regex.compile(rf"(?:{SPACED}+|\S)\s*|\s+", regex.V1)
MOST_WORDS = 15_000  # of each answer; the time and memory grow with the square
SHORTEST_SHARED = 3  # words. In texts that mostly differ, fewer are the same only by chance

Pieces = list[tuple[str, bool]]


@dataclass(frozen=True)
class Diff:
    sides: list[Pieces]
    """Each text whole, in pieces, with whether the other lacks the piece."""
    is_partial: bool
    """Whether a text is too long, so that its end was not compared."""


def word_diff(one: str, other: str) -> Diff:
    words = [WORD.findall(text) for text in (one, other)]
    compared = [[word.rstrip() for word in its[:MOST_WORDS]] for its in words]
    marks = [[place < MOST_WORDS for place in range(len(its))] for its in words]
    few_changes = Indel.normalized_similarity(*compared) > 0.5
    for block in Indel.opcodes(*compared):
        size = block.src_end - block.src_start
        if block.tag == "equal" and (few_changes or size >= SHORTEST_SHARED):
            marks[0][block.src_start : block.src_end] = [False] * size
            marks[1][block.dest_start : block.dest_end] = [False] * size
    return Diff(list(map(_pieces, words, marks)), max(map(len, words)) > MOST_WORDS)


def _pieces(words: list[str], marks: list[bool]) -> Pieces:
    runs = groupby(zip(words, marks, strict=True), key=lambda each: each[1])
    return [("".join(word for word, _ in run), is_marked) for is_marked, run in runs]
