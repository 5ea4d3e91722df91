"""Finding people's names.

The model reads only passages that hold a word which could be a name. Cues such as "my name
is" add to what it finds, and rules take back code and technical terms. It knows English, and
takes any foreign word for a name, so in other languages a name must also look like one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from replay_sets.scrubbing.lexicon import Lexicon
from replay_sets.scrubbing.network import MOST_WORDS, Network

TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+(?:(?<=\b[OD])['’]\w+)?|[^\w\s]")
LINE = re.compile(r"[^\n]+")
LETTERS = re.compile(r"(?:[OD]['’])?[A-Za-zÀ-ɏḀ-ỿА-яЁё]{2,24}")
PREFIX = re.compile(r"^(?:Ma?c|De|Di|La|Le|[OD]['’])(?=[A-Z])")
PROSE_WORD = re.compile(r"(?<!\S)[^\W\d_A-Z]{3,}(?=[\s,.?!]|$)")
IN_CODE_BEFORE = re.compile(r"(?:\w[.]|::|->|[$\\/]|</?|\b(?:class|import|new|def|extends) )\Z")
IN_CODE_AFTER = re.compile(r"[(\[<](?![\w.+-]{1,64}@)|\.[a-z_]|::| ?=[^=]")
SENTENCE_START = re.compile(r"(?:^|[\n.!?]|^\W+)\s*\Z")
ACTS = re.compile(r"['’]s\b|, you| (?:[a-z]+(?:ed|s)|had|from|said|told|wrote|sent|and|will|can)\b")
HOME = re.compile(r"(?:/home/|\bUsers[/\\]{1,2})([A-Za-z]{3,24})")

TITLES = "mr|mrs|ms|miss|mx|dr|prof|professor|herr|frau|mme|madame|monsieur|señor|señora|sra|sir"
SURE_CUE = re.compile(
    rf"(?i)(?:\b(?:{TITLES})\.?|\bmy (?:full |first |last )?name(?: is|['’]s):?|\bменя зовут"
    r"|\bje m['’]appelle|\bme llamo|\bmein name ist|\bich heiße|\bmeu nome é|\bmi chiamo"
    r"|\b(?:first|last|full|given|family|sur|customer|patient|client|employee|contact|holder)"
    r"""[ _]?name["']? ?[:=]) ?["']?\Z"""
)
WEAK_CUE = re.compile(
    r"(?i)(?:\b(?:hi|hello|hey|dear|thanks|regards|sincerely|cheers|best|i['’]?m|i am|this is"
    r"|named|called|signed|cc|attn|ask|tell|email|wife|husband|son|daughter|colleague|manager"
    r"|boss|friend|customer|patient|client)[,:]?|(?<!\w)@|todo\("
    r"""|\b(?:name|author|from|to|owner|assignee|recipient|sender|user)["']? ?[:=])\s{0,3}["']?\Z"""
)
BETWEEN = re.compile(r"[ –-](?:(?:van|von|de[nrl]?|la|d[ai]|bin|[ae]l|[A-Z]\.?)[ -]){0,2}")
NEVER = {*TITLES.split("|"), "dear", "hi", "hello", "hey", "the", "and", "thanks", "im", "elif"}
NOBODY = ("ubuntu", "admin", "username", "runner", "jovyan", "vagrant", "appuser", "myuser")

SURE, LIKELY, FAINT = 0.9, 0.5, 0.02
CACHED_PASSAGES = 50_000

Passage = tuple[str, ...]


@dataclass(eq=False)
class Word:
    """One that may be in a name, and the model's odds that it is."""

    text: str  # all of it, which this word is in
    start: int
    end: int
    said: str  # in lower case
    foreign: bool
    odds: float = 0

    def after(self, cue: re.Pattern[str]) -> bool:
        return bool(cue.search(self.text, max(0, self.start - 24), self.start))

    @property
    def capitalised(self) -> bool:
        return PREFIX.sub("", self.text[self.start : self.end]).istitle()


class Names:
    def __init__(self) -> None:
        self.network = Network()
        self.lexicon = Lexicon(common=self.network.vocabulary)
        self.odds: dict[Passage, list[float]] = {}

    def find(self, texts: list[str]) -> list[list[tuple[int, int]]]:
        """For each text, where each word of a name starts and ends."""
        passages = [list(self._passages(text)) for text in texts]
        if len(self.odds) > CACHED_PASSAGES:
            self.odds.clear()
        # Sorted, so that batches, and with them the rounding, are the same each time.
        unread = sorted({shown for each in passages for shown, _ in each} - self.odds.keys())
        self.odds |= zip(unread, self.network.person_odds(unread), strict=True)
        found = []
        for text, each in zip(texts, passages, strict=True):
            words = {}
            for shown, candidates in each:
                for index, word in candidates.items():
                    word.odds = max(word.odds, self.odds[shown][index])
                    words[word.start] = word
            runs = _runs([words[start] for start in sorted(words)])
            named = [(word.start, word.end) for run in runs for word in self._name_in(run)]
            found.append(named + list(self._account_names(text)))
        return found

    def _account_names(self, text: str) -> Iterator[tuple[int, int]]:
        for match in HOME.finditer(text):
            if match[1].lower() not in NOBODY and self.lexicon.may_be_name(match[1].lower()):
                yield match.span(1)

    def _passages(self, text: str) -> Iterator[tuple[Passage, dict[int, Word]]]:
        """What the model is shown, and which of its words may be names."""
        mostly_foreign = self._is_foreign(text[:5000], otherwise=False)
        for line in LINE.finditer(text):
            foreign = self._is_foreign(line[0], otherwise=mostly_foreign)
            tokens = list(TOKEN.finditer(text, *line.span()))
            shown, words, worth_reading = [token[0] for token in tokens], dict[int, Word](), []
            for index, token in enumerate(tokens):
                if not LETTERS.fullmatch(token[0]):
                    continue
                word = Word(text, *token.span(), token[0].lower(), foreign)
                if self._is_candidate(word, words.get(index - 1)):
                    words[index] = word
                    shown[index] = token[0] if word.capitalised else token[0].title()
                    if self.lexicon.may_be_name(word.said) or word.after(SURE_CUE):
                        worth_reading.append(index)
            for start, end in _windows(worth_reading, len(tokens)):
                inside = {i - start: words[i] for i in range(start, end) if i in words}
                yield tuple(shown[start:end]), inside

    def _is_foreign(self, text: str, *, otherwise: bool) -> bool:
        words = PROSE_WORD.findall(text)
        if len(words) < 3:
            return otherwise
        return sum(word in self.lexicon.common for word in words) < len(words) / 2

    def _is_candidate(self, word: Word, before: Word | None) -> bool:
        if word.said in NEVER or not (word.capitalised or self._passes_uncased(word, before)):
            return False
        if IN_CODE_AFTER.match(word.text, word.end):
            return False
        return not word.after(IN_CODE_BEFORE) or word.after(SURE_CUE)

    def _passes_uncased(self, word: Word, before: Word | None) -> bool:
        """Typed all in one case, a word needs a list or a cue to speak for it."""
        typed, lexicon = word.text[word.start : word.end], self.lexicon
        if word.foreign or not (typed.islower() or typed.isupper()):
            return False
        if word.said in lexicon.first and word.said not in lexicon.common:
            return True
        if not lexicon.may_be_name(word.said):
            return False
        if typed.isupper() and len(typed) > 4 and word.text.startswith(" ", word.end):
            return True
        if before and not before.capitalised and len(typed) > 2:
            return before.said in lexicon.first or before.after(SURE_CUE)
        return word.after(SURE_CUE)

    def _name_in(self, run: list[Word]) -> list[Word]:
        """The words of a run that are a person's name."""
        fitting = [word for word in run if self.lexicon.may_be_name(word.said)]
        if run[0].after(SURE_CUE):
            return [word for word in run[:4] if word in fitting or word.odds > LIKELY]
        first = self._foreign_start(run) if run[0].foreign else self._start(fitting)
        if not first:
            return []
        # The model often marks only one word of a name that it has never seen.
        name = [word for word in run[run.index(first) :] if word in fitting or word.odds > SURE]
        return [] if self._is_term(name) else name

    def _start(self, fitting: list[Word]) -> Word | None:
        lexicon = self.lexicon
        for word, following in pairwise([*fitting, None]):
            assert word
            listed = word.said in lexicon.first
            leads = following and following.odds > LIKELY and (listed or word.odds > FAINT)
            if word.odds > LIKELY or leads:
                return word
            cued, paired = word.after(WEAK_CUE), bool(following and following.said in lexicon.names)
            if listed and (cued + paired + (word.said not in lexicon.common)) >= 2:
                return word
            strange = following and all(lexicon.is_strange(w.said) for w in (word, following))
            if following and strange and max(word.odds, following.odds) > FAINT:
                return word
        return None

    def _foreign_start(self, run: list[Word]) -> Word | None:
        for word, following in pairwise([*run, None]):
            assert word
            opens = word.after(SENTENCE_START)
            if word.said in self.lexicon.first and (
                following or (word.odds > LIKELY and not opens)
            ):
                return word
            if following and not opens and min(word.odds, following.odds) > SURE:
                return word
        return None

    def _is_term(self, name: list[Word]) -> bool:
        lexicon, first, last = self.lexicon, name[0], name[-1]
        technical = [w.said in lexicon.technical or w.said in lexicon.technical_nouns for w in name]
        if first.said in lexicon.first:
            return all(technical) and not first.after(WEAK_CUE)
        if first.after(WEAK_CUE) and not technical[0]:
            return False
        following = re.match(r"(?:['’]s?)? (\w+)", last.text[last.end : last.end + 24])
        if any(technical) or (following and following[1].lower() in lexicon.technical_nouns):
            return True
        if len(name) == 2 and first.text[first.end] in "-–":  # Kaplan-Meier
            return True
        return len(name) == 1 and first.said not in lexicon.names and not _is_surely_someone(first)


def _is_surely_someone(word: Word) -> bool:
    """For a lone word that no list knows, and that may be a misspelling."""
    placed = not word.after(SENTENCE_START) or ACTS.match(word.text, word.end)
    return word.odds > SURE and word.capitalised and len(word.said) > 2 and bool(placed)


def _windows(indexes: list[int], length: int) -> Iterator[tuple[int, int]]:
    """Stretches of a line that show each of these words with some words on either side."""
    margin, start, end = 10, 0, 0
    for index in indexes:
        reach = min(index + margin, length)
        if end and (index - margin > end or reach - start > MOST_WORDS):
            yield start, end
            end = 0
        start, end = start if end else max(0, index - margin), reach
    if end:
        yield start, end


def _runs(words: list[Word]) -> Iterator[list[Word]]:
    """Words that stand together, with at most initials and particles between them."""
    run: list[Word] = []
    for word in words:
        if run and (len(run) == 8 or not BETWEEN.fullmatch(word.text, run[-1].end, word.start)):
            yield run
            run = []
        run.append(word)
    if run:
        yield run
