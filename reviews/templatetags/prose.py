"""Prompts and answers on a page. Pages that use these also link `css/prose.css`."""

from dataclasses import dataclass
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from replay_sets.models import Prompt
from replay_sets.reading.values import as_text
from reviews.models import Answer
from reviews.rendering import answer_text
from reviews.rendering.conversation import Part, Turn, turns
from reviews.rendering.direction import direction
from reviews.rendering.markdown import plain, render

register = template.Library()

OPEN_TURNS = 3
LONG_TURN = 6000  # characters; a longer one shows its start and end, where instructions stand
EDGE = 1500
SHORT_INSTRUCTIONS = 400


@dataclass(frozen=True)
class ShownTurn:
    turn: Turn
    folded: bool
    body: list[SafeString]


@register.filter
def markdown(text: str) -> SafeString:
    return render(text)


register.filter("as_written", plain)
register.filter("direction", direction)
register.filter("as_text", as_text)


@register.filter
def is_short(value: Any) -> bool:
    """Whether it can stand unfolded."""
    return len(as_text(value)) <= SHORT_INSTRUCTIONS


@register.filter
def answer(stored: Answer) -> SafeString:
    """An answer with its tool calls, unmasked."""
    return render(answer_text(stored.text, stored.tool_calls))


@register.filter
def opening(prompt: Prompt) -> str:
    """How the last user turn begins, to name the prompt in a list."""
    asked = [turn.text for turn in turns(prompt) if turn.role == "user" and turn.text.strip()]
    return Truncator(asked[-1][:200].strip()).chars(90) if asked else f"Prompt {prompt.key}"


@register.inclusion_tag("review/conversation.html")
def conversation(prompt: Prompt) -> dict[str, Any]:
    """The request, with its last turns open and whatever came before them folded."""
    every = turns(prompt)
    setup = [turn for turn in every if turn.role in ("setting", "system", "developer")]
    talk = [turn for turn in every if turn.role not in ("setting", "system", "developer")]
    earlier = talk[:-OPEN_TURNS] if len(talk) > OPEN_TURNS + 1 else []
    return {
        "setup": [_shown(t, folded=len(t.text) > SHORT_INSTRUCTIONS) for t in setup],
        "earlier": [_shown(turn, folded=False) for turn in earlier],
        "latest": [_shown(turn, folded=False) for turn in talk[len(earlier) :]],
    }


def _shown(turn: Turn, folded: bool) -> ShownTurn:
    return ShownTurn(turn, folded, [_part(turn.role, part) for part in turn.parts])


def _part(role: str, part: Part) -> SafeString:
    text = part.text
    if part.image:
        return format_html('<img src="{}" alt="An image in the prompt">', part.image)
    if len(text) > LONG_TURN:
        return format_html(
            '{}<details class="middle"><summary>{} more characters</summary>{}</details>{}',
            plain(text[:EDGE]),
            f"{len(text) - 2 * EDGE:,}",
            plain(text[EDGE:-EDGE]),
            plain(text[-EDGE:]),
        )
    if role in ("setting", "tool"):
        return format_html("<pre>{}</pre>", text)
    # People paste code and logs without fences, which Markdown would garble.
    return render(text) if role == "assistant" or "```" in text else plain(text)
