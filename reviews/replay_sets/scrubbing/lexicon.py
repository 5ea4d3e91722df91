"""Word lists: people's names from Faker's locales, and names that are technical terms."""

from functools import cache
from importlib import import_module
from pathlib import Path

LOCALES = (
    "en_US", "en_GB", "en_IE", "en_IN", "en_NZ", "es_ES", "es_MX", "pt_BR", "fr_FR", "de_DE",
    "it_IT", "nl_NL", "sv_SE", "pl_PL", "tr_TR",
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
