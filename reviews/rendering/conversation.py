"""A prompt's messages, tools and tool calls in a form that people and the judge can read."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from replay_sets.models import Prompt

# SVG is left out: it is a document, not a picture.
INLINE_IMAGE = re.compile(r"data:image/(?:png|jpe?g|gif|webp);base64,")


@dataclass(frozen=True)
class Part:
    """Text, or an image with the text that stands in for it."""

    text: str
    image: str = ""


@dataclass(frozen=True)
class Turn:
    role: str
    label: str
    parts: list[Part]

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts)


def transcript(prompt: Prompt) -> str:
    """The whole request as plain text, with a placeholder for each image."""
    return "\n\n".join(f"{turn.label}:\n{turn.text}" for turn in turns(prompt))


def turns(prompt: Prompt) -> list[Turn]:
    """The tools and the format that the request sets, then its messages."""
    settings = {
        "Tools available": prompt.tools,
        "Tool choice": prompt.tool_choice,
        "Required format": prompt.response_format,
    }
    found = [Turn("setting", name, [Part(_json(v))]) for name, v in settings.items() if v]
    tool_names: dict[str, str] = {}
    for message in prompt.messages:
        role, calls = message["role"], message.get("tool_calls") or []
        tool_names |= {call.get("id"): call["function"]["name"] for call in calls}
        label = role.capitalize()
        if role == "tool":
            label = f"Result of {tool_names.get(message.get('tool_call_id'), 'a tool')}"
        parts = _parts(message.get("content")) + [Part(_tool_call(call)) for call in calls]
        found.append(Turn(role, label, parts))
    return found


def answer_text(text: str, tool_calls: list[dict[str, Any]] | None) -> str:
    """An answer's text, then its tool calls."""
    return "\n\n".join(filter(None, [text, *map(_tool_call, tool_calls or [])]))


def _parts(content: str | list[dict[str, Any]] | None) -> list[Part]:
    if isinstance(content, str):
        return [Part(content)] if content else []
    return [_part(part) for part in content or []]


def _part(part: dict[str, Any]) -> Part:
    if "text" in part:
        return Part(part["text"])
    if part.get("type") != "image_url":
        return Part(f"[{part.get('type', 'attachment')}]")
    url = part["image_url"]["url"]
    if url.startswith("data:"):
        return Part("[image]", image=url if INLINE_IMAGE.match(url) else "")
    return Part(f"[image at {url}]")


def _tool_call(call: dict[str, Any]) -> str:
    """Without its id and with even spacing, since both differ by provider."""
    arguments = call["function"].get("arguments", "")
    with suppress(ValueError, RecursionError):  # broken JSON is shown as it was written
        arguments = _json(json.loads(arguments))
    fence = "`" * max([2, *map(len, re.findall("`+", arguments))]) + "`"
    return f"Calls the tool `{call['function']['name']}` with:\n{fence}json\n{arguments}\n{fence}"


def _json(value: Any) -> str:
    # Half a surrogate pair can be escaped in JSON, but not encoded for a page.
    return json.dumps(value, indent=2, ensure_ascii=False).encode(errors="replace").decode()
