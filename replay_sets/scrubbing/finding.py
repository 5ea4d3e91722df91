"""All the private details in some texts: the model's finds, checked and added to by rules.

Checksums, numbering plans, Faker's lists of names and cues such as "my name is" add to what the
model finds, and take back code and figures. In scripts without capitals, the word beside a rare
name is often taken too.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import regex

from replay_sets.scrubbing.addresses import find_addresses
from replay_sets.scrubbing.lexicon import Lexicon
from replay_sets.scrubbing.model.network import COLUMNS, LABELS, Network
from replay_sets.scrubbing.names.finding import find_names
from replay_sets.scrubbing.numbers import digits_of, find_numbers
from replay_sets.scrubbing.passwords import find_secrets
from replay_sets.scrubbing.patterns import find_forms
from replay_sets.scrubbing.placeholders import without_placeholders
from replay_sets.scrubbing.reading import FAINT, Reading
from replay_sets.scrubbing.spans import Kind, Span

# The model leaves what may be public, so it is told that this is not.
LEAD = "Private message from a customer:\n"
# Letters without capitals, which patterns must not take for part of a detail that they touch.
OTHER_SCRIPTS = regex.compile(r"[[\p{Lo}\p{Lm}。、「」『』【】،؛]--[ªº]]\p{M}*", regex.V1)
SPELLED_EMAIL = regex.compile(
    r"(?i)[\w.-]+(?: dot \w+)*(?: ?\Wat\W ?| @ ?|@ )[\w-]+(?:(?: ?\Wdot\W ?| ?\. ?)\w+)+"
)
# A mistyped address, or a payment handle such as India's UPI ids. Not a login such as `root@db`.
DOTLESS_EMAIL = regex.compile(
    r"(?i)\w[\w.+-]*@[\w-]+,(?:com|net|org|[a-z]{2})\b|\w+[.\d][\w.+-]*@[a-z]{3,}\b(?![-:]|\.\w)"
)
CHINESE_EMAIL = regex.compile(r"\p{Han}{1,3}@(?:[a-z\d-]+|\p{Han}{1,9})\.(?:[a-z.]*[a-z]|中国)")
DOUBTED_WORD = regex.compile(r"[\p{LC}\d][\p{LC}\p{M}\d]+|[\p{Lo}ー][\p{Lo}\p{M}ー]+")
MODELS, OURS = slice(len(LABELS)), slice(len(LABELS), None)  # of a reading's columns
REMEMBERED_CHARACTERS = 2_000_000


class Finds(NamedTuple):
    spans: list[Span]
    doubts: dict[str, float]
    """Words that were left, with the odds that they are private."""


class Finder:
    """It remembers its readings, since prompts share their instructions, tools and early turns."""

    def __init__(self) -> None:
        self.network = Network()
        self.lexicon = Lexicon(self.network.ranks)
        self.readings: dict[str, Reading] = {}

    def find(self, texts: Iterable[str]) -> dict[str, Finds]:
        """Many at once, since the model is much faster that way. They must be in plain spelling."""
        if sum(map(len, self.readings)) > REMEMBERED_CHARACTERS:
            self.readings.clear()
        readings = self._read(list(dict.fromkeys(texts)))
        names = find_names(readings, self.lexicon, self._read)
        forms = [[*_by_form(each), *find_secrets(each, self.lexicon)] for each in readings]
        addresses = find_addresses(list(map(_without, readings, forms)), self.lexicon, self._read)
        found = {}
        for reading, *finds in zip(readings, names, addresses, forms, strict=True):
            spans = without_placeholders(reading.text, list(chain(*finds)))
            found[reading.text] = Finds(spans, _left(reading, spans))
        return found

    def _read(self, texts: list[str]) -> list[Reading]:
        unread = [text for text in dict.fromkeys(texts) if text not in self.readings]
        for text, odds in zip(unread, self.network.odds(unread, LEAD), strict=True):
            self.readings[text] = Reading(text, odds)
        return [self.readings[text] for text in texts]


def find_by_form(text: str) -> Iterator[Span]:
    """What can be found without the model. Any number that can be dialled counts."""
    return _by_form(Reading(text, np.full((len(text), len(COLUMNS)), FAINT)))


def _by_form(reading: Reading) -> Iterator[Span]:
    text = OTHER_SCRIPTS.sub(lambda letter: "\t" * len(letter[0]), reading.text)
    yield from find_forms(text)
    yield from find_numbers(reading)
    for match in CHINESE_EMAIL.finditer(reading.text):
        yield Span(match.start(), match.end(), Kind.EMAIL)
    for start, end in reading.stretches("private_email"):
        for form in (SPELLED_EMAIL, DOTLESS_EMAIL):
            if odd := form.search(text, start, min(end, start + 200)):
                yield Span(odd.start(), odd.end(), Kind.EMAIL)


def _without(reading: Reading, spans: list[Span]) -> Reading:
    """With the sure finds blanked out, so that no address grows over them."""
    characters = list(reading.text)
    for start, end, kind in spans:
        if kind not in (Kind.PHONE, Kind.NUMBER) or len(digits_of(reading.text[start:end])) > 9:
            characters[start:end] = "\0" * (end - start)
    return Reading("".join(characters), reading.odds)


def _left(reading: Reading, spans: list[Span]) -> dict[str, float]:
    """The words that were left though they may be private, each with its odds."""
    ours, models = (reading.odds[:, each].sum(axis=1) for each in (OURS, MODELS))
    odds = (0.7 * np.sqrt(ours) + 0.3 * np.sqrt(models)) ** 2
    characters = list(reading.text)
    for start, end, _ in spans:
        characters[start:end] = " " * (end - start)
    left: dict[str, float] = {}
    for word in DOUBTED_WORD.finditer("".join(characters)):
        if (own := odds[slice(*word.span())]).max() < FAINT:
            continue
        places = np.flatnonzero(own >= own.max() / 3)
        # Where there are no spaces, a "word" may be a whole clause.
        part = word[0][places[0] : places[-1] + 1] if OTHER_SCRIPTS.match(word[0]) else word[0]
        left[part] = max(left.get(part, 0), float(np.sort(own)[-4:].mean()))
    return left
