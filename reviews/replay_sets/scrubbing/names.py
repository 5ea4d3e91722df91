"""Finding people's names.

The model reads only passages that hold a word which could be a name. Cues such as "my name
is" add to what it finds, and rules take back code and technical terms.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from reviews.replay_sets.scrubbing import lexicon
from reviews.replay_sets.scrubbing.network import MOST_WORDS, Network

TOKEN = re.compile(r"\w+(?:(?<=\b[OD])['’]\w+)?|[^\w\s]")
PASSAGE = re.compile(r"[^\n]+")
LATIN = re.compile(r"(?:[OD]['’])?[A-Za-zÀ-ɏḀ-ỿ]{2,24}")
CAPITALISED = re.compile(r"(?:Ma?c|De|Di|La|Le|[OD]['’])?[^\W\d_a-z][^\W\d_A-Z]+")
IN_CODE_BEFORE = re.compile(r"(?:\w[.]|::|->|[$\\/]|</?|\b(?:class|import|new|def|extends) )\Z")
IN_CODE_AFTER = re.compile(r"[(\[<](?![\w.+-]{1,64}@)|\.[a-z_]|::| ?=[^=]")

TITLES = "mr|mrs|ms|miss|mx|dr|prof|professor|herr|frau|mme|madame|monsieur|señora?|sra?|sir"
SURE_CUE = re.compile(
    rf"(?i)(?:\b(?:{TITLES})\.?|\bmy (?:full |first |last )?name(?: is|['’]s):?"
    r"|\bje m['’]appelle|\bme llamo|\bmein name ist|\bich heiße|\bmeu nome é|\bmi chiamo"
    r"|\b(?:first|last|full|given|family|sur|customer|patient|client|employee|contact|holder)"
    r"""[ _]?name["']? ?[:=]) ?["']?\Z"""
)
WEAK_CUE = re.compile(
    r"(?i)(?:\b(?:hi|hello|hey|dear|thanks|regards|sincerely|cheers|best|i['’]?m|i am|this is"
    r"|named|called|signed|cc|attn|ask|tell|email|wife|husband|son|daughter|colleague|manager"
    r"|boss|friend|customer|patient|client)[,:]?"
    r"""|\b(?:name|author|from|to|owner|assignee|recipient|sender|user)["']? ?[:=])\s{0,3}["']?\Z"""
)
PARTICLES = frozenset(
    {"van", "von", "der", "den", "de", "la", "del", "da", "di", "bin", "al", "el"}
)
NEVER = frozenset(TITLES.split("|")) | {"dear", "hi", "hello", "hey", "the", "and", "thanks", "im"}
FAINT = 0.02
CACHED_PASSAGES = 50_000


class Word(NamedTuple):
    start: int
    end: int
    odds: float


class Names:
    def __init__(self) -> None:
        self.network = Network()
        self.first = self._listed("first_names")
        self.known = self.first | self._listed("last_names")
        self.technical = lexicon.words("technical_names.txt")
        self.nouns = lexicon.words("technical_nouns.txt")
        self.odds: dict[tuple[str, ...], list[float]] = {}

    def is_common(self, word: str) -> bool:
        """Whether it is everyday English: the model has a token for it in lower case."""
        return word.lower() in self.network.vocabulary

    def _listed(self, attribute: str) -> frozenset[str]:
        """Without English words that are names only elsewhere, such as Ask."""
        rare = {name for name in lexicon.names(attribute) if not self.is_common(name)}
        return lexicon.names(attribute, ("en_US", "en_GB")) | rare

    def find(self, texts: list[str]) -> list[list[tuple[int, int]]]:
        """For each text, where each word of a name starts and ends."""
        passages = [list(self._passages(text)) for text in texts]
        if len(self.odds) > CACHED_PASSAGES:
            self.odds.clear()
        unread = list({shown for each in passages for shown, _ in each} - self.odds.keys())
        unread.sort()  # so that batches, and with them the rounding, are the same each time
        self.odds |= zip(unread, self.network.person_odds(unread), strict=True)
        found = []
        for text, each in zip(texts, passages, strict=True):
            odds: dict[tuple[int, int], float] = {}
            for shown, places in each:
                for index, place in places.items():
                    odds[place] = max(odds.get(place, 0), self.odds[shown][index])
            runs = _runs(text, [Word(*place, odds[place]) for place in sorted(odds)])
            found.append([word[:2] for run in runs for word in self._name_in(text, run)])
        return found

    def _passages(self, text: str) -> Iterator[tuple[tuple[str, ...], dict[int, tuple[int, int]]]]:
        """What the model is shown, and the places of those of its words that may be names."""
        for line in PASSAGE.finditer(text):
            tokens = list(TOKEN.finditer(text, *line.span()))
            shown, possible, likely = [token[0] for token in tokens], set(), []
            for index, token in enumerate(tokens):
                follows = index - 1 in likely[-1:] and not tokens[index - 1][0].istitle()
                if self._may_be_name(token, follows_name=follows):
                    possible.add(index)
                    shown[index] = token[0] if CAPITALISED.fullmatch(token[0]) else token[0].title()
                    if self._is_worth_reading(token):
                        likely.append(index)
            for start, end in _windows(likely, len(tokens)):
                places = {i - start: tokens[i].span() for i in range(start, end) if i in possible}
                yield tuple(shown[start:end]), places

    def _may_be_name(self, token: re.Match[str], *, follows_name: bool) -> bool:
        word, text = token[0], token.string
        if not LATIN.fullmatch(word) or (lower := word.lower()) in NEVER:
            return False
        if not CAPITALISED.fullmatch(word):
            # Typed all in one case, a word needs more than its look.
            if not (word.islower() or word.isupper()):
                return False
            if self.is_common(word):
                if not (lower in self.known and _cued(SURE_CUE, text, token.start())):
                    return follows_name and lower in self.known and len(word) > 4
            elif not (lower in self.first or follows_name or _cued(SURE_CUE, text, token.start())):
                return False
        home = text.endswith(("/home/", "Users/", "Users\\"), 0, token.start())
        in_code = IN_CODE_AFTER.match(text, token.end()) or (
            _cued(IN_CODE_BEFORE, text, token.start()) and not _cued(SURE_CUE, text, token.start())
        )
        return home or not in_code

    def _is_worth_reading(self, token: re.Match[str]) -> bool:
        word = token[0].lower()
        rare = word in self.known or not self.is_common(word)
        return rare or _cued(SURE_CUE, token.string, token.start())

    def _name_in(self, text: str, run: list[Word]) -> list[Word]:
        """The words of a run of capitalised ones that are a person's name."""
        said = {word: text[word.start : word.end].lower() for word in run}
        rare = {word for word in run if not self.is_common(said[word])}
        fitting = [word for word in run if word in rare or said[word] in self.known]
        if _cued(SURE_CUE, text, run[0].start):
            return [word for word in run[:4] if word in fitting or word.odds > 0.5]
        name = [word for word in fitting if word.odds > 0.5]
        name += [word for word in run if name and word > name[0] and word.odds > 0.9]
        if not name and fitting and said[fitting[0]] in self.first:
            cued = _cued(WEAK_CUE, text, fitting[0].start)
            paired = len(fitting) > 1 and said[fitting[1]] in self.known
            if (cued and paired) or ((cued or paired) and fitting[0] in rare):
                name = fitting[:1]
        if not name:
            name = self._strange_pair(run, said)
        if not name:
            return []
        # The model often marks only one word of a name that it has never seen.
        name = [word for word in run if word in name or (word in fitting and word > name[0])]
        return [] if self._is_term(text, name, [said[word] for word in name]) else name

    def _strange_pair(self, run: list[Word], said: dict[Word, str]) -> list[Word]:
        """Two words that no list knows: a name, unless the model rules that out."""
        for pair in pairwise(run):
            strange = not any(self.is_common(said[w]) or said[w] in self.technical for w in pair)
            if strange and max(word.odds for word in pair) > FAINT:
                return list(pair)
        return []

    def _is_term(self, text: str, name: list[Word], said: list[str]) -> bool:
        full_name = len(name) > 1 and said[0] in self.first and text[name[0].end] == " "
        if full_name:
            return all(word in self.technical or word in self.nouns for word in said)
        if any(word in self.technical for word in said):
            greeted = said[0] in self.first and _cued(WEAK_CUE, text, name[0].start)
            return not greeted
        following = re.match(r"(?:['’]s?)? (\w+)", text[name[-1].end : name[-1].end + 24])
        if said[0] in self.first and len(name) == 1:
            return False
        if said[-1] in self.nouns or (following and following[1].lower() in self.nouns):
            return True
        return len(name) == 1 and said[0] not in self.known and self._is_weak(text, name[0])

    def _is_weak(self, text: str, word: Word) -> bool:
        """A lone word that no list knows needs a sure model, or a cue."""
        said = text[word.start : word.end]
        following = re.match(r" ([a-zà-ÿ]+)", text[word.end : word.end + 24])
        english = not following or self.is_common(following[1])
        sure = word.odds > 0.9 and len(said) > 2 and said[0].isupper() and english
        return not (sure or _cued(WEAK_CUE, text, word.start))


def _cued(cue: re.Pattern[str], text: str, start: int) -> bool:
    return bool(cue.search(text, max(0, start - 24), start))


def _windows(likely: list[int], length: int) -> Iterator[tuple[int, int]]:
    """Stretches of a line that show each of these words with some words on either side."""
    margin, start, end = 10, 0, 0
    for index in likely:
        reach = min(index + margin, length)
        if end and (index - margin > end or reach - start > MOST_WORDS):
            yield start, end
            end = 0
        start, end = start if end else max(0, index - margin), reach
    if end:
        yield start, end


def _runs(text: str, words: list[Word]) -> Iterator[list[Word]]:
    """Words that stand together, with at most an initial or a particle between them."""
    run: list[Word] = []
    for word in words:
        gap = text[run[-1].end : word.start] if run else " "
        between = gap.replace("-", " ").split() if len(gap) < 12 and "\n" not in gap else ["far"]
        if not all(each in PARTICLES or re.fullmatch(r"[A-Z]\.?", each) for each in between):
            yield run
            run = []
        run.append(word)
    if run:
        yield run
