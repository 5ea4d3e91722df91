"""Version 1: quote the passage that has the most words in common with the question."""

from typing import Any

from manual import EDITION, passages, words

INDEX = [(set(words(passage.text)), passage) for passage in passages()]


def answer(request: dict[str, Any]) -> dict[str, Any]:
    asked = set(words(request["prompt"]))
    _, best = max(INDEX, key=lambda entry: len(asked & entry[0]))
    return {
        "text": best.text,
        "sources": [{"title": best.section, "text": best.text}],
        "version": f"1, manual {EDITION}",
    }
