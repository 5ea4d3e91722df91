"""Putting other people's text into Markdown, so that it stays text.

Escaping does not stop GitHub from making mentions, issue references and bare addresses live. Only
code is left alone, so whatever could be taken for any markup goes in a code span or block.
"""

import re
import textwrap
from urllib.parse import quote

CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
WIDTH = 100  # a code block does not wrap by itself
FENCE = "````"
# Anywhere in a word, but for a sum of dollars and an underscore between letters.
MARKUP = re.compile(
    r"[\\`*<>\[\]|~@#]|\$(?!\d)|&\w+;|://|www\.|GH-\d|:[\w+-]+:|(?<![^\W_])_|_(?![^\W_])",
    re.IGNORECASE,
)
OPENS_A_BLOCK = re.compile(r"[-+=]+|\d+[.)]")


def sentence(text: str) -> str:
    """On one line. Ordinary words stay as they are, so that it also reads well unrendered."""
    words = CONTROL.sub(" ", text).split()
    return " ".join(
        span(word) if MARKUP.search(word) or (not place and OPENS_A_BLOCK.fullmatch(word)) else word
        for place, word in enumerate(words)
    )


def span(text: str) -> str:
    one_line = " ".join(CONTROL.sub(" ", text).replace("`", "'").split())
    return f"`{one_line}`" if one_line else ""


def block(text: str) -> str:
    lines = [
        # A line that could close the block can't once it is indented. A longer fence is no cure,
        # since GitHub counts only 255 backticks.
        f"    {line}" if re.match(f" *{FENCE}", line) else line
        for paragraph in CONTROL.sub(" ", text.expandtabs(4)).splitlines()
        for line in textwrap.wrap(paragraph, WIDTH, break_on_hyphens=False) or [""]
    ]
    return "\n".join([f"{FENCE}text", *lines, FENCE])


def link(label: str, url: str) -> str:
    return f"[{label}](<{quote(url, safe=':/[]%')}>)"
