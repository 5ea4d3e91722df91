"""A prompt's metadata: the other columns of its row, which an application gets with it."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

Metadata = dict[str, Any]

# Names for what differs between any two requests: an id of their own, a row's number or a time.
STAMP = re.compile(
    r"(?:x?request|req|call|span|parent(?:span|run)?|run|event|log|message|msg|record|row|response"
    r"|completion|generation|observation|correlation)?(?:id|u?uid|guid)"
    r"|(?:row|line)(?:no|number|index)?|index|idx|no|nr|unnamed\d+|indexlevel\d+|"
    r"|(?:ts|time|date|datetime|timestamp|created|updated"
    r"|(?:created|updated|logged|received|sent|start|started|end|ended|finished|completed|inserted"
    r"|submitted|recorded|request|requested|event|log)(?:at|ts|time|timestamp))(?:utc|ms|unix)?"
)


def letters_of(name: str) -> str:
    """A name without case or punctuation, so that `requestId` and `Request ID` are one."""
    return re.sub(r"[\W_]+", "", name.lower())


def without_stamps(metadata: Metadata) -> Metadata:
    """What tells two prompts with one text apart: a `customer_id`, but no `request_id`."""
    return {name: value for name, value in metadata.items() if not _is_stamp(name)}


@lru_cache(4096)
def _is_stamp(name: str) -> bool:
    return bool(STAMP.fullmatch(letters_of(name)))


def texts_in_metadata(metadata: Metadata) -> Iterator[str]:
    """Each text that `with_changed_texts` asks about."""
    texts: list[str] = []

    def note(text: str) -> str:
        texts.append(text)
        return text

    with_changed_texts(metadata, note)
    return iter(texts)


def with_changed_texts(value: Any, change: Callable[[str], str], name: str = "") -> Any:
    """A copy with its names, texts and numbers changed, as by scrubbing.

    `change` gets a value after its name, as in `phone: 4155550123`. Alone, many can't be known
    for private.
    """
    if isinstance(value, dict):
        return {change(key): with_changed_texts(each, change, key) for key, each in value.items()}
    if isinstance(value, list):
        return [with_changed_texts(each, change, name) for each in value]
    if value is None or isinstance(value, bool):
        return value
    label = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip()
    if (changed := change(line := f"{label}: {value}")) == line:
        return value
    changed = changed.split(": ", 1)[-1]
    if isinstance(value, str):
        return changed
    if changed == str(value):  # only the name was changed
        return value
    return int(changed) if re.fullmatch("[1-9][0-9]{0,17}", changed) else changed
