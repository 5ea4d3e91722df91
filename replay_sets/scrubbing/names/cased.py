"""Candidates in scripts that have capitals: Latin, Cyrillic and Greek."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from replay_sets.scrubbing.lexicon import Lexicon, words
from replay_sets.scrubbing.names import cues
from replay_sets.scrubbing.names.candidates import (
    ENOUGH,
    NAME,
    PERSON,
    Candidate,
    model_points,
    opinion_points,
)
from replay_sets.scrubbing.reading import LIKELY, SURE, Reading
from replay_sets.scrubbing.spans import Kind, Span

WORD = regex.compile(r"(?:[OD]['’])?\p{LC}[\p{LC}\p{Mn}]*")
CAPITALISED = regex.compile(r"(?:Ma?c|De|Di|La|Le|[OD]['’])?\p{Lu}[\p{Ll}\p{Mn}]+")
RUSSIAN_REQUESTS = ("йте", "ите", "ьте")  # which start sentences, often just before a name
MID_SENTENCE = regex.compile(r"(?<=\b(?!the |an? )[a-z]+,? )[A-Z][a-z]+(?:[.!?,]| [a-z])")
USER_NAME = regex.compile(r"(?<=[/=@])([A-Za-z]{3,15})[._]([A-Za-z]{3,20})(?![A-Za-z_(])")
# As in a file's name or an id: `JamesWhitfield_cv.pdf`.
JOINED_NAME = regex.compile(
    r"(?<!\p{L})(\p{Lu}\p{Ll}{2,15})(\p{Lu}\p{Ll}{2,20})(?=[_\d-]|\.(?:pdf|docx?|jpe?g|png)\b|\Z)"
)
HUMP = regex.compile(r"\p{Lu}?[\p{Ll}\p{Mn}]+|\p{Lu}+(?!\p{Ll})")
TO_SOMEONE = regex.compile(r" (?:a|à|an|aan|para|till|für|ke) \p{Lu}\p{Ll}")  # after a verb
CAMEL_CASE = regex.compile(r"[a-z]+[A-Z]")
BETWEEN = regex.compile(
    r"(?: {1,2}|-)(?:(?:van|von|te[nr]|de[nrl]?|la|d[aio]s?|bin|[ae]l|\p{LC}\.?)[ -]){0,2}"
)
PARTICLES = ("van", "von", "der", "den", "del", "de", "la", "da", "di", "dos", "bin", "al", "el")
NEVER = {
    *cues.TITLES.split("|"), "doctor", "inc", "ltd", "dear", "hi", "hello", "hey", "the",
    "and", "thanks", "mvh", "mfg", "λέγομαι",
}  # fmt: skip
IN_CODE_BEFORE = regex.compile(
    r"(?<=[a-z)\]]\.|::|->|[$\\_\d]|</?|\b(?:class|import|new|def|extends) )"
)
IN_CODE_AFTER = regex.compile(r"[_\d]|[(\[<](?![\w.+-]{1,64}@)|\.[a-z_]|::| ?=[^=]|['’]t\b")
NEXT_WORD = regex.compile(r"(?:['’]s?)? (\w+)")
ASKS = regex.compile(r" (?:I|you|s?he|it|we|they|the|this|that|\d|\p{Lu}\w+ [a-z][^.!\n]{0,80}\?)")
OPENS = regex.compile(r"(?<=(?:\n|[.!?'#] )\s{0,4})")  # a line or a sentence, but not the first
MONTHS = ("april", "may", "june", "august")
DATE = regex.compile(r"(?<=(?:\d|\b(?:of|in|since|until|by|last|next)) \w+)(?! \p{Lu})| \d")
NUMBERED = regex.compile(r" \d{1,2}\b(?![ .-]?\d)")  # as `Peg 2` or `Ruby 3`
HOME = regex.compile(r"(?:/home/|\bUsers[/\\]{1,2})([A-Za-z]{3,24})")
NOBODY = ("ubuntu", "admin", "username", "runner", "jovyan", "vagrant", "appuser", "myuser")


class Word(NamedTuple):
    start: int
    end: int
    said: str  # in lower case
    capitalised: bool
    found: bool  # by the model
    opinion: float  # the odds that our head gives it


def candidates(reading: Reading, lexicon: Lexicon) -> Iterator[Candidate]:
    for run in _runs(reading, lexicon):
        while (
            len(run) > 1
            and run[1].said in lexicon.first
            and lexicon.is_ordinary(run[0].said, reading.language)
        ):
            run = run[1:]  # such as `Yesterday Anna`
        if any(word.opinion >= LIKELY for word in run):
            run = [word for word in run if word.opinion >= 0.02 or lexicon.is_listed(word.said)]
        if not _is_term(reading.text, run, lexicon):
            yield Candidate([word[:2] for word in run], _points(reading, run, lexicon))
    yield from _in_identifiers(reading, lexicon)


def _in_identifiers(reading: Reading, lexicon: Lexicon) -> Iterator[Candidate]:
    for match in USER_NAME.finditer(reading.text):
        if match[1].lower() in lexicon.english_first and match[2].lower() in lexicon.english_last:
            yield Candidate([match.span(1), match.span(2)], ENOUGH - 1)
    for match in JOINED_NAME.finditer(reading.text):
        parts = (match[1].lower(), match[2].lower())
        plain = any(lexicon.is_everyday(part) or part in lexicon.technical for part in parts)
        if parts[0] in lexicon.english_first and not plain:
            yield Candidate([match.span(1), match.span(2)], ENOUGH)
    for match in HOME.finditer(reading.text):
        account = match[1].lower()
        if account not in NOBODY and (
            account in lexicon.english_first or not lexicon.is_token(account)
        ):
            yield Candidate([match.span(1)], ENOUGH)


def mentions(text: str, people: set[str], lexicon: Lexicon) -> Iterator[Span]:
    """Where words that were found to be names come again, but not as the verb in `will you`."""
    for word in WORD.finditer(text) if people else ():
        said = word[0].lower()
        if said in people and not (
            lexicon.is_everyday(said) and (word[0].islower() or ASKS.match(text, word.end()))
        ):
            yield Span(word.start(), word.end(), Kind.NAME)
        elif said not in people:
            yield from _joined_mentions(word, people, lexicon)


def _joined_mentions(word: regex.Match[str], people: set[str], lexicon: Lexicon) -> Iterator[Span]:
    """As in `jameswhitfield` and `WhitfieldCV`, but not the `Mark` of `MarkAsRead`."""
    said, (start, end) = word[0].lower(), word.span()
    for first in people:
        if said.startswith(first) and said[len(first) :] in people:
            yield Span(start, start + len(first), Kind.NAME)
            yield Span(start + len(first), end, Kind.NAME)
    for hump in HUMP.finditer(word.string, start, end):
        part = hump[0].lower()
        if part in people and len(part) > 3 and not lexicon.is_everyday(part):
            yield Span(hump.start(), hump.end(), Kind.NAME)


def _runs(reading: Reading, lexicon: Lexicon) -> Iterator[list[Word]]:
    """Words that may be in a name, with at most initials and particles between them."""
    text, run = reading.text, list[Word]()
    found = reading.odds_for(PERSON) >= LIKELY
    opinions = reading.odds_for(NAME)
    for match in WORD.finditer(text):
        start, end = match.span()
        capitalised = bool(CAPITALISED.fullmatch(match[0]))
        said = lexicon.as_listed(match[0].lower()) if capitalised else match[0].lower()
        opinion = float(opinions[start] + opinions[end - 1]) / 2
        is_found = bool(found[start] or found[end - 1]) or opinion >= LIKELY
        word = Word(start, end, said, capitalised, is_found, opinion)
        if run and not BETWEEN.fullmatch(text, run[-1].end, start):
            yield run
            run = []
        fits = _fits_capitalised if capitalised else _fits_in_one_case
        if (opinion >= SURE or fits(text, word, run, lexicon)) and not _is_something_else(
            text, word
        ):
            run.append(word)
    if run:
        yield run


def _fits_capitalised(text: str, word: Word, before: list[Word], lexicon: Lexicon) -> bool:
    if not (before or lexicon.is_listed(word.said)) and TO_SOMEONE.match(text, word.end):
        return bool(cues.points(text, word.start, word.end))
    if word.found or word.said in lexicon.english_first or not lexicon.is_everyday(word.said):
        return True
    return lexicon.is_listed(word.said) and bool(before or cues.SURE.match(text, word.start))


def _fits_in_one_case(text: str, word: Word, before: list[Word], lexicon: Lexicon) -> bool:
    """Typed all in small letters or all in capitals, a word needs more to speak for it."""
    said, proper = word.said, not lexicon.is_everyday(word.said)
    if before:
        surname = said in lexicon.last or not lexicon.is_token(said)
        return not before[-1].capitalised and (word.found or proper) and (surname or word.found)
    if not (proper or said in lexicon.english_first or (word.found and said in lexicon.first)):
        return False
    around = text[max(0, word.start - 30) : word.end + 30]
    like_the_rest = around.islower() or text[word.start].isupper()
    cued = cues.points(text, word.start, word.end)
    if said in lexicon.english_first:
        if proper and said not in words("short_names.txt"):
            return True
        return word.found + like_the_rest + cued >= 2
    return cued >= ENOUGH or (word.found and bool(cued or like_the_rest))


def _is_something_else(text: str, word: Word) -> bool:
    """A title, a verb, a month or a part of code."""
    said = word.said
    if said in PARTICLES:
        return not (word.capitalised and word.found)
    if not 2 <= len(said) <= 24 or said in NEVER or said.endswith(RUSSIAN_REQUESTS):
        return True
    if said in ("will", "may") and ASKS.match(text, word.end):
        return True
    if said in MONTHS and DATE.match(text, word.end):
        return True
    if word.opinion >= SURE and len(said) > 2 and not text.startswith("(", word.end):
        return False
    if CAMEL_CASE.match(text, word.start) or IN_CODE_AFTER.match(text, word.end):
        return True
    return bool(IN_CODE_BEFORE.match(text, word.start)) and not cues.SURE.match(text, word.start)


def _points(reading: Reading, run: list[Word], lexicon: Lexicon) -> int:
    start, end = run[0].start, run[-1].end
    cued = cues.points(reading.text, start, end)
    points = model_points(reading, start, end) + cued + _list_points(reading.text, run, lexicon)
    points += opinion_points(reading, [word[:2] for word in run])
    if not cued:
        points -= _doubts(reading, run, lexicon)
    if points >= ENOUGH - 1 and cued < ENOUGH:  # only then is a dictionary worth loading
        points -= 2 * all(lexicon.is_ordinary(word.said, reading.language) for word in run)
    return points


def _list_points(text: str, run: list[Word], lexicon: Lexicon) -> int:
    """For words that are listed as names, or too rare to be anything else."""
    first, last, points = run[0], run[-1], 0
    proper = not lexicon.is_everyday(first.said)
    rare = [not lexicon.is_token(word.said.title()) for word in run]
    if first.said in lexicon.english_first:
        points = 1 + bool(first.capitalised and (proper or MID_SENTENCE.match(text, first.start)))
    elif proper and lexicon.is_listed(first.said):
        points = 1 + (first.capitalised and rare[0])
    if len(run) > 1:
        points += last.said in lexicon.last or not lexicon.is_token(last.said)
        points += first.capitalised and all(rare)
    return points


def _doubts(reading: Reading, run: list[Word], lexicon: Lexicon) -> int:
    """Points off for standing in code, for starting a sentence, and for plain words."""
    first, doubts = run[0], 0
    proper = first.capitalised and not lexicon.is_everyday(first.said)
    if not (first.said in lexicon.first and (proper or (first.capitalised and len(run) > 1))):
        doubts += (3 - proper) * reading.is_in_code(first.start, run[-1].end)
        doubts += len(run) == 1 and not first.found and bool(OPENS.match(reading.text, first.start))
    if not any(word.said in lexicon.english_first for word in run):
        doubts += all(lexicon.is_everyday(word.said) for word in run)
    return doubts


def _is_term(text: str, run: list[Word], lexicon: Lexicon) -> bool:
    """A tool such as Jenkins, or a term such as Floyd's algorithm."""
    first, last = run[0], run[-1]
    if cues.SURE.match(text, first.start):
        return False
    technical = [w.said in lexicon.technical or w.said in lexicon.technical_nouns for w in run]
    if len(run) == 1 and NUMBERED.match(text, last.end) and not first.found:
        return True
    if first.said in lexicon.english_first:
        return all(technical) and not cues.WEAK.match(text, first.start)
    following = NEXT_WORD.match(text, last.end)
    if any(technical) or (following and following[1].lower() in lexicon.technical_nouns):
        return True
    return len(run) == 2 and text[first.end] == "-" and not first.found  # Kaplan-Meier
