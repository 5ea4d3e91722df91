"""Telling which of a row's other fields are its prompt's metadata.

Metadata is what the caller knew when it asked, such as a customer's plan. What the row says of the
call that was then made is left out: it would make every row a different prompt, hand an
application the answer, and tell a reviewer which model wrote what.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import orjson

from models_registry.wire.text import storable
from replay_sets import limits
from replay_sets.metadata import Metadata, letters_of
from replay_sets.reading.conversation_ids import names_an_id
from replay_sets.reading.errors import Unreadable
from replay_sets.reading.unread import open_up
from replay_sets.reading.values import BLANKS, Fields, clean, mapping

# Each of these matches a name without its case and punctuation.
REQUEST = (
    "(?:column)?(?:prompt|messages)|text|system(?:prompt)?|instructions|tools|toolchoice|functions"
    "|functioncall|responseformat|outputconfig|outputformat|choices|options|kwargs|assert|threshold"
)
SETTINGS = (
    "temperature|top[pk]|minp|n|seed|stop(?:sequences)?|(?:frequency|presence|repetition)penalty"
    "|logitbias|(?:top)?logprobs|reasoning(?:effort|content)?|thinking(?:config|budget)?|verbosity"
    "|paralleltoolcalls|servicetier|stream(?:options)?|store|include|truncation|modalities"
    "|prediction|promptcache.+|cachecontrol|safetysettings|candidatecount|responsemimetype"
    "|continuefinalmessage|addgenerationprompt|chattemplatekwargs|extrabody|timeout|maxretries"
)
ANSWER = (
    "(?:model|llm|ai|bot|assistant|actual|logged|final|generated|gold|correct|expected|reference)?"
    "(?:answer|output|response|completion|reply|generation)s?(?:text|message|[ab])?"
    "|assistant|toolcalls|expected|groundtruths?|solution|chosen|rejected"
    "|(?:finish|stop)reason|error|(?:http|status)code|httpstatus|score|scores|rating|feedback"
)
MODEL = (
    "(?:llm|ai|response|request)?model(?:name|id|version|group|parameters|params|[ab])?|llm|arm"
    "|providers?|deployment|(?:system)?fingerprint|api(?:base|version)|baseurl"
)
MEASURES = (
    "(?:total|response|request|llm)?(?:latency|duration|elapsed|ttft)(?:ms|s|sec|seconds)?"
    "|(?:response|processing)time(?:ms|s|sec|seconds)?|totalms|timetofirsttoken(?:ms)?|.*tokens"
    "|tokencount|(?:token)?usage|(?:total|response|llm)?cost(?:usd)?|cachehit"
)
CREDENTIALS = "apikey|authorization|(?:extra)?headers|cookies?"
OF_THE_CALL = re.compile("|".join([REQUEST, SETTINGS, ANSWER, MODEL, MEASURES, CREDENTIALS]))
# What frameworks and loggers add for their own use, by how the names start.
BOOKKEEPING = re.compile(
    r"(?i)__|_type$|(?:ls|lc|langchain|langgraph|langsmith|langfuse|litellm|checkpoint)_"
    r"|user_api_key|revision_id$|hidden_params$"
)
OF_A_SPAN = ("attributes", "resourceattributes", "scope")  # Langfuse puts these among the metadata
TOO_LARGE = f"its metadata is over the limit of {limits.METADATA_BYTES:,} bytes, as JSON."


@dataclass(frozen=True)
class Places:
    """Where a kind of row has its metadata."""

    holders: tuple[str, ...]
    """Objects whose own fields are metadata."""
    columns: tuple[str, ...] | None = None
    """In a logger's row, the only other fields that are. Elsewhere, any may be."""


ANYWHERE = Places(("metadata", "meta", "vars"))
IN_A_LOGGERS_ROW = Places(("metadata", "extra.metadata"), ("userid", "user_id"))
IN_LITELLM = Places(("metadata.requester_metadata", "metadata.spend_logs_metadata"), ("end_user",))
# Where a column that an admin names is looked for, if the row has none of that name.
HOLDERS = (
    *ANYWHERE.holders, "extra.metadata", *IN_LITELLM.holders, "body.metadata", "params.metadata",
    "inputs", "input",
)  # fmt: skip


def take_metadata(
    fields: Fields, places: Places, as_written: dict[str, str], found: Metadata
) -> None:
    """Move a row's metadata to `found`, with each column under its name as written."""
    for holder in places.holders:
        open_up(fields, holder.partition(".")[0])
        open_up(fields, holder)
    for path, name in _metadata_among(tuple(fields), places):
        name = as_written.get(path, name) if name == path else name
        found[path if name in found else name] = fields.pop(path)


def take_exported(row: Fields, found: Metadata) -> None:
    """An export's metadata was chosen once already, and comes back whole."""
    open_up(row, "metadata")
    for path in [path for path in row if path.startswith("metadata.")]:
        found[path.removeprefix("metadata.")] = row.pop(path)


@lru_cache(256)  # most rows of a file have the same fields
def _metadata_among(paths: tuple[str, ...], places: Places) -> list[tuple[str, str]]:
    """The paths that lead to metadata, each with the name that it gets."""
    named = []
    for path in paths:
        prefixes = (*(f"{holder}." for holder in places.holders), "__metadata:")
        prefix = next(filter(path.startswith, prefixes), "")
        name = path.removeprefix(prefix)
        first = name.partition(".")[0]
        if places.columns is not None and (
            first.lower() in OF_A_SPAN or not (prefix or path in places.columns)
        ):
            continue
        is_noise = OF_THE_CALL.fullmatch(letters_of(first)) or BOOKKEEPING.match(name)
        # The ids of conversations have been used, and a replay must not join the real one.
        if name.strip() and not is_noise and not names_an_id(name):
            named.append((path, name))
    return named


def fitting(found: Metadata, unread: list[str]) -> Metadata:
    """As much as can be stored: over the limit, the largest values go. `unread` gets the rest."""
    kept = {}
    for name, value in found.items():
        if not _is_blank(value):
            with suppress(Unreadable):
                kept[_name(name)] = clean(value)
                continue
            unread.append(name)
    if _size(kept) > limits.METADATA_BYTES:
        room = limits.METADATA_BYTES
        for size, name in sorted((_size({name: value}), name) for name, value in kept.items()):
            if (room := room - size) < 0:
                del kept[name]
                unread.append(name)
    return kept


def whole(given: Any) -> Metadata:
    """Metadata that an admin asked for, which is refused if any of it can't be stored."""
    found = mapping(given, "metadata").items()
    kept = {_name(name): clean(value) for name, value in found if not _is_blank(value)}
    if _size(kept) > limits.METADATA_BYTES:
        raise Unreadable(TOO_LARGE)
    return kept


def _is_blank(value: Any) -> bool:
    return (value.strip() if isinstance(value, str) else value) in BLANKS


def _name(name: str) -> str:
    if len(name) > limits.LABEL_CHARACTERS:
        raise Unreadable(f"a name in its metadata is over {limits.LABEL_CHARACTERS} characters.")
    return storable(name)


def _size(metadata: Metadata) -> int:
    return len(orjson.dumps(metadata))
