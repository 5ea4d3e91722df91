"""Word lists: people's names from Faker's locales, English, and names that are technical terms."""

from collections.abc import Container
from functools import cache
from importlib import import_module
from pathlib import Path

from spellchecker import SpellChecker

ENGLISH = ("en_US", "en_GB")
LOCALES = (
    *ENGLISH, "en_IE", "en_IN", "en_NZ", "es_ES", "es_MX", "pt_BR", "fr_FR", "de_DE", "it_IT",
    "nl_NL", "sv_SE", "pl_PL", "tr_TR", "cs_CZ", "ru_RU",
)  # fmt: skip


@cache
def names(attribute: str, locales: tuple[str, ...] = LOCALES) -> frozenset[str]:
    """One of Faker's lists, such as `last_names`, as single words in lower case."""
    providers = [import_module(f"faker.providers.person.{each}").Provider for each in locales]
    listed = (name for provider in providers for name in getattr(provider, attribute, ()))
    return frozenset(name.lower() for name in listed if name.isalpha() and len(name) > 2)


@cache
def words(filename: str) -> frozenset[str]:
    lines = (Path(__file__).parent / filename).read_text("utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


class Lexicon:
    """All in lower case. `common` holds the ten thousand or so words of everyday English."""

    def __init__(self, common: Container[str]) -> None:
        self.common = common
        self.english = SpellChecker().word_frequency.dictionary
        self.first = self._listed("first_names")
        self.names = self.first | self._listed("last_names")
        self.technical = words("technical_names.txt")
        self.technical_nouns = words("technical_nouns.txt")

    def is_strange(self, word: str) -> bool:
        return word not in self.english and word not in self.common

    def may_be_name(self, word: str) -> bool:
        return word in self.names or word not in self.common

    def _listed(self, attribute: str) -> frozenset[str]:
        """Without English words that are names only elsewhere, such as Ask."""
        rare = {name for name in names(attribute) if name not in self.common}
        return names(attribute, ENGLISH) | rare
