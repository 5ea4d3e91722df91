"""A set as a file.

In a CSV, text that a spreadsheet would run as a formula gets an apostrophe, which an import takes
off. If `prompt` has been edited, it replaces the last user turn of `messages`. An export is
imported whole, with no draw among a conversation's calls.
"""

import json
from collections.abc import Iterator

from django.db.models import Count, Q, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import Exact
from django.http import StreamingHttpResponse

from common.errors import Conflict
from common.json_lines import lines_response
from common.spreadsheets import csv_response
from replay_sets.items import CSV_COLUMNS, JSON_COLUMNS, Item, last_question
from replay_sets.models import ReplaySet
from replay_sets.services import items_of

# A CSV export has each of these only if a prompt needs it.
OPTIONAL_COLUMNS = {
    "count": Q(count__gt=1),
    "conversation_id": Q(conversation_id__gt=0),
    "tool_choice": Q(tool_choice__isnull=False),
    "model_labelled": Q(model_labelled=True),
    "metadata": ~Q(Exact(Cast("metadata", TextField()), "{}")),
}


def as_json_lines(replay_set: ReplaySet) -> StreamingHttpResponse:
    return lines_response(_filename(replay_set, "jsonl"), map(Item.line, items_of(replay_set)))


def as_csv(replay_set: ReplaySet) -> StreamingHttpResponse:
    """For a spreadsheet. `prompt` is the last user turn of `messages`, there to read and edit."""
    uses = replay_set.prompts.aggregate(
        **{f"with_{name}": Count("pk", filter=used) for name, used in OPTIONAL_COLUMNS.items()}
    )
    optional = [name for name in OPTIONAL_COLUMNS if uses[f"with_{name}"]]
    rows = (_cells(item, optional) for item in items_of(replay_set))
    return csv_response(_filename(replay_set, "csv"), [*CSV_COLUMNS, *optional], rows)


def _cells(item: Item, optional: list[str]) -> Iterator[str | int]:
    yield from (item.key, item.category, last_question(item.messages), item.reference)
    for name in (*JSON_COLUMNS, *optional):
        value = getattr(item, name) or ""
        yield value if isinstance(value, str | int) else json.dumps(value, ensure_ascii=False)


def _filename(replay_set: ReplaySet, suffix: str) -> str:
    if replay_set.status != ReplaySet.Status.READY:
        raise Conflict(f"The set is {replay_set.status}, so it has no prompts to export.")
    return f"replay-set-{replay_set.pk}.{suffix}"
