"""Finding the formulas in Markdown, among prices, shell variables and regular expressions."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from reviews.rendering.mathml import TEXT, mathml

BRACED = r"\{(?:[^{}\n]|\{(?:[^{}\n]|\{[^{}\n]{0,200}+\}){0,200}+\}){1,200}+\}"
# A single dollar opens after no letter or digit and closes before none, so `$5-$10` and
# `$HOME/$USER` are text. It has a space inside both ends or neither.
FORMULA = re.compile(
    r"(?<![$\\])\$\$(?!\$)(?P<dollars>(?:[^$`\\]|\\[^`]|\$(?!\$)){1,4000}+)\$\$(?!\$)"
    r"|\\\[(?P<brackets>(?:[^`\\]|\\[^`\[\]]){1,4000}+)\\\]"
    r"|\\\((?P<parentheses>(?:[^`\\]|\\[^`()]){1,1000}+)\\\)"
    r"|(?P<environment>\\begin\{(?P<name>[a-zA-Z]+\*?)\}"
    r"(?:(?!\\(?:begin|end)\{(?P=name)\})[^`]){1,4000}+\\end\{(?P=name)\})"
    rf"|(?P<boxed>\\boxed{BRACED})"
    r"|(?<![A-Za-z0-9$\\])\$(?P<dollar>(?P<padded> )?(?!\s)"
    rf"(?:{TEXT}|[^$`\n\\]|\\[^`\n]){{1,1000}}+"
    r"(?(padded)(?<= )|(?<![\s(/–])(?<![^^]-)))\$(?![\d_${]|(?!(?:th|st|nd|s)\b)[A-Za-z])"
)
SURE_TO_FIT = 30  # characters of TeX, on a phone
DISPLAYED = ("dollars", "brackets", "environment")
MATHEMATICAL_ENVIRONMENT = re.compile("equation|align|gather|multline|array|matrix|cases|split")
COMMAND = re.compile(rf"{TEXT}|\\[A-Za-z]{{2,}}")
# These are looked for between the delimiters, where no command or equals sign settles it.
NOT_MATHEMATICS = re.compile(
    r"""
    ^\s*(?:[)},;:?*/^]|\.\D) | ^[\W_]{2,}$ | \d;\   # the stretch between two prices
    | \w(?:[:;]|->)$                                # or between two variables
    | \[(?:\^|a-z|A-Z|0-9) | \][+*]\s*$ | ^[a-z]{4,}$ | [a-z]{3}\\\|  # a regular expression
    | [^\W\d_]{2}\ +(?!d\w\b)[^\W\d_]{2} | \d,?\ +[a-z]{2,},?\ +\S  # prose
    | ^\ (?:or|to|and|vs)\ $ | [\u3000-\u9fff]
    """,
    re.VERBOSE,
)
NO_EQUATION = re.compile(r"\$+\s*[)\],]|\$[\d.,]+ [a-z]{2}")  # "$5 each = 10$"
# Signs, elsewhere on its line, that `\(a\)` is a group in a pattern or a part of a path.
PATTERNS = re.compile(
    r"\b(?:[ef]?grep|sed|awk|vim|[Rr]egexp?)\b|\\(?:[1-9.]|[dws]\b|\[(?:\^|a-z|A-Z|0-9))|\b[A-Z]:\\\w"
)
NEARBY = 200  # characters


def mathematics(parser: MarkdownIt) -> None:
    """Have the parser make `formula` tokens, each with its source as its content."""
    parser.block.ruler.before("code", "formula", _block, {"alt": ["paragraph"]})
    parser.inline.ruler.before("escape", "formula", _inline)


def formula_html(source: str) -> str | None:
    found = FORMULA.fullmatch(source)
    if not found or not found.lastgroup:
        return None
    displayed = found.lastgroup in DISPLAYED
    tex = found[found.lastgroup].strip()
    markup = mathml(tex, displayed)
    if markup and (displayed or len(tex) > SURE_TO_FIT):  # MathML does not wrap, so it scrolls
        return f'<span class="formula{"" if displayed else " inline"}" tabindex="0">{markup}</span>'
    return markup


def _is_formula(found: re.Match[str]) -> bool:
    if found["environment"]:
        return bool(MATHEMATICAL_ENVIRONMENT.search(found["name"]))
    tex = found[found.lastgroup or 0]
    if COMMAND.search(tex):
        return True
    if found["parentheses"] and _is_a_group(found):
        return False
    if "=" in tex:
        return not NO_EQUATION.match(found[0])
    if found["brackets"] and not re.search(r"[+^_\s]", tex):
        return False  # brackets that were only escaped, as in \[1\]
    return not NOT_MATHEMATICS.search(tex)


def _is_a_group(found: re.Match[str]) -> bool:
    start, end = found.span()
    before = found.string[max(0, start - NEARBY) : start].rpartition("\n")[2]
    after = found.string[end : end + NEARBY].partition("\n")[0]
    quoted_word = before.endswith(("'", '"')) and re.search("[a-z]{3}", found[0])
    return bool(quoted_word or PATTERNS.search(f"{before} {after}"))


def _inline(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\":
        return False
    found = FORMULA.match(state.src, state.pos, state.posMax)
    if not found or not _is_formula(found):
        return False
    if not silent:
        state.push("formula", "", 0).content = found[0]
    state.pos = found.end()
    return True


def _block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A formula on lines of its own, where a line such as `- x` must not start a list."""
    start = state.bMarks[first] + state.tShift[first]
    found = state.src.startswith(("$$", "\\"), start) and FORMULA.match(state.src, start)
    if not found or found.lastgroup not in DISPLAYED or not _is_formula(found):
        return False
    last = first + found[0].count("\n")
    if last >= end or state.src[found.end() : state.eMarks[last]].strip() not in ("", ".", ","):
        return False
    if not silent:
        source = state.getLines(first, last + 1, state.blkIndent, keepLastLF=False).strip()
        state.push("paragraph_open", "p", 1)
        state.push("inline", "", 0).content = source
        state.push("paragraph_close", "p", -1)
        state.line = last + 1
    return True
