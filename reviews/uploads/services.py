"""Answers from a team's own pipeline, stored as an arm that is never called."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Annotated, Any

import pydantic
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone
from pydantic import AliasChoices, Field

from accounts import audit
from accounts.models import User
from common.bulk import WORTH_ANALYZING, analyze, insert_rows
from common.spreadsheets import restored
from models_registry.models import Arm, Provider
from models_registry.naming import free_name, lock_names
from models_registry.wire.application.answers import Text, UnreadableAnswer, describe, read_answer
from models_registry.wire.control_tokens import mentions
from models_registry.wire.messages import text_of
from models_registry.wire.types import Outcome
from replay_sets.models import ReplaySet
from replay_sets.reading.errors import Unreadable
from replay_sets.reading.files import Source, suffix_of
from replay_sets.reading.messages import conversation
from replay_sets.reading.tables import Expected
from replay_sets.reading.values import column_name
from replay_sets.services import items_of
from reviews.models import Answer, Run
from reviews.workloads import require_usable

PROVIDER = "Uploaded answers"
MOST_BYTES = 200 * 2**20
MOST_REPEATS = 10
BATCH = WORTH_ANALYZING - 1  # the table is analyzed once, at the end
SEVERAL_ARMS = "The `arm` column names several models. Upload each model's rows apart."
PROMPT_NAMES = ("id", "prompt_id", "uid", "prompt")
TEXT_NAMES = ("text", "answer", "output", "response")
COLUMNS = Expected(
    headers=frozenset(TEXT_NAMES),
    numbers=frozenset(
        {"ttft_ms", "total_ms", "input_tokens", "cached_tokens", "output_tokens", "cost_usd"}
    ),
    exported=({"prompt", "repeat", "text"},),
)

Milliseconds = Annotated[float, Field(ge=0, le=1e9)]


def _calls_as_json(given: Any) -> str | None:
    try:
        [turn] = conversation([{"role": "assistant", "tool_calls": given}], [])
    except Unreadable as error:
        raise ValueError(error.message.removesuffix(".")) from None
    return json.dumps(turn["tool_calls"]) if "tool_calls" in turn else None


class Row(pydantic.BaseModel):
    """What a row holds besides an application's answer. The names are those of an export."""

    model_config = pydantic.ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    prompt: Text = Field(validation_alias=AliasChoices(*PROMPT_NAMES))
    tool_calls: Annotated[str | None, pydantic.BeforeValidator(_calls_as_json)] = None
    arm: Text = ""
    outcome: Outcome | None = None
    ttft_ms: Milliseconds | None = None
    total_ms: Milliseconds | None = None


Columns = dict[str, Any]  # of one `Answer`


@transaction.atomic
def upload_answers(*, name: str, replay_set: ReplaySet, file: UploadedFile, actor: User) -> Arm:
    """Every prompt needs as many answers as the others, so that no failure can be left out."""
    require_usable(replay_set)
    lock_names()
    arm = Arm(name=name, provider=uploads_provider(), model=name, vision=True, tools=True)
    arm.full_clean(exclude=["model"], validate_constraints=False)  # only the name was typed
    arm.save()
    try:
        count = _store(arm, replay_set, _answers(replay_set, file))
    except Unreadable as error:
        raise ValidationError({"file": str(error)}) from None
    audit.record(actor, "arm.uploaded", arm, replay_set=str(replay_set), answers=count)
    return arm


def uploads_provider() -> Provider:
    name = {"name": free_name(Provider, PROVIDER)}
    return Provider.objects.get_or_create(name, kind=Provider.Kind.UPLOADED)[0]


def _store(arm: Arm, replay_set: ReplaySet, answers: Iterator[Columns]) -> int:
    """A batch at a time, so that the file is never in memory. Returns how many there were."""
    run, count, now = Run.objects.create(arm=arm, replay_set=replay_set), 0, timezone.now()
    while batch := list(islice(answers, BATCH)):
        columns = {name: [answer[name] for answer in batch] for name in batch[0]}
        if not count:
            run.model_version = columns["model_version"][0]
        run.uploaded_repeats = max(run.uploaded_repeats, max(columns["repeat"]) + 1)
        insert_rows(Answer, columns, run=run, finished_at=now)
        count += len(batch)
    run.save()
    if count >= WORTH_ANALYZING:
        analyze(Answer)
    return count


def _answers(replay_set: ReplaySet, file: UploadedFile) -> Iterator[Columns]:
    """Rows about prompts that the set does not hold are passed over."""
    if (file.size or 0) > MOST_BYTES:
        raise Unreadable(f"The file is over the limit of {MOST_BYTES // 2**20} MB.")
    prompts = replay_set.prompts.filter(purged=False).order_by("pk")
    if not (by_key := dict(prompts.values_list("key", "pk"))):
        raise Unreadable("The prompt set has no prompt left to answer.")
    by_text, mentioned = {}, {}
    for item in items_of(replay_set):
        by_text[hash(text_of(item.messages[-1]).strip())] = by_key[item.key]
        mentioned[by_key[item.key]] = mentions(item.messages)
    counts, arms = Counter[int](), set()
    for place, record in Source(file.open("rb"), suffix_of(file.name or ""), COLUMNS):
        with _naming_the_row(place):
            cells = _cells(record)
            row = Row.model_validate(cells)
        # A prompt may be named as a set's CSV export shows it.
        names = (row.prompt.strip(), restored(row.prompt).strip())
        if pk := next(filter(None, (by_key.get(n) or by_text.get(hash(n)) for n in names)), None):
            arms.add(row.arm)
            if len(arms) > 1:
                raise Unreadable(SEVERAL_ARMS)
            if counts[pk] == MOST_REPEATS:
                raise Unreadable(f"{place}: a prompt has more than {MOST_REPEATS} answers.")
            with _naming_the_row(place):
                answer = _answer_columns(row, cells, mentioned[pk])
            yield answer | {"prompt_id": pk, "repeat": counts[pk]}
            counts[pk] += 1
    _require_even({key: counts[pk] for key, pk in by_key.items()})


def _require_even(counts: dict[str, int]) -> None:
    repeats = max(1, *counts.values())
    if short := [key for key, count in counts.items() if count < repeats]:
        raise Unreadable(
            f"Each prompt needs {repeats} answer{'s' * (repeats > 1)}, but {len(short):,} of"
            f" {len(counts):,} have fewer: “{short[0]}” has {counts[short[0]]}. Name each prompt by"
            " its `id` in the set's export, and give a failed call a row with its `outcome`."
        )


def _cells(record: Any) -> dict[str, Any]:
    """Those that are filled, by the column's name."""
    named = {column_name(k): v for k, v in record.items()} if isinstance(record, dict) else {}
    if not named.keys() & {*TEXT_NAMES, "tool_calls", "outcome"}:
        raise UnreadableAnswer("it has no answer. Put that in a field named `text`.")
    return {name: value for name, value in named.items() if value not in (None, "")}


@contextmanager
def _naming_the_row(place: str) -> Iterator[None]:
    try:
        yield
    except pydantic.ValidationError as error:
        raise Unreadable(f"{place}: {describe(error)}") from None
    except UnreadableAnswer as error:
        raise Unreadable(f"{place}: {error}") from None


def _answer_columns(row: Row, cells: dict[str, Any], mentioned: str) -> Columns:
    """With the outcome that the rest implies."""
    text = next((cells[name] for name in TEXT_NAMES if name in cells), "")
    lists = {name: _as_list(cells[name]) for name in ("sources", "steps") if name in cells}
    reply = read_answer(cells | lists | {"text": text}, lambda: mentioned)
    implied = Outcome.OK if row.tool_calls else reply.outcome
    return {
        **row.model_dump(include={"tool_calls", "ttft_ms", "total_ms"}),
        **vars(reply.usage),
        "outcome": implied if row.outcome in (None, Outcome.OK) else row.outcome,
        "text": reply.text,
        "sources": json.dumps(reply.sources),
        "steps": json.dumps(reply.steps),
        "model_version": reply.model_version,
    }


def _as_list(cell: Any) -> Any:
    """A table's cell holds a list as JSON. Any other text in it is one item."""
    if not isinstance(cell, str):
        return cell
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(cell), list):
            return items
    return [cell]
