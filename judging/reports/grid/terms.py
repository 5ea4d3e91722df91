"""What a search asks for, and the keys under which an index finds it.

A key is a word. In scripts that put no spaces between words, it is two neighbouring characters.
Two short words in a row are a key too: nearly every text has "the" and "of", and few have "the of".

Every word of a search must match, from its start. A quoted phrase, or a word of one or two
letters, must match whole.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import regex

UNSPACED = r"[[\p{L}\p{M}]&&[\p{Han}\p{Hira}\p{Kana}\p{Thai}\p{Laoo}\p{Khmr}\p{Mymr}ー]]"
SPACED = rf"[\p{{L}}\p{{N}}\p{{M}}--{UNSPACED}]"
RUN = regex.compile(rf"({SPACED}+)|({UNSPACED}+)", regex.V1)
TERM = regex.compile(r'["“„]([^"“”]*)["“”]|(\S+)')
SHORTEST_START = (
    3  # a shorter word is matched whole, since nearly every text has one that begins so
)
LONGEST_KEY = 40
SHORT_START = regex.compile(rf"{SPACED}{{1,4}}(?!{SPACED})", regex.V1)
SHORT_END = regex.compile(rf"(?<!{SPACED}){SPACED}{{1,4}}", regex.V1 | regex.REVERSE)


@dataclass(frozen=True)
class Term:
    """It matches from the start of a word, in any case."""

    text: str
    quoted: bool = False
    """If so, it must also end where a word does."""

    def is_in(self, folded: str) -> bool:
        return self._first_part in folded and bool(self._folded_pattern.search(folded))

    @cached_property
    def pattern(self) -> str:
        start = f"(?<!{SPACED})" if regex.match(SPACED, self.text, regex.V1) else ""
        is_whole = self._runs and self._runs[-1][1] and not self._is_open(self._runs[-1])
        end = f"(?!{SPACED})" if is_whole and self._runs[-1].end() == len(self.text) else ""
        return start + r"\s+".join(map(regex.escape, self.text.split())) + end

    @property
    def keys(self) -> list[tuple[str, bool]]:
        """Those of any text that has the term, each with whether it is only the start of a key."""
        found = []
        for run in self._runs:
            if run[1]:
                found.append((run[1][:LONGEST_KEY], self._is_open(run)))
            else:
                found += [(key, len(key) == 1) for key in _in_twos(run[2])[:-1] or [run[2]]]
        return found + [(key, False) for key in sorted(_short_neighbours(self.text.split()))]

    @property
    def is_one_key(self) -> bool:
        """If so, a text that has the key has the term."""
        return [key for key, _ in self.keys] == [self.text] and len(self.text) < LONGEST_KEY

    def _is_open(self, run: regex.Match[str]) -> bool:
        return not self.quoted and run.end() == len(self.text) and len(run[0]) >= SHORTEST_START

    @cached_property
    def _runs(self) -> list[regex.Match[str]]:
        return list(RUN.finditer(self.text))

    @cached_property
    def _first_part(self) -> str:
        return self.text.split()[0]

    @cached_property
    def _folded_pattern(self) -> regex.Pattern[str]:
        return regex.compile(self.pattern, regex.V1)


def terms_of(search: str) -> list[Term]:
    found = (
        Term(" ".join((phrase or word).split()), quoted=not word)
        for phrase, word in TERM.findall(search.casefold())
    )
    return list(dict.fromkeys(term for term in found if term.text))


def keys_of(folded: str) -> set[str]:
    chunks = folded.split()
    keys = _short_neighbours(chunks)
    for chunk in set(chunks):
        if chunk.isascii() and chunk.isalnum():  # most are, and this is much quicker
            keys.add(chunk[:LONGEST_KEY])
            continue
        for word, unspaced in RUN.findall(chunk):
            keys.update([word[:LONGEST_KEY]] if word else _in_twos(unspaced))
    return keys


def _short_neighbours(chunks: list[str]) -> set[str]:
    """From a text split at spaces. A key begins with "_", so that no word's start finds it."""
    return {
        f"_{last}_{first}"
        for (_, last), (first, _) in pairwise(map(_short_ends, chunks))
        if last and first
    }


@lru_cache(maxsize=20_000)
def _short_ends(chunk: str) -> tuple[str, str]:
    """The word that it begins with and the one that it ends with, each if it is short."""
    first, last = SHORT_START.match(chunk), SHORT_END.match(chunk)
    return first[0] if first else "", last[0] if last else ""


def _in_twos(run: str) -> list[str]:
    """The last character stands alone, so that each character starts a key."""
    return [run[place : place + 2] for place in range(len(run))]
