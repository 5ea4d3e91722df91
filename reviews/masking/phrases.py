"""The phrases of `languages.toml`, and sentences in the form that they expect."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from reviews.masking.names import LETTER, Mention

# Each stands for a word in a simplified sentence. They are Unicode's noncharacters.
NAME, AI, MADE = "\ufdd0", "\ufdd1", "\ufdd2"
IGNORED = re.compile(f'[*_`"“”„«»「」{NAME}{AI}{MADE}]')
WORD_START = f"(?<![{LETTER}{AI}{MADE}])"
WORD = r"[^\s,;，、]{1,25}+ "
# Up to three words, or as many characters of a script without spaces.
NEARBY = r"(?:[^\s,;，、]{0,25}+ ){0,3}[^\s,;，、]{0,12}?"
SHORTHAND = {
    "NAME": NAME,
    "AI": AI,
    "MADE": MADE,
    "WORDS": f"(?:{WORD}){{0,4}}",
    "START": "(?:^|(?<=[,:] ))",
    "$": " ?$",
    r"\b": f"(?:{WORD_START}|(?![{LETTER}]))",  # Python's own sees none in "AI助手"
}


@dataclass(frozen=True)
class Phrases:
    ai_or_made: re.Pattern[str]
    named: re.Pattern[str]
    describes: re.Pattern[str]
    speaker: re.Pattern[str]
    other: re.Pattern[str]
    asks: re.Pattern[str]
    voices: re.Pattern[str]
    label: re.Pattern[str]
    before_maker: re.Pattern[str]
    after_maker: re.Pattern[str]


@cache
def phrases() -> Phrases:
    languages = tomllib.loads(Path(__file__).with_name("languages.toml").read_text("utf-8"))

    def any_of(key: str) -> str:
        return f"(?:{'|'.join(p for each in languages.values() for p in each.get(key, []))})"

    def compiled(pattern: str, start: str = WORD_START) -> re.Pattern[str]:
        shorthand = "|".join(map(re.escape, SHORTHAND))
        return re.compile(start + re.sub(shorthand, lambda found: SHORTHAND[found[0]], pattern))

    role = "(?:AI|MADE|NAME|model|модел|creator|maker|developer|training)"
    by = rf"{role}{NEARBY}\b{any_of('by')} (?:{WORD}){{0,5}}"
    labels = (f"(?P<{key}>{any_of(key)})" for key in ("author", "model", "name", "maker"))
    return Phrases(
        ai_or_made=compiled(f"(?:(?P<ai>{any_of('ai')})|{any_of('made')})"),
        named=compiled(any_of("named")),
        describes=compiled(any_of("describes")),
        speaker=compiled(rf"{any_of('speaker')}\b"),
        other=compiled(any_of("other")),
        asks=compiled(any_of("asks")),
        voices=compiled(any_of("voices")),
        label=compiled(f"(?:{'|'.join(labels)})$"),
        before_maker=compiled(rf"(?:{by}|(?:MADE\w*|AI,?|me is|run on|come from) )$", start=""),
        after_maker=compiled(f"{NEARBY}(?:AI|MADE|model)", start=""),
    )


def simplified(text: str, start: int, end: int, names: list[Mention]) -> str:
    """A stretch of the text, with a `NAME` for each of its names."""
    edges = [start, *(edge for name in names for edge in (name.start, name.end)), end]
    between = (IGNORED.sub("", text[a:b]) for a, b in zip(edges[::2], edges[1::2], strict=True))
    sentence = " ".join(f" {NAME} ".join(between).lower().replace("’", "'").split()) + " "
    return phrases().ai_or_made.sub(lambda found: AI if found["ai"] else MADE, sentence)
