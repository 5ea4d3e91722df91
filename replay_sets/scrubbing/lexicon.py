"""What is known of a word: from Faker's names, from dictionaries, and from the model's tokens."""

import pkgutil
from collections.abc import Container, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path

import faker.providers.person
from spellchecker import SpellChecker

from replay_sets.scrubbing.locales import Language, script_of

LOCALES = tuple(each.name for each in pkgutil.iter_modules(faker.providers.person.__path__))
FIRST_NAMES = ("first_names", "first_names_female", "first_names_male")
LAST_NAMES = ("last_names", "last_names_female", "last_names_male")
CASE_ENDINGS = ("а", "я", "у", "ю", "е", "и", "ы", "ом", "ем", "ой", "ей", "ым")
RARE = 1_000_000  # the rank of what is no token


@cache
def names(attributes: tuple[str, ...], locales: tuple[str, ...] = LOCALES) -> frozenset[str]:
    """Some of Faker's lists, such as `last_names`, in lower case."""
    providers = [import_module(f"faker.providers.person.{each}").Provider for each in locales]
    lists = (getattr(provider, each, ()) for provider in providers for each in attributes)
    listed = set().union(*(each for each in lists if not isinstance(each, property)))
    return frozenset(map(str.lower, listed))


@cache
def words(filename: str) -> frozenset[str]:
    lines = (Path(__file__).parent / filename).read_text("utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


@cache
def _dictionary(language: str) -> Container[str]:
    known = language in SpellChecker.languages()
    return SpellChecker(language).word_frequency.dictionary if known else ()


class Lexicon:
    """Words are in lower case. The more often a token is written, the lower is its rank."""

    def __init__(self, ranks: Mapping[bytes, int]) -> None:
        self.ranks = ranks
        self.first, self.last = names(FIRST_NAMES), names(LAST_NAMES)
        self.english_first = names(FIRST_NAMES, ("en_US", "en_GB")) | words("short_names.txt")
        self.english_last = names(LAST_NAMES, ("en_US", "en_GB"))
        chinese = import_module("faker.providers.person.zh_CN").Provider.last_names
        self.chinese_last = names(LAST_NAMES, ("zh_CN", "zh_TW"))
        self.commonest_chinese = set(list(chinese)[:60])  # of the surnames
        countries = import_module("faker.providers.address.en").Provider.countries
        places = {country.lower() for country in countries} - self.english_first
        self.technical = words("technical_names.txt") | places
        self.technical_nouns = words("technical_nouns.txt")

    def as_listed(self, word: str) -> str:
        """A Russian or Ukrainian name without its case ending. Any other word as it is."""
        if word.isascii() or self.is_listed(word) or script_of(word) != "Cyrillic":
            return word
        stems = (word[:-cut] for cut in (1, 2) if len(word) - cut > 2)
        forms = (stem + ending for stem in stems for ending in ("", "а", "я", "й"))
        return next(filter(self.is_listed, forms), word) if word.endswith(CASE_ENDINGS) else word

    def is_listed(self, word: str) -> bool:
        return word in self.first or word in self.last

    def is_ordinary(self, word: str, language: Language) -> bool:
        """Whether it is in the language's dictionary, and on no list of names."""
        if self.is_listed(word) and not self._is_a_name_only_elsewhere(word, language):
            return False
        code = {"Cyrillic": "ru", "Arabic": "ar"}.get(script_of(word)) or language.code
        return word in _dictionary(code)

    def _is_a_name_only_elsewhere(self, word: str, language: Language) -> bool:
        english = word in self.english_first or word in self.english_last
        return word.isascii() and self.is_everyday(word) and not english and language.code == "en"

    def is_token(self, word: str) -> bool:
        """Whether it is common enough to be one token, as few whole names are."""
        return word.encode() in self.ranks or f" {word}".encode() in self.ranks

    def is_everyday(self, word: str) -> bool:
        """Whether it is a common word of some language, mostly written without a capital."""
        lower, capital = (self.ranks.get(f" {w}".encode(), RARE) for w in (word, word.title()))
        return lower < capital
