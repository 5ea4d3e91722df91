"""A provider's key and extra headers: checking the headers, and keeping both out of messages."""

import re
from collections.abc import Iterator

from models_registry.wire.types import Target

NAME = re.compile(r"[a-zA-Z0-9!#$%&'*+.^_`|~-]{1,100}")
VALUE = re.compile(r"[ -~]{1,8192}")
MOST_HEADERS = 20
# These say how the request and its reply travel, so another value would break the call.
RESERVED = (
    "content-type", "content-length", "content-encoding", "accept-encoding", "transfer-encoding",
    "connection", "upgrade", "expect",
)  # fmt: skip
SHORT_SECRET = 8  # a shorter one, such as a local server's key "x", is also part of many words
SHORTEST_SECRET_HEADER = 4


def checked_headers(given: dict[str, str] | str) -> dict[str, str]:
    """By lower-case name, from an object or from lines of `Name: value`.

    An error never quotes a value, or a bad name, which may be a value in the wrong place.
    """
    headers: dict[str, str] = {}
    for number, (name, value) in enumerate(_pairs(given), 1):
        name = name.strip().lower()
        if not NAME.fullmatch(name):
            raise ValueError(f"Header {number} needs a name of one word, as in Name: value.")
        if not (isinstance(value, str) and VALUE.fullmatch(value := value.strip(" \t"))):
            raise ValueError(f"The value of {name} must be one line of ASCII text.")
        if name in RESERVED:
            raise ValueError(f"Unseat sets {name} itself.")
        if name in headers:
            raise ValueError(f"The header {name} is given twice.")
        headers[name] = value
    if len(headers) > MOST_HEADERS:
        raise ValueError(f"Give at most {MOST_HEADERS} headers.")
    return headers


def _pairs(given: dict[str, str] | str) -> Iterator[tuple[str, object]]:
    if isinstance(given, dict):
        yield from given.items()
        return
    for line in filter(str.strip, given.splitlines()):
        name, colon, value = line.partition(":")
        yield name if colon else "", value


def without_secrets(text: str, target: Target) -> str:
    """Providers quote what they refuse: a whole value, or the token after a word like Bearer."""
    values = (each for _, value in target.headers for each in (value, value.split()[-1]))
    masks = {value: "[header]" for value in values if len(value) >= SHORTEST_SECRET_HEADER}
    masks |= {target.api_key: "[key]"} if target.api_key else {}
    for secret in sorted(masks, key=len, reverse=True):
        pattern = re.escape(secret)
        whole_word = rf"(?<!\w){pattern}(?!\w)"
        text = re.sub(pattern if len(secret) >= SHORT_SECRET else whole_word, masks[secret], text)
    return text
