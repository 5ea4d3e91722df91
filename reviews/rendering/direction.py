"""Which way a text runs.

Browsers go by the first letter, which is wrong for Hebrew that starts with "Python". This goes by
most of the words.
"""

from html import unescape

import regex

RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]"
ANY_RIGHT_TO_LEFT = regex.compile(RIGHT_TO_LEFT)
FIRST_LETTER = regex.compile(rf"(?P<rtl>{RIGHT_TO_LEFT})|\p{{Bidi_Class=L}}")
# A name of several words, such as "Visual Studio Code", counts once.
WORD = regex.compile(
    rf"(?P<rtl>{RIGHT_TO_LEFT}[\p{{L}}\p{{M}}]*)"
    r"|\p{Lu}\S*(?: \p{Lu}\S*)*|\p{Han}|\p{L}[!-~\p{Ll}]*"
)
QUOTATION = regex.compile(r"(&quot;|[“«])((?:(?!&quot;)[^<>“”«»\n]){1,1000})(&quot;|[”»])")
QUOTED = regex.compile(r'"[^"\n]*"|“[^“”\n]*”|«[^«»\n]*»')
CODE = regex.compile(r"<(code|math|bdi)\b.*?</\1>", regex.DOTALL)
TAG = regex.compile(r"<[^>]*>")
ENOUGH = 0.4  # of the words, since right-to-left prose borrows Latin ones more than the reverse
MARKS = {"ltr": "\N{LEFT-TO-RIGHT MARK}", "rtl": "\N{RIGHT-TO-LEFT MARK}"}
LONGEST_SAMPLE = 2000


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and bool(ANY_RIGHT_TO_LEFT.search(text))


def direction(text: str) -> str:
    """`ltr` or `rtl`. What the text quotes counts only if it has no words of its own."""
    text = text[:LONGEST_SAMPLE]
    if not has_right_to_left(text):
        return "ltr"
    words = WORD.findall(QUOTED.sub(" ", text)) or WORD.findall(text)
    return "rtl" if sum(map(bool, words)) >= ENOUGH * len(words) else "ltr"


def prose_of(html: str) -> str:
    """The text without code, formulas and addresses, which run left to right in any language."""
    return unescape(TAG.sub("", CODE.sub(" ", html)))


def directed_lines(html: str, line_break: str) -> str:
    """HTML for `unicode-bidi: plaintext`, under which each line follows its first letter.

    A line whose first letter would mislead gets an invisible one before it.
    """
    if not has_right_to_left(html):
        return html
    return line_break.join(map(_directed_line, html.split(line_break)))


def _directed_line(html: str) -> str:
    prose = prose_of(html)
    first, runs = FIRST_LETTER.search(prose), direction(prose)

    def isolated(quotation: regex.Match[str]) -> str:
        """So that its closing punctuation stays at its own end."""
        opening, quoted, closing = quotation.groups()
        way = direction(unescape(quoted))
        return quotation[0] if way == runs else f'{opening}<bdi dir="{way}">{quoted}</bdi>{closing}'

    misleads = first and bool(first["rtl"]) != (runs == "rtl")
    return (MARKS[runs] if misleads else "") + QUOTATION.sub(isolated, html)
