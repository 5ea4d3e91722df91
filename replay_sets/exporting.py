"""A set as a file."""

import json
from collections.abc import Iterator

from django.db.models import Max
from django.http import StreamingHttpResponse

from common.errors import Conflict
from common.json_lines import lines_response
from common.spreadsheets import csv_response
from replay_sets.items import CSV_COLUMNS, JSON_COLUMNS, Item, last_question
from replay_sets.models import ReplaySet
from replay_sets.services import items_of


def as_json_lines(replay_set: ReplaySet) -> StreamingHttpResponse:
    return lines_response(_filename(replay_set, "jsonl"), map(Item.line, items_of(replay_set)))


def as_csv(replay_set: ReplaySet) -> StreamingHttpResponse:
    """For reading in a spreadsheet. `messages` keeps the exact text that `prompt` may not."""
    most = replay_set.prompts.aggregate(
        count=Max("count", default=1), conversation_id=Max("conversation_id", default=0)
    )
    numbers = [name for name, value in most.items() if value != getattr(Item, name)]
    rows = (_cells(item, numbers) for item in items_of(replay_set))
    return csv_response(_filename(replay_set, "csv"), [*CSV_COLUMNS, *numbers], rows)


def _cells(item: Item, numbers: list[str]) -> Iterator[str | int]:
    yield from (item.key, item.category, last_question(item.messages), item.reference)
    for name in JSON_COLUMNS:
        yield json.dumps(value, ensure_ascii=False) if (value := getattr(item, name)) else ""
    yield from (getattr(item, name) or "" for name in numbers)


def _filename(replay_set: ReplaySet, suffix: str) -> str:
    if replay_set.status != ReplaySet.Status.READY:
        raise Conflict(f"The set is {replay_set.status}, so it has no prompts to export.")
    return f"replay-set-{replay_set.pk}.{suffix}"
