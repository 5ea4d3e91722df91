"""Lists, headings, quotations and tables, read more warily than Markdown does."""

import re
from itertools import pairwise

from markdown_it import MarkdownIt, rules_block
from markdown_it.parser_block import RuleFuncBlockType
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from reviews.rendering.inline import CODE_SPAN
from reviews.rendering.mathematics import FORMULA
from reviews.rendering.unfenced import is_code

BULLETS = "•◦▪▫‣●○■"
INTERRUPTS = ["paragraph", "blockquote", "list"]
# How a line must start to be what Markdown takes it for.
STARTS = {
    # Not the answer "42." or the schedule "* * * * *".
    "list": re.compile(r"(?:[-+*]|\d+[.)])[ \t]+(?![-+*](?:\s|$))\S"),
    # Not ">= 5", "> 5 kg", ">_<" or Python's ">>> ".
    "blockquote": re.compile(r">(?!=|>>|[_.]<| ?\$?\d(?!\d*[.)] ))"),
    # Not "# of items" or "## Press #".
    "heading": re.compile(r"(#+)[ \t]+(?!of )\S(?!.*[ \t](?!\1[ \t]*$)#+[ \t]*$)", re.MULTILINE),
    "lheading": re.compile(r".*\n[ \t>]*(?:===|---)"),
    # Not "*****", or a row in a triangle of stars.
    "hr": re.compile(r"[-_]|(?<![\n ]\*\*\n)(?<!\* \*\n)\* ?\* ?\*[ \t]*$", re.MULTILINE),
}
# From a comment to the line that it is about.
COMMENTS = re.compile(r"(?:[ \t]*+(?:#(?: .*)?)?\n){1,30}")
SUM = re.compile(r" *\d[\d ,.+*/-]*(?<=\d)\n *[-*] +[\d,.]+$", re.MULTILINE)
BLOCK_COMMENT = re.compile(r"/\*.*\n(?:[ \t]*\*(?!/).*\n){1,100}+[ \t]*\*/")
# A bar between cells, and what may hold a bar that is none.
BAR = re.compile(
    rf"(?P<bar>\|)|\\\||{CODE_SPAN}|\w\([^()|]*\|[^()|]*\)|{FORMULA.pattern}", FORMULA.flags
)
LINE_BREAK = re.compile("<br ?/?>", re.IGNORECASE)
CELL_BREAK = re.compile(rf"{CODE_SPAN}|(?<=.)(?P<tag>{LINE_BREAK.pattern})(?=.)", re.IGNORECASE)


def wary_blocks(parser: MarkdownIt) -> None:
    rules = parser.block.ruler
    rules.at("list", _only_at("list", rules_block.list_block), {"alt": INTERRUPTS[:2]})
    rules.at("blockquote", _only_at("blockquote", rules_block.blockquote), {"alt": INTERRUPTS})
    rules.at("heading", _only_at("heading", rules_block.heading), {"alt": INTERRUPTS[:2]})
    rules.at("lheading", _only_at("lheading", rules_block.lheading))
    rules.at("hr", _only_at("hr", rules_block.hr), {"alt": INTERRUPTS})
    rules.at("paragraph", _paragraph)
    rules.before("list", "comment", _block_comment, {"alt": ["paragraph"]})
    rules.before("list", "bullet", _any_bullet, {"alt": INTERRUPTS})
    # A definition such as `[1]: https://…` would vanish, and with it a source to check.
    rules.disable("reference")
    parser.core.ruler.before("inline", "cells", _keep_cells_whole)
    parser.core.ruler.before("inline", "markers", _keep_list_markers)


def _only_at(name: str, rule: RuleFuncBlockType) -> RuleFuncBlockType:
    starts = STARTS[name].match

    def wary(state: StateBlock, line: int, end: int, silent: bool) -> bool:
        at = state.bMarks[line] + state.tShift[line]
        if not starts(state.src, at) or _in_program(name, state, line, at):
            return False
        return rule(state, line, end, silent)

    return wary


def _in_program(name: str, state: StateBlock, line: int, at: int) -> bool:
    """Among lines of code, `#` starts a comment, `>` redirects and `---` makes no heading.

    Nor is the sign in a column of figures a bullet.
    """
    source = state.src
    if name == "list":
        return line > 0 and bool(SUM.match(source, state.bMarks[line - 1]))
    if name == "lheading":
        return is_code(source, at)
    if name == "blockquote":
        return line > 0 and is_code(source, state.bMarks[line - 1])
    if name != "heading" or not source.startswith("# ", at):
        return False
    above = line - 1
    while above >= max(0, line - 30) and source.startswith("# ", state.bMarks[above]):
        above -= 1
    comments = COMMENTS.match(source, at)
    return bool(
        (line > 0 and state.sCount[line] > state.blkIndent + 1)
        or (above >= 0 and is_code(source, state.bMarks[above]))
        or (comments and is_code(source, comments.end()))
    )


def _block_comment(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """The asterisks down the side of `/** … */` are no bullets."""
    found = BLOCK_COMMENT.match(state.src, state.bMarks[line] + state.tShift[line])
    if not found or (after := line + found[0].count("\n") + 1) > end:
        return False
    if not silent:
        state.push("paragraph_open", "p", 1)
        state.push("inline", "", 0).content = state.getLines(line, after, state.blkIndent, False)
        state.push("paragraph_close", "p", -1)
        state.line = after
    return True


def _paragraph(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """With its first line's indentation, so that its lines stay aligned."""
    rules_block.paragraph(state, line, end, silent)
    if state.line > line + 1:
        state.tokens[-2].content = state.getLines(line, state.line, state.blkIndent, False).rstrip()
    return True


def _any_bullet(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Respell a bullet such as "•" for the list rule, which comes next."""
    at = state.bMarks[line] + state.tShift[line]
    mark = state.src[at : at + 2]
    if mark[1:] in (" ", "\t") and mark[0] in BULLETS and not state.is_code_block(line):
        state.src = f"{state.src[:at]}*{state.src[at + 1 :]}"
    return False


def _keep_list_markers(state: StateCore) -> None:
    """An item's `content` becomes its marker, where that says more than a bullet.

    Numbers do, and so do the signs of pros and cons, of a diff, or of a sum.
    """
    lists: list[list[Token]] = []
    for before, token in pairwise([Token("", "", 0), *state.tokens]):
        if token.type.endswith("_list_open"):
            if before.type != "bullet_list_close" or token.type != "bullet_list_open":
                neighbours: list[Token] = []
            lists.append(neighbours)
        elif token.type == "list_item_open":
            lists[-1].append(token)
            token.content = token.info and token.info + token.markup
        elif token.type.endswith("_list_close"):
            neighbours = lists.pop()
            signs = {item.markup for item in neighbours}
            if signs >= {"+", "-"} or (signs == {"+"} and len(neighbours) == 1 and not lists):
                for item in neighbours:
                    item.content = item.markup.replace("*", "•")


def _keep_cells_whole(state: StateCore) -> None:
    """The parser splits a row at every bar, as in `P(A|B)`, and drops cells past the header's."""
    lines: list[str] = []
    cells: list[Token] = []
    header = ""
    for before, token in pairwise(state.tokens):
        if before.type in ("th_open", "td_open"):
            cells.append(token)
        elif token.type == "tr_close" and cells[0].map:
            lines = lines or state.src.split("\n")
            row = lines[cells[0].map[0]].lstrip("> \t").rstrip()
            if before.type == "th_close":
                header = row
            elif row.strip("|").count("|") >= len(cells):
                for cell, written in zip(cells, _split(row, header, len(cells)), strict=True):
                    cell.content = written
            for cell in cells:
                cell.content = CELL_BREAK.sub(lambda m: "\n" if m["tag"] else m[0], cell.content)
            cells = []


def _split(row: str, header: str, columns: int) -> list[str]:
    """At bars with a space on each side, if there are enough. The last cell takes what is left."""
    if header.startswith("|"):
        row = row.removeprefix("|")
    if header.endswith("|") and not row.endswith("\\|"):
        row = row.removesuffix("|")
    bars = [found.start() for found in BAR.finditer(row) if found["bar"]]
    spaced = [at for at in bars if row[at - 1 : at + 2] == " | "]
    bars = (spaced if len(spaced) >= columns - 1 else bars)[: columns - 1]
    cells = (row[start + 1 : end].strip() for start, end in pairwise([-1, *bars, len(row)]))
    texts = [cell if FORMULA.search(cell) else cell.replace("\\|", "|") for cell in cells]
    return texts + [""] * (columns - len(texts))
