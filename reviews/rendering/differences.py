"""Two answers that nearly match, with the words that differ marked."""

import re

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from rapidfuzz.distance import Indel

NEARLY = 0.6  # the share of words that match
MOST_WORDS = 20_000
# Chinese and Japanese have no spaces, so each of their characters is a word.
WORD = re.compile(r"\s*(?:[^\W\u3040-\u9fff]+|\S)|\s+")


def word_diff(left: str, right: str) -> tuple[SafeString, SafeString] | None:
    """Both texts as HTML, or None where they differ too much for a diff to help."""
    ours, theirs = WORD.findall(left), WORD.findall(right)
    if max(len(ours), len(theirs)) > MOST_WORDS:
        return None
    if not Indel.normalized_similarity(ours, theirs, score_cutoff=NEARLY):
        return None
    steps = Indel.opcodes(ours, theirs)
    return (
        _marked([(ours[s.src_start : s.src_end], s.tag) for s in steps]),
        _marked([(theirs[s.dest_start : s.dest_end], s.tag) for s in steps]),
    )


def _marked(runs: list[tuple[list[str], str]]) -> SafeString:
    pieces = (
        format_html("{}" if tag == "equal" else "<mark>{}</mark>", "".join(words))
        for words, tag in runs
        if words
    )
    return format_html_join("", "{}", zip(pieces))
