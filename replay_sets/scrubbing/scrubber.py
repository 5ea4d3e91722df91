"""Replacing the private details in prompts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import regex

from replay_sets.checks import parse_checks
from replay_sets.items import Item, map_text, strings_in, with_texts
from replay_sets.metadata import texts_in_metadata, with_changed_texts
from replay_sets.scrubbing.encoded import holds_encoded_data
from replay_sets.scrubbing.finding import Finder, Finds, find_by_form
from replay_sets.scrubbing.locales import UNCOVERED_WORD, Language
from replay_sets.scrubbing.names import cased
from replay_sets.scrubbing.protocol import BESIDE_TURNS, Change, Scrubbed, ScrubSettings
from replay_sets.scrubbing.spans import EDGE, Kind, Span, without_overlaps
from replay_sets.scrubbing.spelling import Plain
from replay_sets.scrubbing.standins import StandIns, same_case

PATTERN_SECONDS = 5
DOUBTED = 0.05  # the odds from which a word that was left is marked in the sample
LONGEST_DETAIL = 300  # that a second pass may name
WORDS = regex.compile(r"[\p{L}\p{M}'’]+")
NOT_BLANK = regex.compile(r"[^\0\s](?:[^\0]*[^\0\s])?")
LABEL = regex.compile(r"(?=.*[a-z])[a-z\d_:-]{1,64}|[A-Z_-]{0,8}\d{1,8}")


class Scrubber:
    def __init__(self, settings: ScrubSettings, finder: Finder | None = None) -> None:
        self.finder = finder or Finder()
        self.stand_ins = StandIns(bytes.fromhex(settings.salt))
        self.own = [(Kind.PATTERN, regex.compile(pattern)) for pattern in settings.patterns]
        self.own += [(Kind.TERM, _any_of(settings.terms))] if settings.terms else []
        self.kept = _any_of(settings.keep_terms) if settings.keep_terms else None

    def scrub(self, items: list[Item]) -> list[Scrubbed]:
        """Many at once, so that the model works in batches and reads a shared text once."""
        texts = [{typed: Plain(typed).text for typed in _texts_in(item)} for item in items]
        finds = self.finder.find(text for each in texts for text in each.values())
        results = []
        for item, each in zip(items, texts, strict=True):
            in_turns = {each[typed] for _, typed in item.texts()}
            read = {text for text in each.values() if text in in_turns or not self._is_label(text)}
            found = {
                text: [
                    *(finds[text].spans if text in read else find_by_form(text)),
                    *self._own(text),
                ]
                for text in each.values()
            }
            made = self._replace(item, found)
            made.item["category"] = self.label(item.category)
            doubts = self._doubts((finds[text] for text in read), made.details)
            results.append(
                replace(
                    made,
                    doubt=max(doubts.values(), default=0),
                    doubted=self._worth_marking(doubts),
                    left_out=_why_not_vouched_for(found),
                )
            )
        return results

    def scrub_also(self, item: Item, details: list[str], stand_ins: list[str]) -> Scrubbed:
        """Replace just these details, found in a scrubbed item, and leave its stand-ins."""
        found: dict[str, list[Span]] = {Plain(typed).text: [] for typed in _texts_in(item)}
        sought = [detail.strip() for detail in details if 1 < len(detail.strip()) < LONGEST_DETAIL]
        listed = _any_of(sought) if sought else None
        for text, spans in found.items():
            unknown = _blanked(text, _any_of(stand_ins)) if stand_ins else text
            for match in listed.finditer(text) if listed else ():
                kind = _kind_of(match[0])
                parts = WORDS if kind is Kind.NAME else NOT_BLANK
                spans += (
                    Span(part.start(), part.end(), kind)
                    for part in parts.finditer(unknown, *match.span())
                )
        return self._replace(item, found)

    def label(self, typed: str) -> str:
        """A category, which must come out the same on every prompt."""
        plain, language = Plain(typed), Language(typed)
        spans = self._settled(plain.text, [*find_by_form(plain.text), *self._own(plain.text)])
        return _spliced(plain, spans, partial(self.stand_ins.of, language=language))[0]

    def _doubts(self, finds: Iterable[Finds], replaced: list[str]) -> dict[str, float]:
        """Less the words that were replaced after all, and those that the team wants kept."""
        by_odds = sorted(
            (pair for each in finds for pair in each.doubts.items()), key=itemgetter(1)
        )
        settled = set(replaced)
        return {
            word: odds
            for word, odds in by_odds
            if word not in settled and not (self.kept and self.kept.fullmatch(word))
        }

    def _worth_marking(self, doubts: dict[str, float]) -> list[str]:
        """Not words such as `and`, which are doubted only for standing beside a detail."""
        doubted = (word for word, odds in doubts.items() if odds >= DOUBTED)
        return sorted(word for word in doubted if not self.finder.lexicon.is_everyday(word))

    def _is_label(self, text: str) -> bool:
        """A row's id or a word of a schema. With no context, the model takes many for secrets."""
        return bool(LABEL.fullmatch(text)) and text not in self.finder.lexicon.english_first

    def _own(self, text: str) -> Iterator[Span]:
        for kind, pattern in self.own:
            matches = pattern.finditer(text, timeout=PATTERN_SECONDS)
            yield from (Span(match.start(), match.end(), kind) for match in matches)

    def _settled(self, text: str, spans: Iterable[Span]) -> list[Span]:
        kept = bytearray(len(text))
        for match in self.kept.finditer(text) if self.kept else ():
            kept[match.start() : match.end()] = b"\1" * len(match[0])
        unkept = (span for span in spans if not all(kept[span.start : span.end]))
        return [
            span
            for span in without_overlaps(unkept, len(text))
            if any(map(str.isalnum, text[span.start : span.end]))
        ]

    def _replace(self, item: Item, found: dict[str, list[Span]]) -> Scrubbed:
        """A detail found once is replaced wherever else the prompt has it."""
        details = {
            text[span.start : span.end]: span.kind
            for text, spans in found.items()
            for span in self._settled(text, spans)
        }
        language = Language("\n".join(Plain(text).text for _, text in item.texts()))
        people = {detail.lower() for detail, kind in details.items() if kind is Kind.NAME}
        names: dict[str, str] = {}
        others = {
            detail: kind for detail, kind in details.items() if _is_sought_as_is(detail, kind)
        }
        again = _any_of(list(others), exact=True) if others else None
        counts: Counter[str] = Counter()
        originals: set[str] = set()
        used: set[str] = set()
        changes: dict[str, list[Change]] = {}

        def stand_in(kind: Kind, detail: str) -> str:
            if kind is not Kind.NAME:
                made = self.stand_ins.of(kind, detail, language)
            else:
                if (word := detail.lower()) not in names:
                    taken = people.union(names.values())
                    names[word] = self.stand_ins.name(word, language.locale_for(word), taken)
                made = same_case(names[word], detail)
            counts[kind.value] += 1
            originals.add(detail)
            used.add(made)
            return made

        def scrubbed(typed: str) -> str:
            text = (plain := Plain(typed)).text
            spans = [*found[text], *cased.mentions(text, people, self.finder.lexicon)]
            spans += (
                Span(m.start(), m.end(), others[m[0]])
                for m in (again.finditer(text) if again else ())
            )
            made, changes[typed] = _spliced(plain, self._settled(text, spans), stand_in)
            used.update(made[change["start"] : change["end"]] for change in changes[typed])
            return made

        made = _changed(item, scrubbed)
        made.checks = list(filter(_is_sound, made.checks))
        in_turns = [changes[typed] for _, typed in item.texts()]
        both = sorted(originals | used)
        return Scrubbed(made.record(), both, dict(counts), sorted(used), in_turns)


def _is_sought_as_is(detail: str, kind: Kind) -> bool:
    """Short details recur by chance, and names with capitals are sought in any case."""
    if kind is Kind.NAME:
        return len(detail) > 1 and not cased.WORD.match(detail)
    return len(detail) > 5


def _why_not_vouched_for(found: dict[str, list[Span]]) -> str:
    for text, spans in found.items():
        if UNCOVERED_WORD.search(text):
            return "it has words in a script that scrubbing doesn't cover"
        if holds_encoded_data(text, [span for span in spans if span.kind is Kind.SECRET]):
            return "it holds an encoded file or text, which can't be scrubbed"
    return ""


def _kind_of(detail: str) -> Kind:
    """Enough to choose a fitting stand-in."""
    if "@" in detail[1:]:
        return Kind.EMAIL
    if not any(map(str.isdigit, detail)):
        return Kind.NAME
    return Kind.ADDRESS if regex.search(r"\p{L}{3}\W? |\p{Lo}", detail) else Kind.NUMBER


def _blanked(text: str, pattern: regex.Pattern[str]) -> str:
    return pattern.sub(lambda match: "\0" * len(match[0]), text)


def _any_of(terms: list[str], *, exact: bool = False) -> regex.Pattern[str]:
    case = "" if exact else "(?i)"
    return regex.compile(
        rf"{case}{EDGE}\L<terms>{EDGE}",
        terms=[Plain(term).text for term in terms] if not exact else terms,
    )


def _spliced(
    plain: Plain, spans: list[Span], stand_in: Callable[[Kind, str], str]
) -> tuple[str, list[Change]]:
    made, changes, done = "", [], 0
    for start, end, kind in spans:
        new = plain.typed_like(stand_in(kind, plain.text[start:end]), start, end)
        made += plain.typed[done : plain.starts[start]]
        done = plain.starts[end]
        was = plain.typed[plain.starts[start] : done]
        changes.append(Change(start=len(made), end=len(made) + len(new), kind=kind, was=was))
        made += new
    return made + plain.typed[done:], changes


def _texts_in(item: Item) -> list[str]:
    beside = [getattr(item, name) for name in BESIDE_TURNS]
    return [
        *(text for _, text in item.texts()),
        *strings_in(beside),
        *texts_in_metadata(item.metadata),
    ]


def _changed(item: Item, change: Callable[[str], str]) -> Item:
    """The item with every text changed that a customer may be in."""
    made = with_texts(item, {place: change(t) for place, (_, t) in enumerate(item.texts())})
    for message in made.messages:
        message.pop("name", None)  # the speaker's
    made.metadata = with_changed_texts(item.metadata, change)
    return replace(made, **{name: map_text(getattr(item, name), change) for name in BESIDE_TURNS})


def _is_sound(check: dict[str, Any]) -> bool:
    """A stand-in can break a check's regular expression."""
    try:
        parse_checks(check)
    except ValueError:
        return False
    return True
