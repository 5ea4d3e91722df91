"""Finding the opening that a workload's prompts share, and marking it for a vendor's cache.

Nothing else is marked, so no surcharge is paid for writing what would not be read again.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any

import orjson

from models_registry.wire.messages import SYSTEM_ROLES, estimate_input, parts
from models_registry.wire.text import BYTES_PER_TOKEN
from models_registry.wire.types import Message, Request, SharedPrefix, Target

LEAST_TOKENS = 512  # no vendor caches fewer
LEAST_BYTES = LEAST_TOKENS * BYTES_PER_TOKEN
ANTHROPIC_MARK = {"cache_control": {"type": "ephemeral"}}
OPENAI_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}
# Left to themselves, these write each whole prompt to the cache, at a surcharge.
OPENAI_WITH_MARKS = re.compile(r"(^|/)gpt-(5\.[6-9]|[6-9])")

# Where a prefix ends, as in SharedPrefix: a turn, a part of it, and an offset in that part's text.
Place = tuple[int, int, int]
AFTER_TOOLS = (0, 0, 0)


def count_prefixes(conversations: Iterable[Request]) -> dict[int, int]:
    """How many of these requests open with each prefix that several have, by its hash."""
    found = Counter(digest for request in conversations for digest, *_ in _prefixes(request))
    return {digest: count for digest, count in found.items() if count > 1}


def shared_prefix(request: Request, counts: Mapping[int, int]) -> SharedPrefix | None:
    """The longest prefix that is worth a cache entry of its own."""
    best, best_size, best_count = None, 0, 0
    for digest, size, place in _prefixes(request):
        if not (count := counts.get(digest)):
            break
        # A few prompts that happen to share one more line would only split the entry.
        if best is None or count == best_count or size - best_size >= LEAST_BYTES:
            best, best_size, best_count = place, size, count
    if best is None:
        return None
    return SharedPrefix(*best, share=min(best_size / BYTES_PER_TOKEN / estimate_input(request), 1))


def may_share(request: Request) -> bool:
    return next(_prefixes(request), None) is not None


def _prefixes(request: Request) -> Iterator[tuple[int, int, Place]]:
    """The hash, bytes and end of each prefix that could be marked, shortest first.

    One ends with the tools, with a part of the system prompt, or with a line of a long prompt.
    """
    tools = orjson.dumps(request.tools) if request.tools else b""
    digest, size = hash(tools), len(tools)
    if tools:
        yield digest, size, AFTER_TOOLS
    for turn, message in enumerate(_in_stable_order(request.messages), -len(request.messages)):
        role = message["role"]
        digest = hash((digest, role, str(message.get("tool_calls"))))
        for number, part in enumerate(parts(message)):
            text = part.get("text", "")
            end, last_word_end = 0, len(text.rstrip())
            digest = hash((digest, "" if text else str(part)))
            for line in text.splitlines(keepends=True):
                digest, end = hash((digest, line)), end + len(line)
                size += len(line.encode(errors="replace"))
                ends_system = role in SYSTEM_ROLES and end >= last_word_end
                can_end = role in (*SYSTEM_ROLES, "user") and line.strip()
                if can_end and (ends_system or size >= LEAST_BYTES):
                    yield digest, size, (turn, number, end)


def _in_stable_order(messages: list[Message]) -> list[Message]:
    """Some formats move a late system turn to the front, ahead of all but the opening ones."""
    opening = list(takewhile(lambda turn: turn["role"] in SYSTEM_ROLES, messages))
    has_late = any(turn["role"] in SYSTEM_ROLES for turn in messages[len(opening) :])
    return opening if has_late else messages


def marked(request: Request, mark: dict[str, Any]) -> list[Message]:
    """The messages, with the shared prefix ending in a text part that carries `mark`."""
    shared, messages = request.shared_prefix, list(request.messages)
    if not (shared and shared.turn):
        return messages
    content = list(parts(messages[shared.turn]))
    text = content[shared.part]["text"]
    rest = text[shared.end :]
    pieces = [text[: shared.end], rest] if rest.strip() else [text]
    first, *others = ({"type": "text", "text": piece} for piece in pieces)
    content[shared.part : shared.part + 1] = [first | mark, *others]
    messages[shared.turn] = messages[shared.turn] | {"content": content}
    return messages


def for_openai_format(target: Target, request: Request) -> tuple[list[Message], dict[str, Any]]:
    """The messages and any further fields, for the models that cache only what is marked."""
    is_claude = "claude" in target.model.lower() and target.kind == "openai"  # at a gateway
    takes_marks = is_claude or OPENAI_WITH_MARKS.search(target.model)
    if not (takes_marks and target.takes_cache_marks) or estimate_input(request) < LEAST_TOKENS:
        return request.messages, {}
    if is_claude:
        return marked(request, ANTHROPIC_MARK), {}
    if any("provider_state" in turn for turn in request.messages):
        return request.messages, {}  # in a tool loop, each turn reads what the last one wrote
    if request.shared_prefix and not request.shared_prefix.turn:
        return request.messages, {}  # only the tools are shared, and a tool takes no mark
    return marked(request, OPENAI_MARK), {"prompt_cache_options": {"mode": "explicit"}}
