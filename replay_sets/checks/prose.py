"""Measures of an answer's text. Each takes time in proportion to its length.

A Chinese or Japanese character is a word, and a numbered item is no bullet. A few words are too few
to tell a language.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import orjson
import regex

# Chinese and Japanese put no spaces between words, so each character counts as one.
_WORD = regex.compile(
    r"(?V1)[\p{Han}\p{Hiragana}\p{Katakana}]"
    r"|(?:[\w--\p{Han}\p{Hiragana}\p{Katakana}]++(?:['’.,-](?=\w))?)++"
)
_BULLET = re.compile(r"^[ \t]*+[-*+•][ \t]++(?![-*\s]*+$)\S", re.MULTILINE)
_LIST_NUMBER = re.compile(r"^[ \t]*+\d++[.)](?=\s)", re.MULTILINE)
_ABBREVIATION = re.compile(
    r"\b(?:Mrs?|Ms|Dr|Prof|St|Jr|Sr|Inc|Ltd|Mt|vs|e\.g|i\.e|[A-Z](?:\.[A-Z]){1,4})\."
    r"|\b(?:approx|ca?|No)\.(?= \d)"
)
_SENTENCE_END = re.compile(r"[.!?؟।][\"'”’)\]*_]{0,4}(?=\s|$)|[。！？]")
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_OBJECT_START = re.compile(r"\{\s*+[\"}]")
_JSON_START = re.compile(rf"{_OBJECT_START.pattern}|\[")

MOST_JSON_STARTS = 200
LANGUAGE_SAMPLE = 4_000  # characters


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def sentences(text: str) -> list[str]:
    plain = _ABBREVIATION.sub("x", _LIST_NUMBER.sub("", text))
    return [part for part in _SENTENCE_END.split(plain) if any(map(str.isalnum, part))]


def bullets(text: str) -> list[str]:
    return [line for line in text.splitlines() if _BULLET.match(line)]


def language(text: str) -> str:
    import py3langid

    return str(py3langid.classify(text[:LANGUAGE_SAMPLE])[0])


def languages() -> list[str]:
    import py3langid

    return sorted(code for code, _ in py3langid.rank("a"))


def unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text.strip())
    return fenced[1] if fenced else text


def whole_json(text: str) -> list[Any]:
    """The one value that the text is, or nothing."""
    try:
        return [orjson.loads(text.strip())]
    except ValueError:
        return []


def embedded_json(text: str, *, arrays: bool = True) -> Iterator[Any]:
    """The objects and arrays that stand in the text, outermost only."""
    position = 0
    for _ in range(MOST_JSON_STARTS):
        if not (start := (_JSON_START if arrays else _OBJECT_START).search(text, position)):
            return
        try:
            position = json.JSONDecoder().raw_decode(text, start.start())[1]
        except (ValueError, RecursionError):
            position = start.start() + 1
        else:
            yield from whole_json(text[start.start() : position])


def occurs(needle: str, text: str, *, whole_word: bool = False) -> bool:
    if not whole_word or needle not in text:
        return needle in text
    return bool(re.search(rf"(?<!\w){re.escape(needle)}(?!\w)", text))
