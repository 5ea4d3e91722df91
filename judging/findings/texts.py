"""What findings read of a prompt: what its user wrote."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple
from zlib import crc32

from models_registry.wire.messages import text_of
from replay_sets.models import Prompt

MOST_CHARACTERS = 6_000  # from a prompt's two ends
TEMPLATE_SHARE = 0.3  # a sentence in so many of the prompts is part of a template
SENTENCE_END = re.compile(r"\n+|(?<=[.!?:]) +|(?<=[。！？：])")
NUMBERING = re.compile(r"[a-zA-Z]*\W*\d[\W\d]*")  # such as “Ticket 12:”, which names no subject


class UserText(NamedTuple):
    text: str
    turns: int
    checksum: int
    """Of the whole text."""


def user_texts(prompt_ids: list[int]) -> Iterator[UserText]:
    """In the order given."""
    for start in range(0, len(prompt_ids), 100):
        batch = prompt_ids[start : start + 100]
        found = dict(Prompt.objects.filter(pk__in=batch).values_list("pk", "messages"))
        for pk in batch:
            turns = [text_of(turn) for turn in found.get(pk, []) if turn["role"] == "user"]
            text = "\n".join(turns)
            yield UserText(two_ends(text, MOST_CHARACTERS), len(turns), crc32(text.encode()))


def two_ends(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most * 2 // 3]}\n[…]\n{text[-most // 3 :]}"


def template_of(texts: Collection[str]) -> list[int]:
    """The checksums of the sentences that are in too many prompts to say what one is about."""
    seen = Counter(checksum for text in texts for checksum in set(_checksums(_sentences(text))))
    return [checksum for checksum, count in seen.items() if count > TEMPLATE_SHARE * len(texts)]


def without_template(text: str, template: Collection[int]) -> str:
    sentences = [each for each in _sentences(text) if not NUMBERING.fullmatch(each)]
    own = (s for s, c in zip(sentences, _checksums(sentences), strict=True) if c not in template)
    return " ".join(own) or text


def _sentences(text: str) -> list[str]:
    return list(filter(None, map(str.strip, SENTENCE_END.split(text))))


def _checksums(sentences: Iterable[str]) -> list[int]:
    return [crc32(sentence.encode()) for sentence in sentences]
