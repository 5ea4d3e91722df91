"""Which way a text runs.

Browsers go by the first letter, which is wrong for Hebrew that starts with "Python". This goes by
most of the words.
"""

from html import unescape

import regex

from reviews.rendering.unfenced import is_code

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
# Right-to-left words in a line of code, up to the next sign that could be the program's.
ONE_WORD = rf"{RIGHT_TO_LEFT}(?:{RIGHT_TO_LEFT}|[\p{{M}}\d\u200c])*+"
WORDS = rf"{ONE_WORD}(?:(?:[,.:!?،]? |-|&quot;){ONE_WORD}| [\d.:]*\d%?)*+"
PHRASE = regex.compile(rf"{WORDS}(?: \({WORDS}\)(?:[,.:،]? {WORDS})?)*+(?:[.!?](?!\w))?")
DATA = regex.compile(r"""'[^']*'|"[^"]*"|(?:#|//).*""")  # a program's strings and comments
PROSE_LINE = regex.compile(rf"[-*\d. ]*+{RIGHT_TO_LEFT}[^=\[{{]*$")
# What would be turned round in right-to-left prose: `foo()`, `C++`, `-5` and `3 - 1 = 2`.
NOTATION = regex.compile(
    rf"(?:{CODE.pattern}|<[^>]*>|&#?\w+;)(*SKIP)(*FAIL)"
    r"|\b[A-Za-z][\w.]{0,60}+(?:\(\)|\[\]|\+\+|#)"
    r"|(?<![\w.])-?[0-9.]++(?: ?[-+*/×÷^] ?[0-9.]++){1,20}+ ?= ?-?[0-9]+(?:\.[0-9]+)?"
    r"|(?<![^\s(])[-−+][0-9]+(?:[.,][0-9]+)*",
    regex.DOTALL,
)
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


def in_code_order(html: str) -> str:
    """Code whose parts stay in their order: a browser would swap a Hebrew string and comment."""
    if not has_right_to_left(html):
        return html
    return "\n".join(
        line if PROSE_LINE.match(line) else PHRASE.sub(r"<bdi>\g<0></bdi>", line)
        for line in html.split("\n")
    )


def _directed_line(html: str) -> str:
    prose = prose_of(html)
    if is_code(prose) and has_right_to_left(prose) and not has_right_to_left(DATA.sub("", prose)):
        return MARKS["ltr"] + in_code_order(html)
    first, runs = FIRST_LETTER.search(prose), direction(prose)

    def isolated(quotation: regex.Match[str]) -> str:
        """So that its closing punctuation stays at its own end."""
        opening, quoted, closing = quotation.groups()
        way = direction(unescape(quoted))
        return quotation[0] if way == runs else f'{opening}<bdi dir="{way}">{quoted}</bdi>{closing}'

    misleads = first and bool(first["rtl"]) != (runs == "rtl")
    html = QUOTATION.sub(isolated, html)
    if runs == "rtl":
        html = NOTATION.sub(r'<bdi dir="ltr">\g<0></bdi>', html)
    return (MARKS[runs] if misleads else "") + html
