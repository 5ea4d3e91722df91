"""A set as a file."""

import json
from collections.abc import Iterator

from django.http import StreamingHttpResponse

from accounts.errors import Conflict
from reviews.json_lines import lines_response
from reviews.models import ReplaySet
from reviews.replay_sets.items import Item, last_question
from reviews.replay_sets.services import items_of
from reviews.spreadsheets import csv_response

JSON_COLUMNS = ("messages", "tools", "response_format", "checks")


def as_json_lines(replay_set: ReplaySet) -> StreamingHttpResponse:
    return lines_response(_filename(replay_set, "jsonl"), map(Item.line, items_of(replay_set)))


def as_csv(replay_set: ReplaySet) -> StreamingHttpResponse:
    """For reading in a spreadsheet. `messages` keeps the exact text that `prompt` may not."""
    header = ["id", "category", "prompt", "reference", *JSON_COLUMNS]
    return csv_response(_filename(replay_set, "csv"), header, map(_cells, items_of(replay_set)))


def _cells(item: Item) -> Iterator[str]:
    yield from (item.key, item.category, last_question(item.messages), item.reference)
    for name in JSON_COLUMNS:
        yield json.dumps(value, ensure_ascii=False) if (value := getattr(item, name)) else ""


def _filename(replay_set: ReplaySet, suffix: str) -> str:
    if replay_set.status != ReplaySet.Status.READY:
        raise Conflict(f"The set is {replay_set.status}, so it has no prompts to export.")
    return f"replay-set-{replay_set.pk}.{suffix}"
