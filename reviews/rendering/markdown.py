"""Untrusted Markdown as HTML that runs nothing and fetches nothing.

HTML in the source is shown as written, so `List<String>` survives and `<script>` is only text.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, takewhile
from time import thread_time
from typing import Any

import pygments
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name

from reviews.rendering.mathematics import mathematics, mathml

Env = dict[str, float]

# Past these sizes in characters, formatting takes longer than a reviewer should wait.
LONGEST_MARKDOWN = 100_000
LONGEST_HIGHLIGHTED = 20_000
DEEPEST = 24
MOST_SECONDS = 0.25  # seconds of processor time for one text, which only a degenerate one needs

LANGUAGES = {alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}
FORMATTER = HtmlFormatter(nowrap=True)
DIRECTED = {"paragraph_open", "heading_open", "bullet_list_open", "ordered_list_open"}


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
    if any(token.level >= DEEPEST - 1 for token in tokens):
        return plain(text)  # the parser drops what is nested deeper
    html = _parser.renderer.render(tokens, _parser.options, env)
    return format_html('<div class="prose">{}</div>', mark_safe(html))


def plain(text: str) -> SafeString:
    return format_html('<div class="plain-text as-written">{}</div>', text)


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
    code, language = tokens[index].content, tokens[index].info.strip().partition(" ")[0].lower()
    body = escape(code)
    if language in LANGUAGES and len(code) <= LONGEST_HIGHLIGHTED and not _late(env):
        lexed = takewhile(lambda _: not _late(env), _lexer(language).get_tokens(code))
        highlighted = pygments.format(lexed, FORMATTER)
        body = body if _late(env) else highlighted
    return f'<pre dir="ltr"><code>{body}</code></pre>\n'


def _formula(_: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Env) -> str:
    source = tokens[index].content
    return escape(source) if _late(env) else mathml(source)


def _image(_: RendererHTML, tokens: Sequence[Token], index: int, *args: Any) -> str:
    image = tokens[index]
    return format_html(
        '<span class="muted">[image: {} {}]</span>', image.content, image.attrs["src"]
    )


def _keep_extra_cells(state: StateCore) -> None:
    """The parser drops cells past the header's, as after a `P(A|B)`. The last cell gets them."""
    lines, column = state.src.split("\n"), 0
    for before, token in pairwise(state.tokens):
        if before.type == "td_open":
            cell, column = token, column + 1
        elif token.type == "tr_close" and column and cell.map:
            written = escapedSplit(lines[cell.map[0]].lstrip("> \t").removeprefix("|"))
            if "".join(written[column:]).strip():
                cell.content = "|".join(written[column - 1 :]).strip().removesuffix("|").strip()
            column = 0


def _fit_for_page(state: StateCore) -> None:
    for token in state.tokens:
        if token.type in DIRECTED and token.level == 0:
            token.attrSet("dir", "auto")
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, int(token.tag[1]) + 2)}"  # below the page's own
        elif token.type == "table_open":
            token.attrs |= {"tabindex": "0", "dir": "auto"}
        elif alignment := token.attrs.pop("style", None):
            token.attrSet("class", str(alignment).replace("text-align:", "align-"))
        for child in token.children or []:
            if child.type == "link_open":
                child.attrs |= {"target": "_blank", "rel": "noopener noreferrer nofollow"}


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


_parser = _Parser("js-default", {"breaks": True, "maxNesting": DEEPEST}).use(mathematics)
# A definition such as `[1]: https://…` would vanish, and with it a source to check.
_parser.disable("reference")
_parser.core.ruler.before("inline", "extra_cells", _keep_extra_cells)
_parser.core.ruler.push("fit_for_page", _fit_for_page)
_parser.block.ruler.before("table", "time", _watch_time, {"alt": ["paragraph", "blockquote"]})
_parser.inline.ruler.before("text", "time", _watch_time)
_parser.add_render_rule("formula", _formula)
_parser.add_render_rule("fence", _code)
_parser.add_render_rule("code_block", _code)
_parser.add_render_rule("image", _image)
