"""Making a prompt of a request, by taking out of it each field that is understood.

A logged final answer is taken off. So is a prefilled start of one, since many models refuse it.
`choices` or `options` are listed below the question.
"""

import re
from collections import Counter
from itertools import chain, count, islice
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
# A choice's own label, as in `A. `, `(a)` or `1)`. `1.5` and `1:2` have none.
LABEL = re.compile(r"\s*\(?([A-Za-z](?=[.:)])|\d+(?=\)|[.:]\s))")
PREFILL = (
    "had a prefill taken off: their request ended with an assistant turn for the model to"
    " continue, which many models refuse"
)
STARTS_AS_TURNS = re.compile(r"""\s*\[\s*\{\s*['"](role|content|from)['"]\s*:""")


def take_prompt(
    request: Fields, notes: Counter[str], unread: list[str], *, as_sent: bool
) -> tuple[Item, list[Message]]:
    """The prompt, and the turns of the logged final answer that were taken off it.

    A request `as_sent` holds no answer, so a last turn of the assistant's is a prefill.
    """
    if request.pop("previous_response_id", None):
        raise LeftOut("its earlier turns are not in the file")
    turns = request.pop("messages", None)
    if turns in (None, "", []):
        turns = _take_turns(request, notes)
    messages, answer = conversation(turns, unread), []
    while messages and messages[-1]["role"] == "assistant":
        answer.append(messages.pop())
    if answer and (as_sent or _marks_a_prefill(request, unread)):
        notes[PREFILL] += 1
        answer = []
    elif answer:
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


def _marks_a_prefill(request: Fields, unread: list[str]) -> bool:
    """vLLM marks one on the request, and Mistral, DeepSeek and Kimi on the turn."""
    return bool(request.get("continue_final_message")) or "prefix" in unread or "partial" in unread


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
        # A number is no system prompt. It stays in the request, and so is named.
        if not isinstance(request.get(name), int | float) and (given := request.pop(name, None)):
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
            return values.as_text("\n".join(_labelled(list(islice(labels, len(choices))), choices)))
    return ""


def _labelled(labels: list[Any], choices: list[Any]) -> list[str]:
    """Choices that are already lettered or numbered in order stay as they are written."""
    own = [found[1].upper() if (found := LABEL.match(str(each))) else "" for each in choices]
    numbers = range(1, len(choices) + 1)
    if own in ([str(label).upper() for label in labels], list(map(str, numbers))):
        return choices
    return [f"{label}) {choice}" for label, choice in zip(labels, choices, strict=True)]
