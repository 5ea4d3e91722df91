"""Masking the names by which a model gives itself away, and not those that it writes about."""

from collections.abc import Iterable

from reviews.masking.names import KNOWN_TERMS, Kind, Mention, Term, is_used, mentions, terms_for
from reviews.masking.self_reference import self_references

__all__ = ["KNOWN_TERMS", "Term", "mask_answer", "mask_note", "terms_for"]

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


def _without(text: str, names: Iterable[Mention]) -> str:
    """Neighbours share one mask, so that "Google Gemini" looks like "Claude"."""
    parts: list[str] = []
    done = 0
    for name in names:
        if not parts or text[done : name.start] not in ("", " ", "-", "/"):
            parts += [text[done : name.start], MASK]
        done = name.end
    return "".join([*parts, text[done:]])
