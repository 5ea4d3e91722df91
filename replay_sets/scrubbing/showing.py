"""What scrubbing would do to a few prompts, for a preview, and what it did, for a sample."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

import regex

from replay_sets.items import Item, with_texts
from replay_sets.metadata import Metadata
from replay_sets.scrubbing.model import files
from replay_sets.scrubbing.process import IMPORT_ROOT, ScrubberProcess, ScrubbingFailed
from replay_sets.scrubbing.protocol import Change, ScrubSettings
from replay_sets.scrubbing.spans import EDGE

SHOWN_CHARACTERS = 6000  # of one prompt, since someone is waiting
LEAST_OF_A_TEXT = 200
SHOWN_COLUMNS = 12  # of its metadata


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
        texts += _marked_metadata(original.metadata, item.metadata)
        prompts.append(MarkedPrompt(item.key, item.category, texts, result.left_out))
    return prompts


def marked_again(
    item: Item, stand_ins: Sequence[str] = (), doubted: Sequence[str] = ()
) -> list[MarkedText]:
    """A scrubbed prompt's texts, if there is anything to mark. It may have been edited since."""
    kinds = dict.fromkeys(doubted, "doubted") | dict.fromkeys(stand_ins, "stand-in")
    if not kinds:
        return []
    pattern = regex.compile(rf"{EDGE}(\L<words>){EDGE}", words=list(kinds))
    return [
        MarkedText(role, [Piece(each, kinds.get(each, "")) for each in pattern.split(text)])
        for role, text in item.texts()
    ]


def _shortened(item: Item) -> Item:
    """Only its turns and metadata, and of a long prompt only the last turns' beginnings."""
    item = replace(item, messages=item.messages[-SHOWN_CHARACTERS // LEAST_OF_A_TEXT :])
    texts = [text for _, text in item.texts()]
    most = SHOWN_CHARACTERS // (len(texts) if item.size > SHOWN_CHARACTERS else 1)
    cut = {place: f"{text[:most]} …" for place, text in enumerate(texts) if len(text) > most}
    messages, metadata = with_texts(item, cut).messages, _beginnings(item.metadata)
    return Item(key=item.key, category=item.category, messages=messages, metadata=metadata)


def _beginnings(metadata: Metadata) -> Metadata:
    """Its first values, as short texts."""
    shown = {}
    for name, value in islice(metadata.items(), SHOWN_COLUMNS):
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        shown[name] = text if len(text) <= LEAST_OF_A_TEXT else f"{text[:LEAST_OF_A_TEXT]} …"
    return shown


def _marked_metadata(before: Metadata, after: Metadata) -> Iterator[MarkedText]:
    """A value that changed is marked whole."""
    for was, (name, text) in zip(before.values(), after.items(), strict=False):
        piece = Piece(text) if text == was else Piece(text, "metadata", was)
        yield MarkedText(f"metadata: {name}", [piece])


def _pieces(text: str, changes: list[Change]) -> Iterator[Piece]:
    done = 0
    for change in changes:
        if change["start"] > done:
            yield Piece(text[done : change["start"]])
        done = change["end"]
        yield Piece(text[change["start"] : done], change["kind"], change["was"])
    if text[done:]:
        yield Piece(text[done:])
