"""TeX in Markdown as MathML, which browsers lay out themselves."""

import re
from functools import lru_cache
from html import unescape
from xml.etree.ElementTree import tostring

import nh3
from django.utils.html import escape
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

# Single dollars follow Pandoc: no space inside either, and no digit after the second. A letter
# after it is ruled out as well, as is a price and then a word, so `$HOME/$USER` is text too.
FORMULA = re.compile(
    r"\$\$(?P<dollars>[^$`]{1,2000})\$\$"
    r"|\\\[(?P<brackets>(?:(?!\\\[)[^`]){1,2000}?)\\\]"
    r"|\\\((?P<parentheses>(?:(?!\\\()[^`]){1,500}?)\\\)"
    r"|(?<![A-Za-z0-9$])\$(?!\d[\d.,]* [a-z]{2})"
    r"(?P<dollar>(?!\s)[^$`\n]{1,500}(?<![\s\\(/–-]))\$(?![A-Za-z0-9_${])"
)

ELEMENTS = """
    math menclose mfrac mi mmultiscripts mn mo mover mpadded mprescripts mroot mrow mspace msqrt
    mstyle msub msubsup msup mtable mtd mtext mtr munder munderover
"""
ATTRIBUTES = """
    accent columnalign display displaystyle fence form linethickness mathvariant movablelimits
    notation stretchy
"""
_cleaner = nh3.Cleaner(tags=set(ELEMENTS.split()), attributes={"*": set(ATTRIBUTES.split())})


def mathematics(parser: MarkdownIt) -> None:
    """Have the parser make `formula` tokens, each with the source for `mathml`."""
    parser.block.ruler.before("fence", "formula", _block, {"alt": ["paragraph"]})
    parser.inline.ruler.before("escape", "formula", _inline)


def _inline(state: StateInline, silent: bool) -> bool:
    found = FORMULA.match(state.src, state.pos, state.posMax)
    if found:
        if not silent:
            state.push("formula", "", 0).content = found[0]
        state.pos = found.end()
    return bool(found)


def _block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A formula on lines of its own, where a line such as `- x` must not start a list."""
    found = FORMULA.match(state.src, state.bMarks[first] + state.tShift[first])
    if not found or found.lastgroup not in ("dollars", "brackets"):
        return False
    last = first + found[0].count("\n")
    if last >= end or state.src[found.end() : state.eMarks[last]].strip():
        return False
    if not silent:
        source = state.getLines(first, last + 1, state.blkIndent, keepLastLF=False)
        state.push("formula", "", 0).content = source.strip()
        state.line = last + 1
    return True


@lru_cache(maxsize=4096)
def mathml(source: str) -> str:
    displayed = source.startswith(("$$", "\\["))
    tex = source[2:-2] if displayed or source.startswith("\\(") else source[1:-1]
    tex = tex.replace("{aligned}", "{align*}")  # the converter knows only the second
    try:
        tree = convert_to_element(tex, display="block" if displayed else "inline")
    except Exception:  # the converter's errors share no base class
        return escape(source)
    for element in tree.iter():
        element.text = element.text and unescape(element.text)  # it writes symbols as entities
        if element.tag == "mi" and len(element.text or "") > 1:
            element.text = f"{element.text}\N{THIN SPACE}"  # "sin x", not "sinx"
    markup = _cleaner.clean(tostring(tree, encoding="unicode"))
    return f'<span class="formula" tabindex="0">{markup}</span>' if displayed else markup
