"""Untrusted Markdown as HTML that runs nothing and fetches nothing.

HTML in the source is shown as written, so `List<String>` survives and `<script>` is only text.
A text is shown unformatted if formatting would drop anything from it but markup.

Some text is ambiguous: `*word*` is italic, and `- 5` starts a list.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from textwrap import indent
from time import thread_time
from typing import Any

import pygments
from django.utils.html import conditional_escape, escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name

from reviews.rendering.blocks import BULLETS, LINE_BREAK, wary_blocks
from reviews.rendering.direction import (
    directed_lines,
    direction,
    has_right_to_left,
    in_code_order,
    prose_of,
)
from reviews.rendering.inline import wary_inline
from reviews.rendering.mathematics import formula_html, mathematics

Env = dict[str, float]

# Past these sizes in characters, formatting takes longer than a reviewer should wait.
LONGEST_MARKDOWN = 100_000
LONGEST_HIGHLIGHTED = 20_000
DEEPEST = 24
MOST_SECONDS = 0.25  # seconds of processor time for one text, which only a degenerate one needs

LANGUAGES = {alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}
FORMATTER = HtmlFormatter(nowrap=True)
# All that formatting may take out of a text.
MARKUP = str.maketrans("", "", f"*_~`#<>|:=+-![]\\\0\ufffd{BULLETS}")


class TooSlow(Exception):
    pass


def render(text: str) -> SafeString:
    if len(text) > LONGEST_MARKDOWN:
        return plain(text)
    env = {"spent": 0.0, "checked_at": thread_time()}
    try:
        tokens = _parser.parse(text, env)
    except TooSlow:
        return plain(text)
    if _without_markup("".join(map(_shown, tokens))) != _without_markup(text):
        return plain(text)
    if has_right_to_left(text):
        _set_directions(tokens, env)
    html = _parser.renderer.render(tokens, _parser.options, env)
    return format_html('<div class="prose">{}</div>', mark_safe(html))


def plain(text: str) -> SafeString:
    """Text as it was written. It may already be HTML, as a diff is."""
    html = conditional_escape(text)
    runs = direction(prose_of(html)) if has_right_to_left(html) else "ltr"
    lines = mark_safe(directed_lines(html, "\n"))
    return format_html('<div class="plain-text as-written" dir="{}">{}</div>', runs, lines)


def _shown(token: Token) -> str:
    if token.type == "inline":
        return "".join(map(_shown, token.children or []))
    return token.info + token.content if token.type == "fence" else token.content


def _without_markup(text: str) -> str:
    return "".join(LINE_BREAK.sub("", text).translate(MARKUP).split())


def _set_directions(tokens: list[Token], env: Env) -> None:
    """Give each block the direction of the words in it, and each line its own."""
    open_blocks: list[tuple[Token, list[str]]] = []
    for token in tokens:
        if token.nesting == 1:
            open_blocks.append((token, []))
        elif token.nesting == -1:
            block, texts = open_blocks.pop()
            words = "\n".join(texts)
            if block.tag not in ("li", "tr", "thead", "tbody") and any(map(str.isalpha, words)):
                block.attrSet("dir", direction(words))
        elif token.type == "inline":
            html = _parser.renderer.render([token], _parser.options, env)
            token.children = [Token("html_inline", "", 0, content=directed_lines(html, "<br>"))]
            words = prose_of(html.replace("<br>", "\n"))
            for _, texts in open_blocks:
                texts.append(words)


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)


def _late(env: Env) -> bool:
    now = thread_time()
    # One long pause is a garbage collection or a lexer's import, and not the text's doing.
    env["spent"] += min(now - env["checked_at"], MOST_SECONDS / 5)
    env["checked_at"] = now
    return env["spent"] > MOST_SECONDS


def _watch_time(state: Any, *_: Any) -> bool:
    """A parser rule that matches nothing."""
    if _late(state.env):
        raise TooSlow
    return False


def _code(_: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Env) -> str:
    code, label = tokens[index].content, tokens[index].info.strip()
    language, body = label.partition(" ")[0].lower(), escape(code)
    if label == "math" and not _late(env) and (formula := formula_html(f"$${code}$$")):
        return f"<p>{formula}</p>\n"
    if language in LANGUAGES and len(code) <= LONGEST_HIGHLIGHTED and not _late(env):
        lexed = takewhile(lambda _: not _late(env), _lexer(language).get_tokens(code))
        highlighted = pygments.format(lexed, FORMATTER)
        body = body if _late(env) else highlighted
    caption = label and f'<span class="language">{escape(label)}\n</span>'
    return f'<pre dir="ltr">{caption}<code>{in_code_order(body)}</code></pre>\n'


def _code_span(_: RendererHTML, tokens: Sequence[Token], index: int, *args: Any) -> str:
    return f"<code>{in_code_order(escapeHtml(tokens[index].content))}</code>"


def _formula(_: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Env) -> str:
    source = tokens[index].content
    return (not _late(env) and formula_html(source)) or escape(source)


def _image(_: RendererHTML, tokens: Sequence[Token], index: int, *args: Any) -> str:
    return format_html('<span class="muted">[image: {}]</span>', tokens[index].content)


def _target(_: RendererHTML, tokens: Sequence[Token], index: int, *args: Any) -> str:
    return format_html(' <bdi class="muted target">{}</bdi>', tokens[index].content)


def _item(_: RendererHTML, tokens: Sequence[Token], index: int, *args: Any) -> str:
    marker = tokens[index].content
    return format_html('<li><span class="marker">{} </span>', marker) if marker else "<li>"


def _fit_for_page(state: StateCore) -> None:
    for token in state.tokens:
        token.hidden = False  # a list looks the same with blank lines between its items or without
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, int(token.tag[1]) + 2)}"  # below the page's own
        elif token.type == "code_block":
            token.content = indent(token.content, "    ")  # the parser took it for markup
        elif token.type == "table_open":
            token.attrSet("tabindex", "0")
        elif alignment := token.attrs.pop("style", None):
            token.attrSet("class", str(alignment).replace("text-align:", "align-"))
        for child in token.children or []:
            if child.type == "link_open":
                child.attrs.pop("title", None)  # it is shown with the address
                child.attrs |= {"target": "_blank", "rel": "noopener noreferrer nofollow"}


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))

    def normalizeLinkText(self, link: str) -> str:
        return link


_parser = _Parser("js-default", {"maxNesting": DEEPEST})
_parser.use(wary_blocks).use(wary_inline).use(mathematics)
_parser.core.ruler.push("fit_for_page", _fit_for_page)
_parser.block.ruler.before("table", "time", _watch_time, {"alt": ["paragraph", "blockquote"]})
_parser.inline.ruler.before("text", "time", _watch_time)
_parser.add_render_rule("formula", _formula)
_parser.add_render_rule("fence", _code)
_parser.add_render_rule("code_block", _code)
_parser.add_render_rule("code_inline", _code_span)
_parser.add_render_rule("image", _image)
_parser.add_render_rule("target", _target)
_parser.add_render_rule("list_item_open", _item)
_parser.add_render_rule("hardbreak", lambda *_: "<br>")  # a newline after it would be a second
