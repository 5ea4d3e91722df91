"""Making a prompt of a request, by taking out of it each field that is understood."""

import re
from collections import Counter
from itertools import chain, count
from string import ascii_uppercase
from typing import Any

from models_registry.wire.messages import SYSTEM_ROLES, parts, text_of
from models_registry.wire.types import Message
from replay_sets import limits
from replay_sets.items import Item, last_question, with_last_question
from replay_sets.reading import values
from replay_sets.reading.errors import LeftOut, Unreadable
from replay_sets.reading.messages import conversation, holds_turns
from replay_sets.reading.tools import take_response_format, take_tools
from replay_sets.reading.values import Fields

SYSTEM_FIELDS = ("system", "system_prompt", "instructions")
CHOICE_FIELDS = ("choices", "options")
STARTS_AS_TURNS = re.compile(r"""\s*\[\s*\{\s*['"](role|content|from)['"]\s*:""")


def take_prompt(
    request: Fields, notes: Counter[str], unread: list[str]
) -> tuple[Item, list[Message]]:
    """The prompt, and the turns of the logged final answer that were taken off it."""
    if request.pop("previous_response_id", None):
        raise LeftOut("its earlier turns are not in the file")
    turns = request.pop("messages", None)
    if turns in (None, "", []):
        turns = _take_turns(request, notes)
    messages, answer = conversation(turns, unread), []
    while messages and messages[-1]["role"] == "assistant":
        answer.append(messages.pop())
    if answer:
        notes["had a logged final answer taken off"] += 1
    _require_a_question(messages)
    item = Item(messages=messages)
    if request:
        item.messages = _take_system(request, messages, unread) + messages
        if choices := _take_choices(request):
            item.messages = with_last_question(
                item.messages, f"{last_question(messages)}\n\n{choices}"
            )
            notes["had their choices listed below the question, as A), B) and so on"] += 1
        item.tools, item.tool_choice = take_tools(request, unread)
        item.response_format = take_response_format(request, unread)
    if (size := item.size) > limits.PROMPT_CHARACTERS:
        raise Unreadable(
            f"the prompt has {size:,} characters, and the limit is {limits.PROMPT_CHARACTERS:,}."
        )
    return item, answer[::-1]


def _take_turns(request: Fields, notes: Counter[str]) -> list[Any]:
    """From `prompt`. Some data sets keep their turns there, or their whole request."""
    prompt = request.pop("prompt", None)
    if isinstance(prompt, list) and prompt and isinstance(prompt[0], dict):
        return prompt
    if not isinstance(found := values.unpacked(prompt), str):
        if holds_turns(found):
            return found
        if isinstance(found, dict) and holds_turns(found.get("messages")):
            request |= found
            return request.pop("messages")
    elif STARTS_AS_TURNS.match(found):
        notes["started as a list of turns does, but were no whole list, so they stay text"] += 1
    return [{"role": "user", "content": "" if prompt is None else values.text(prompt, "prompt")}]


def _require_a_question(messages: list[Message]) -> None:
    reason = "it has no user turn"
    for turn in messages:
        if turn["role"] == "user":
            reason = "its prompt is empty"
            for part in parts(turn):
                if part.get("text", "image").strip():
                    return
    raise LeftOut(reason)


def _take_system(request: Fields, messages: list[Message], unread: list[str]) -> list[Message]:
    """The system prompts given beside the turns. A logger may have put one among them too."""
    found: list[Message] = []
    for name in SYSTEM_FIELDS:
        if given := request.pop(name, None):
            said = [text_of(turn) for turn in found + messages if turn["role"] in SYSTEM_ROLES]
            turns = conversation([{"role": "system", "content": given}], unread)
            found += (turn for turn in turns if text_of(turn) not in said)
    return found


def _take_choices(request: Fields) -> str:
    """A multiple-choice question's answers, one a line. A logged reply's `choices` are none."""
    for name in filter(request.get, CHOICE_FIELDS):
        labels: Any = chain(ascii_uppercase, count(len(ascii_uppercase) + 1))
        match values.unpacked(request[name]):
            case {"text": list(choices), "label": list(own)} if len(own) == len(choices):
                labels = own
            case dict(labelled) if all(len(label) == 1 for label in labelled):
                labels, choices = labelled, list(labelled.values())
            case list(choices):
                pass
            case _:
                continue
        if choices and all(isinstance(choice, str | int | float) for choice in choices):
            del request[name]
            lines = (f"{label}) {choice}" for label, choice in zip(labels, choices, strict=False))
            return values.as_text("\n".join(lines))
    return ""
