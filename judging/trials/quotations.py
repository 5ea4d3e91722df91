"""Keeping what a writer quotes from prompts, answers and notes out of its instructions.

Adopted instructions are kept for good and sent with every pair, where no purge could follow them.
"""

import re
from collections.abc import Iterable

from spellchecker import SpellChecker

# A quotation has so many words in a row. A note's are often good advice in stock phrases.
RUN_IN_A_TEXT, RUN_IN_A_REMARK = 5, 8
# A Chinese or Japanese character counts as a word.
WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
INSIDE_A_SENTENCE = re.compile(r"(?<=[\w,;]) +[(\"“'‘]?(\w+)")
ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]{1,64}|(?<=://)[\w.-]{1,64}")
FORMATS = "api css csv html json latex sql url urls xml yaml"  # which no dictionary has
SENTENCE = re.compile(r"[^\n]*?(?:(?<!\d)[.!?][\"”')]* +|(?<=\d\d)\. +|[。！？]|\n|$)")


def without_quotations(
    written: str, texts: Iterable[str], remarks: Iterable[str], known: str
) -> tuple[str, int]:
    """Without the sentences that quote, and how many those are. Nothing in `known` is a quotation.

    A sentence quotes if it shares a run of words with the material, or a number, an address, a name
    or a word that no dictionary has.
    """
    material = {RUN_IN_A_TEXT: "\n".join(texts), RUN_IN_A_REMARK: "\n".join(remarks)}
    runs = {n: _runs(text, n) - _runs(known, n) for n, text in material.items()}
    shown = "\n".join(material.values())
    telling = _telling_words(written, shown, known)
    addresses = set(ADDRESS.findall(shown.lower())) - set(ADDRESS.findall(known.lower()))

    def quotes(sentence: str) -> bool:
        return bool(
            telling.intersection(_words(sentence))
            or addresses.intersection(ADDRESS.findall(sentence.lower()))
            or any(its & _runs(sentence, n) for n, its in runs.items())
        )

    sentences = SENTENCE.findall(written)
    kept = ["\n" * each.endswith("\n") if quotes(each) else each for each in sentences]
    return "".join(kept).strip(), sum(map(quotes, sentences))


def _telling_words(written: str, shown: str, known: str) -> set[str]:
    from replay_sets.scrubbing import lexicon  # slow to import, and only a worker needs it

    shared = set(_words(written)) & set(_words(shown))
    shared -= {*_words(f"{known} {FORMATS}"), *lexicon.words("technical_names.txt")}
    both = f"{written}\n{shown}"
    capitalised = {word.lower() for word in INSIDE_A_SENTENCE.findall(both) if word[0].isupper()}
    names = capitalised - set(WORD.findall(both))
    english, its_words = SpellChecker("en"), set(_words(written))
    is_english = len(english.known(its_words)) > len(its_words) / 2
    return {
        word
        for word in shared
        if len(word) > 2
        and (word in names or not word.isalpha() or (is_english and word not in english))
    }


def _words(text: str) -> list[str]:
    return WORD.findall(text.lower())


def _runs(text: str, length: int) -> set[tuple[str, ...]]:
    words = _words(text)
    return set(zip(*(words[start:] for start in range(length)), strict=False))
