"""Replacing the private details in prompts."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import regex

from replay_sets.checks import parse_checks
from replay_sets.items import Item, map_text, strings_in, with_texts
from replay_sets.scrubbing.names import Names
from replay_sets.scrubbing.patterns import find_forms
from replay_sets.scrubbing.protocol import Scrubbed, ScrubSettings
from replay_sets.scrubbing.spans import Kind, Span, without_overlaps
from replay_sets.scrubbing.standins import StandIns, same_case

ESCAPE = re.compile(r'\\[nrt"]')
WORD = re.compile(r"(?:[OD]['’])?[^\W\d_]+")
PATTERN_SECONDS = 5
BESIDE_TURNS = ("key", "tools", "tool_choice", "response_format", "checks", "reference")


class Scrubber:
    def __init__(self, settings: ScrubSettings) -> None:
        self.names = Names()
        self.stand_ins = StandIns(bytes.fromhex(settings.salt))
        self.own = [(Kind.PATTERN, regex.compile(pattern)) for pattern in settings.patterns]
        self.own += [(Kind.TERM, _any_of(settings.terms))] if settings.terms else []
        self.kept = _any_of(settings.keep_terms) if settings.keep_terms else None

    def scrub(self, items: list[Item]) -> list[Scrubbed]:
        """Many at once, so that the model works in batches and reads a shared text once."""
        items = [_changed(item, _unescaped) for item in items]
        texts = [_texts_in(item) for item in items]
        found = self.find(list({text: None for each in texts for text in each}))
        return [
            self._replace(item, {text: found[text] for text in each})
            for item, each in zip(items, texts, strict=True)
        ]

    def find(self, texts: list[str]) -> dict[str, list[Span]]:
        readable = list(map(_readable, texts))
        return {
            text: [*self._forms(shown), *(Span(*word, Kind.NAME) for word in words)]
            for text, shown, words in zip(texts, readable, self.names.find(readable), strict=True)
        }

    def label(self, text: str) -> str:
        """A category, which must come out the same on every prompt."""
        spans = self._settled(text, self._forms(text))
        return _spliced(text, spans, self.stand_ins.of)

    def _forms(self, text: str) -> Iterator[Span]:
        yield from find_forms(text)
        for kind, pattern in self.own:
            matches = pattern.finditer(text, timeout=PATTERN_SECONDS)
            yield from (Span(match.start(), match.end(), kind) for match in matches)

    def _settled(self, text: str, spans: Iterable[Span]) -> list[Span]:
        kept = bytearray(len(text))
        for match in self.kept.finditer(text) if self.kept else ():
            kept[match.start() : match.end()] = b"\1" * len(match[0])
        return without_overlaps((s for s in spans if not all(kept[s.start : s.end])), len(text))

    def _replace(self, item: Item, found: dict[str, list[Span]]) -> Scrubbed:
        """A detail found once is replaced wherever else the prompt has it."""
        details = {
            text[span.start : span.end]: span.kind
            for text, spans in found.items()
            for span in self._settled(text, spans)
        }
        people = {detail.lower() for detail, kind in details.items() if kind is Kind.NAME}
        names: dict[str, str] = {}
        taken = set(people)
        for word in sorted(people):
            names[word] = self.stand_ins.name(word, taken)
            taken.add(names[word])
        others = {d: kind for d, kind in details.items() if kind is not Kind.NAME and len(d) > 5}
        again = _any_of(list(others), exact=True) if others else None
        counts: Counter[str] = Counter()
        used: set[str] = set()

        def stand_in(kind: Kind, detail: str) -> str:
            if kind is Kind.NAME:
                made = same_case(names[detail.lower()], detail)
            else:
                made = self.stand_ins.of(kind, detail)
            counts[kind.value] += 1
            used.update((detail, made))
            return made

        def scrubbed(text: str) -> str:
            shown = _readable(text)
            spans = [*found[text], *self._mentions(shown, people)]
            spans += (
                [Span(m.start(), m.end(), others[m[0]]) for m in again.finditer(shown)]
                if again
                else []
            )
            return _spliced(text, self._settled(text, spans), stand_in)

        made = replace(_changed(item, scrubbed), category=self.label(item.category))
        made.checks = list(filter(_is_sound, made.checks))
        return Scrubbed(made.record(), sorted(used), dict(counts))

    def _mentions(self, text: str, people: set[str]) -> Iterator[Span]:
        for word in WORD.finditer(text) if people else ():
            everyday = word[0] in self.names.lexicon.common and word[0].islower()
            if word[0].lower() in people and not everyday:
                yield Span(*word.span(), Kind.NAME)


def _any_of(terms: list[str], *, exact: bool = False) -> regex.Pattern[str]:
    case = "" if exact else "(?i)"
    return regex.compile(rf"{case}(?<![^\W_])\L<terms>(?![^\W_])", terms=terms)


def _readable(text: str) -> str:
    """The same length, with JSON's escapes made to part the words around them."""
    if '"' not in text:
        return text
    return ESCAPE.sub(lambda escape: ' "' if escape[0] == '\\"' else " \n", text)


def _unescaped(text: str) -> str:
    r"""JSON with `Jos\u00e9` spelled out, so that the name can be seen."""
    try:
        spelled = json.dumps(json.loads(text), ensure_ascii=False) if "\\u" in text else text
        return spelled.encode().decode()
    except (ValueError, RecursionError):
        return text


def _spliced(text: str, spans: list[Span], stand_in: Callable[[Kind, str], str]) -> str:
    pieces, done = [], 0
    for start, end, kind in spans:
        # Escapes inside a detail, as in a key of many lines, stay as they are.
        parts = re.split(f"({ESCAPE.pattern})", text[start:end])
        if kind in (Kind.SECRET, Kind.ADDRESS, Kind.PATTERN):
            parts[::2] = [part and stand_in(kind, part) for part in parts[::2]]
        else:
            parts = [stand_in(kind, text[start:end])]
        pieces += [text[done:start], *parts]
        done = end
    return "".join([*pieces, text[done:]])


def _texts_in(item: Item) -> list[str]:
    beside = [getattr(item, name) for name in BESIDE_TURNS]
    return [*(text for _, text in item.texts()), *strings_in(beside)]


def _changed(item: Item, change: Callable[[str], str]) -> Item:
    """The item with every text changed that a customer may be in."""
    made = with_texts(item, {place: change(t) for place, (_, t) in enumerate(item.texts())})
    for message in made.messages:
        message.pop("name", None)  # the speaker's
    return replace(made, **{name: map_text(getattr(item, name), change) for name in BESIDE_TURNS})


def _is_sound(check: dict[str, Any]) -> bool:
    """A stand-in can break a check's regular expression."""
    try:
        parse_checks(check)
    except ValueError:
        return False
    return True
