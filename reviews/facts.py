"""What answers are judged by besides the conversation, cut to the size that is shown.

A prompt has its `Facts`, and an application's answer its `Workings`. All of it is plain text.

Reviewers see a change of `shown_metadata` at once, but a running evaluation's judge keeps what
it started with.
"""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from models_registry.wire.text import storable
from replay_sets.metadata import letters_of
from replay_sets.models import Prompt
from replay_sets.reading.values import as_text

Entry = dict[str, str]  # a source's `title` and `text`, or a step's `name`, `input` and `output`

# In characters. docs/reviewing.md states these.
REFERENCE_LENGTH = 8_000
METADATA_LENGTH = 4_000
SOURCES_LENGTH = 12_000  # of one answer, as are the steps
STEPS_LENGTH = 8_000
HEADING_LENGTH = 200
MOST_ENTRIES = 30
LONGEST_WORD = 100

# Fields of a source or a step that tell its arm's speed, cost or build, or the request's id.
TELLTALE = re.compile(
    "(?:total|response)?(?:latency|elapsed|ttft)(?:ms|s|sec|seconds)?|(?:duration|time|took|total)ms"
    "|.*tokens|tokenusage|costusd|modelversion|systemfingerprint|(?:request|trace|span|call)id"
)
WHITE_SPACE_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": ""}


@dataclass(frozen=True)
class Facts:
    reference: str = ""
    metadata: dict[str, str] = field(default_factory=dict)

    def texts(self) -> Iterator[str]:
        yield from filter(None, [self.reference, *self.metadata, *self.metadata.values()])

    def parts(self) -> dict[str, str]:
        """As a judge reads them, by their tags."""
        metadata = "\n".join(_hanging(f"{name}: {value}") for name, value in self.metadata.items())
        parts = {"metadata": metadata, "reference": self.reference}
        return {tag: text for tag, text in parts.items() if text}


@dataclass(frozen=True)
class Workings:
    """What an application says it read and did to reach an answer."""

    sources: list[Entry] = field(default_factory=list)
    steps: list[Entry] = field(default_factory=list)

    def texts(self) -> Iterator[str]:
        return (text for entry in (*self.sources, *self.steps) for text in entry.values())

    def parts(self) -> dict[str, str]:
        """As a judge reads them, by their tags."""
        parts = {
            "sources": _numbered(self.sources, "{title}\nText: {text}"),
            "steps": _numbered(self.steps, "{name}\nInput: {input}\nOutput: {output}"),
        }
        return {tag: text for tag, text in parts.items() if text}


def _numbered(entries: list[Entry], form: str) -> str:
    indented = ({part: _hanging(text) for part, text in entry.items()} for entry in entries)
    return "\n\n".join(f"[{n}] {form.format(**entry)}" for n, entry in enumerate(indented, 1))


def _hanging(text: str) -> str:
    """Later lines are indented, so that none can pass for another entry or field."""
    return "\n  ".join(text.splitlines())


def facts_of(prompt: Prompt, shown_metadata: Collection[str]) -> Facts:
    chosen = [name for name in prompt.metadata if name in shown_metadata]
    values = _within([as_text(prompt.metadata[name]) for name in chosen], METADATA_LENGTH)
    return Facts(_cut(prompt.reference, REFERENCE_LENGTH), dict(zip(chosen, values, strict=True)))


def workings_of(answers: list[Any]) -> list[Workings]:
    """Each answer's. Sources that only one arm gives would mark it, so then none has any.

    The same goes for steps.
    """
    with_sources = all(answer.sources for answer in answers)
    with_steps = all(answer.steps for answer in answers)
    return [
        Workings(
            _sources(answer.sources) if with_sources else [],
            _steps(answer.steps) if with_steps else [],
        )
        for answer in answers
    ]


def _sources(given: list[Entry]) -> list[Entry]:
    first = given[:MOST_ENTRIES]
    texts = _within([_evened_out(source["text"]) for source in first], SOURCES_LENGTH)
    shown = [
        {"title": _cut(source["title"], HEADING_LENGTH), "text": text}
        for source, text in zip(first, texts, strict=True)
    ]
    if more := len(given) - len(first):
        shown.append({"title": f"[{more:,} more not shown]", "text": ""})
    return shown


def _steps(given: list[Entry]) -> list[Entry]:
    first = given[:MOST_ENTRIES]
    whole = [_evened_out(step[part]) for step in first for part in ("input", "output")]
    texts = iter(_within(whole, STEPS_LENGTH))
    shown = [
        {"name": _cut(step["name"], HEADING_LENGTH), "input": next(texts), "output": next(texts)}
        for step in first
    ]
    if more := len(given) - len(first):
        shown.append({"name": f"[{more:,} more not shown]", "input": "", "output": ""})
    return shown


def _evened_out(text: str) -> str:
    """JSON without its telltale fields, its own spacing, or escapes that would hide a name."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        value = json.loads(text, object_hook=_without_telltales)
        written = storable(json.dumps(value, ensure_ascii=False))
    except (ValueError, RecursionError):
        return text
    return re.sub(r"\\.", lambda escape: WHITE_SPACE_ESCAPES.get(escape[0], escape[0]), written)


def _without_telltales(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: each for name, each in fields.items() if not TELLTALE.fullmatch(letters_of(name))}


def _within(texts: list[str], room: int) -> list[str]:
    """The texts in about `room` characters. Short ones stay whole, and the rest share alike."""
    lengths = sorted(map(len, texts))
    for place, length in enumerate(lengths):
        if length > (share := room // (len(lengths) - place)):
            return [_cut(text, share) for text in texts]
        room -= length
    return texts


def _cut(text: str, most: int) -> str:
    """Between two words where it can, since half of a model's name would not be masked."""
    if len(text) <= most:
        return text
    space = max(text.rfind(each, max(0, most - LONGEST_WORD), most + 1) for each in " \n")
    end = space if space > 0 else most
    return f"{text[:end]} [{len(text) - end:,} more characters not shown]"
