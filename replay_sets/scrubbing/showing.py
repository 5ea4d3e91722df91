"""What scrubbing would do to a few prompts, for a preview."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from replay_sets.items import Item, with_texts
from replay_sets.scrubbing.model import files
from replay_sets.scrubbing.process import IMPORT_ROOT, ScrubberProcess, ScrubbingFailed
from replay_sets.scrubbing.protocol import Change, ScrubSettings

SHOWN_CHARACTERS = 6000  # of one prompt, since someone is waiting
LEAST_OF_A_TEXT = 200


@dataclass(frozen=True)
class Piece:
    """A stretch of a scrubbed text. A stand-in has a `kind`, and `was` is what it replaces."""

    text: str
    kind: str = ""
    was: str = ""


@dataclass(frozen=True)
class MarkedText:
    role: str
    pieces: list[Piece]


@dataclass(frozen=True)
class MarkedPrompt:
    key: str
    category: str
    texts: list[MarkedText]
    left_out: str


def marked(items: list[Item], settings: ScrubSettings) -> list[MarkedPrompt]:
    """Raises `ScrubbingFailed` while the model is missing, and starts its download."""
    if not files.FOLDER.is_dir():
        command = [sys.executable, "-m", files.__name__]
        subprocess.Popen(command, cwd=IMPORT_ROOT, stderr=subprocess.DEVNULL)
        raise ScrubbingFailed(
            "The scrubbing model (2.8 GB) is being downloaded. Preview again in a few minutes to"
            " see what it will replace, or make the set now and read its sample."
        )
    shortened = list(map(_shortened, items))
    with closing(ScrubberProcess(settings)) as scrubber:
        results = scrubber.scrub([item.record() for item in shortened])
    prompts = []
    for original, result in zip(shortened, results, strict=True):
        item = original if result.left_out else Item(**result.item)
        texts = [
            MarkedText(role, list(_pieces(text, [] if result.left_out else changes)))
            for (role, text), changes in zip(item.texts(), result.changes, strict=True)
        ]
        prompts.append(MarkedPrompt(item.key, item.category, texts, result.left_out))
    return prompts


def _shortened(item: Item) -> Item:
    """Only its turns, and of a long prompt only the last turns' beginnings."""
    item = replace(item, messages=item.messages[-SHOWN_CHARACTERS // LEAST_OF_A_TEXT :])
    texts = [text for _, text in item.texts()]
    most = SHOWN_CHARACTERS // (len(texts) if item.size > SHOWN_CHARACTERS else 1)
    cut = {place: f"{text[:most]} …" for place, text in enumerate(texts) if len(text) > most}
    return Item(key=item.key, category=item.category, messages=with_texts(item, cut).messages)


def _pieces(text: str, changes: list[Change]) -> Iterator[Piece]:
    done = 0
    for change in changes:
        if change["start"] > done:
            yield Piece(text[done : change["start"]])
        done = change["end"]
        yield Piece(text[change["start"] : done], change["kind"], change["was"])
    if text[done:]:
        yield Piece(text[done:])
