"""Markup within a line, read more warily than Markdown does.

Models write `2*3*4`, `__init__` and `\\\\host\\_share` outside code too. So a character is markup
only where it could hardly be anything else, and otherwise stays on the page.
"""

import re

import regex
from markdown_it import MarkdownIt, rules_inline
from markdown_it.parser_inline import RuleFuncInlineType
from markdown_it.rules_inline import StateInline

from reviews.rendering.unfenced import is_code

# Scripts that put no space between words, or that join a particle to the next or the last.
JOINING = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Arabic}\p{Hebrew}ー"
WIDE_PUNCTUATION = r"\u2010-\u2027\u3000-\u303f\uff00-\uff65،؛؟«»¿¡"
# How the text on each side of a run of `*`, `_` or `~` must look. Two asterisks are rarely anything
# but bold, so they need less evidence than the rest.
OPENS = regex.compile(
    rf"""
    (?<![^\s(\[{{"'*_~>/{WIDE_PUNCTUATION}] | [^*]/ | ^/ | \\.)
        (?:\*++|_++|~~(?!~)) (?=[\w"'(\[`$\\*~<\#@+]|[^\s\x00-\x7f])
    | (?<![^\s\p{{P}}\p{{S}}{JOINING}] | [)\]}}\\] | [^*]/) \*\* (?![\s*,)] | /\S*?(?<=/)\*)
    | (?<!\\) \*\* (?=[{JOINING}「『【《（“])
    | (?<=[{JOINING}]) \*\*\* (?=\w)
    """,
    regex.VERBOSE,
)
CLOSES = regex.compile(
    r"""
    (?<![\s\\]) (?:\*++|_++|~~(?!~)) (?![\w(] | \.[a-z\d])
    | (?<!\s) \*\*++ (?!\d)
    | (?<![\sA-Za-z\d)\]]) \*\*++
    """,
    regex.VERBOSE,
)
RUN = regex.compile(r"\*+|_+|~+|`+")
NUMBERED = regex.compile(r"[*_]+(?:\w+ )?(?:\d+|\w|[ivx]+)\)")  # "**1) First**"
# Never markup: `__init__`, and what stands between two like signs, as in `-**-` or `"*"`.
LITERAL = regex.compile(
    r"""__(?![A-Z][a-z]+__)[A-Za-z0-9]+(?:_[A-Za-z0-9]+)*__|(?<=([-/"']))[*_]++(?=\1)"""
)
# What single marks enclose in a wildcard pattern or a face, with the marks.
WILDCARD = regex.compile(
    r"""
    (?:\*_\S*_\*|(?<=(?<!\*)\*)_\S*_)$  # *_test_*
    | [*_][^\w\s]*_*[^\w\s]*[*_]$                # *_*
    | \*_[^\s_]*\*$  # *_old*
    | (?<=["']|\ --?[a-z]+[ =])[*_][a-z\d_.-]+[*_]$  # -name "*tmp*"
    | .*\w\*\.\w                                 # *_spec and lib*.so*
    """,
    regex.VERBOSE,
)
# A backtick after a letter is an apostrophe, as in it`s, and after `name=` it is the shell's.
# One that starts a word closes nothing, as in the old quotation marks of `this' and `that'.
# Nor do two that stand alone among words make a pair.
CODE_SPAN = (
    r"(?<![A-Za-zÀ-ɏΑ-ӿ`])(?<!\w=)(?P<ticks>`++)(?!(?! )[^`]*\s(?P=ticks)\w)"
    r"(?!(?<= `) (?:[a-z]+,? ){3,}`)(?s:.+?)(?<!`)(?P=ticks)(?!`)"
)
STARTS_CODE = re.compile(CODE_SPAN).match
# The escapes that models write out of caution: `\$5`, `snake\_case`, `2 \* 3` and `\_\_\_`.
ESCAPE = r"\\(?:\$(?=\d)|(?<=(?:[^\W_]|\\_)\\)_|_(?=\\_)|(?<=\d ?\\)\*(?= ?\d)|(?<=^\d+\\)\.(?= ))"
OTHER_BACKSLASH = rf"(?!{ESCAPE})\\"
ESCAPES_ONLY = regex.compile(
    rf"(?<!{OTHER_BACKSLASH}\S{{0,60}})(?!\S{{0,60}}{OTHER_BACKSLASH}){ESCAPE}", regex.MULTILINE
)


def wary_inline(parser: MarkdownIt) -> None:
    rules = parser.inline.ruler
    rules.at("escape", _backslash)
    rules.at("backticks", _backticks)
    rules.at("newline", _line_break)
    rules.at("emphasis", _delimiter(rules_inline.emphasis.tokenize, "*_"))
    rules.at("strikethrough", _delimiter(rules_inline.strikethrough.tokenize, "~"))
    rules.at("link", _with_target(rules_inline.link))
    rules.at("image", _with_target(rules_inline.image))
    rules.disable("entity")  # or "write &lt; for <" would read "write < for <"
    parser.inline.ruler2.after("balance_pairs", "unpair", _unpair_strangers)


def _keep(state: StateInline, text: str, silent: bool) -> bool:
    if not silent:
        state.append_pending(text)
    state.pos += len(text)
    return True


def _backslash(state: StateInline, silent: bool) -> bool:
    """It is dropped only from a word in which every backslash is an escape, so from no path."""
    source, at = state.src, state.pos
    if source[at] != "\\":
        return False
    if escaped := ESCAPES_ONLY.match(source, at, state.posMax):
        state.pos += 1
        return _keep(state, escaped[0][1], silent)
    return _keep(state, "\\\\" if source.startswith("\\\\", at, state.posMax) else "\\", silent)


def _backticks(state: StateInline, silent: bool) -> bool:
    source, at = state.src, state.pos
    if source[at] != "`":
        return False
    span = STARTS_CODE(source, at, state.posMax)
    if not span:
        return _keep(state, RUN.match(source, at, state.posMax)[0], silent)
    if source.endswith(("= ", "("), 0, at) and is_code(source, at):
        return _keep(state, span[0], silent)  # a string in JavaScript
    return rules_inline.backtick(state, silent)


def _line_break(state: StateInline, silent: bool) -> bool:
    """Unlike Markdown's own rule, it leaves the next line its indentation."""
    if state.src[state.pos] != "\n":
        return False
    if not silent:
        state.pending = state.pending.rstrip(" ")
        state.push("hardbreak", "br", 0)
    state.pos += 1
    return True


def _delimiter(rule: RuleFuncInlineType, markers: str) -> RuleFuncInlineType:
    def wary(state: StateInline, silent: bool) -> bool:
        source, at = state.src, state.pos
        if silent or source[at] not in markers:
            return False
        if literal := LITERAL.match(source, at, state.posMax):
            return _keep(state, literal[0], silent)
        opens, closes = bool(OPENS.match(source, at)), bool(CLOSES.match(source, at))
        before = len(state.delimiters)
        if not (opens or closes) or not rule(state, silent):
            return _keep(state, RUN.match(source, at, state.posMax)[0], silent)
        for delimiter in state.delimiters[before:]:
            delimiter.open, delimiter.close = opens, closes
            state.tokens[delimiter.token].meta["at"] = at
        return True

    return wary


def _unpair_strangers(state: StateInline) -> None:
    """The asterisks of `*p = (int*) q` are no pair, nor those of `**kwargs or A*`."""
    for opener in state.delimiters:
        if opener.end >= 0:
            closer = state.delimiters[opener.end]
            start, end = (state.tokens[each.token].meta["at"] for each in (opener, closer))
            opened, closed = (state.src.count(bracket, start, end) for bracket in "()")
            unbalanced = opened != closed and not NUMBERED.match(state.src, start)
            literal = opener.length == 1 and (
                WILDCARD.match(state.src, start, end + 1) or is_code(state.src, start)
            )
            if unbalanced or literal or {opener.length, closer.length} == {1, 2}:
                opener.end = -1


def _with_target(rule: RuleFuncInlineType) -> RuleFuncInlineType:
    """A link's address and title follow it as written: a made-up source must show."""

    def showing(state: StateInline, silent: bool) -> bool:
        start = state.pos
        if not rule(state, silent):
            return False
        if not silent:
            end = state.pos
            label_end = state.md.helpers.parseLinkLabel(state, state.src.index("[", start))
            state.push("target", "", 0).content = state.src[label_end + 1 : end]
        return True

    return showing
