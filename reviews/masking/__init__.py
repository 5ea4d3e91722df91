"""Masking the names by which a model gives itself away, and not those that it writes about.

It goes by phrases, so unusual wording gets through, and an invented character who says "I'm
Claude" is masked. Before the phrases were fitted to them, it missed 10 of 50 self-references in
75 model-written, model-labelled answers, and masked 3 answers needlessly. In 44 more, mostly
credits, fields and texts in someone else's voice, it missed 9 of 28 and masked 5 needlessly.
"""

import re
from collections.abc import Iterable

from reviews.masking.names import KNOWN_TERMS, Kind, Mention, Term, is_used, mentions, terms_for
from reviews.masking.self_reference import self_references

__all__ = ["KNOWN_TERMS", "Term", "mask_answer", "mask_labels", "mask_note", "terms_for"]

MASK = "[masked]"


def mask_answer(text: str, terms: list[Term], prompt: str = "") -> str:
    """An answer without the names that its model gives to itself or to its maker."""
    found = mentions(text, terms)
    return _without(text, self_references(text, found, prompt)) if found else text


def mask_note(text: str, terms: list[Term], prompt: str = "") -> str:
    """What an admin wrote, such as guidelines, without any model that the prompt does not name.

    There, a model is most likely one of the arms.
    """
    found = (name for name in mentions(text, terms) if name.distinct or name.kind is Kind.AMBIGUOUS)
    return _without(text, (name for name in found if not is_used(name.term, prompt)))


def mask_labels(text: str, labels: Iterable[str], prompt: str = "") -> str:
    """An application's own record without its arm's names and versions, however plain they are.

    In an answer, "v2" or "new" is most likely no arm. In a step, it may well be. One with a digit
    is masked as a word of its own, and a bare number or any other only where it is a quoted value.
    """
    for label in sorted(filter(None, labels), key=len, reverse=True):
        if label.lower() not in text.lower():
            continue
        pattern = rf"""(?<=["']){re.escape(label)}(?=["'])"""
        if any(map(str.isdigit, label)) and not label.isdigit():
            pattern = rf"(?<![^\W_])(?<!\d[.,]){re.escape(label)}(?![^\W_]|[.,]\d)"
        if not re.search(pattern, prompt, re.IGNORECASE):
            text = re.sub(pattern, MASK, text, flags=re.IGNORECASE)
    return text


def _without(text: str, names: Iterable[Mention]) -> str:
    """Neighbours share one mask, so that "Google Gemini" looks like "Claude"."""
    parts: list[str] = []
    done = 0
    for name in names:
        if not parts or text[done : name.start] not in ("", " ", "-", "/"):
            parts += [text[done : name.start], MASK]
        done = name.end
    return "".join([*parts, text[done:]])
