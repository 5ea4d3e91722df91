"""Answers from a team's own pipeline, stored as an arm that is never called."""

import json
from collections import Counter
from collections.abc import Iterator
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
from models_registry.wire.control_tokens import mentions, visible_answer
from models_registry.wire.messages import text_of
from models_registry.wire.text import storable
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
SEVERAL_ARMS = "The `arm` column names several arms. Upload each arm's rows apart."
PROMPT_NAMES = ("id", "prompt_id", "uid", "prompt")
TEXT_NAMES = ("text", "answer", "output", "response")
COLUMNS = Expected(
    headers=frozenset(TEXT_NAMES),
    numbers=frozenset({"ttft_ms", "total_ms", "input_tokens", "cached_tokens", "output_tokens"}),
    exported=({"prompt", "repeat", "text"},),
)

Text = Annotated[str, pydantic.BeforeValidator(lambda v: storable(v) if isinstance(v, str) else v)]
Tokens = Annotated[int, Field(ge=0, le=10**9)]
Milliseconds = Annotated[float, Field(ge=0, le=1e9)]


def _calls_as_json(given: Any) -> str | None:
    try:
        [turn] = conversation([{"role": "assistant", "tool_calls": given}], [])
    except Unreadable as error:
        raise ValueError(error.message.removesuffix(".")) from None
    return json.dumps(turn["tool_calls"]) if "tool_calls" in turn else None


class Row(pydantic.BaseModel):
    """One answer. The names are those of an evaluation's export."""

    model_config = pydantic.ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    prompt: Text = Field(validation_alias=AliasChoices(*PROMPT_NAMES))
    text: Text = Field("", validation_alias=AliasChoices(*TEXT_NAMES))
    tool_calls: Annotated[str | None, pydantic.BeforeValidator(_calls_as_json)] = None
    arm: Text = ""
    outcome: Outcome | None = None
    ttft_ms: Milliseconds | None = None
    total_ms: Milliseconds | None = None
    input_tokens: Tokens = 0
    cached_tokens: Tokens = 0
    output_tokens: Tokens = 0
    model_version: Text = ""

    def as_answer(self, mentioned: str) -> "Row":
        """Without reasoning or control tokens, and with the outcome that the rest implies."""
        self.text = visible_answer(self.text, lambda: mentioned).text
        if self.outcome in (None, Outcome.OK):
            self.outcome = Outcome.OK if self.text.strip() or self.tool_calls else Outcome.EMPTY
        return self


Answered = tuple[int, int, Row]  # a prompt's id, which repeat this is, and the answer
STORED = [name for name in Row.model_fields if name not in ("prompt", "arm")]


@transaction.atomic
def upload_answers(*, name: str, replay_set: ReplaySet, file: UploadedFile, actor: User) -> Arm:
    """Every prompt needs as many answers as the others, so that no failure can be left out."""
    require_usable(replay_set)
    lock_names()
    provider, _ = Provider.objects.get_or_create(
        kind=Provider.Kind.UPLOADED, defaults={"name": free_name(Provider, PROVIDER)}
    )
    arm = Arm(name=name, provider=provider, model=name, vision=True, tools=True)
    arm.full_clean(exclude=["model"], validate_constraints=False)  # only the name was typed
    arm.save()
    try:
        count = _store(arm, replay_set, _answers(replay_set, file))
    except Unreadable as error:
        raise ValidationError({"file": str(error)}) from None
    audit.record(actor, "arm.uploaded", arm, replay_set=str(replay_set), answers=count)
    return arm


def _store(arm: Arm, replay_set: ReplaySet, answers: Iterator[Answered]) -> int:
    """A batch at a time, so that the file is never in memory. Returns how many there were."""
    run, count, now = Run.objects.create(arm=arm, replay_set=replay_set), 0, timezone.now()
    while batch := list(islice(answers, BATCH)):
        prompt_ids, repeats, rows = zip(*batch, strict=True)
        if not count:
            run.model_version = rows[0].model_version
        run.uploaded_repeats = max(run.uploaded_repeats, max(repeats) + 1)
        columns = {name: [getattr(row, name) for row in rows] for name in STORED}
        slots = {"prompt_id": prompt_ids, "repeat": repeats}
        insert_rows(Answer, columns | slots, run=run, finished_at=now)
        count += len(batch)
    run.save()
    if count >= WORTH_ANALYZING:
        analyze(Answer)
    return count


def _answers(replay_set: ReplaySet, file: UploadedFile) -> Iterator[Answered]:
    """Rows about prompts that the set does not hold are passed over."""
    if (file.size or 0) > MOST_BYTES:
        raise Unreadable(f"The file is over the limit of {MOST_BYTES // 2**20} MB.")
    prompts = replay_set.prompts.filter(purged=False).order_by("pk")
    if not (by_key := dict(prompts.values_list("key", "pk"))):
        raise Unreadable("The replay set has no prompt left to answer.")
    by_text, mentioned = {}, {}
    for item in items_of(replay_set):
        by_text[hash(text_of(item.messages[-1]).strip())] = by_key[item.key]
        mentioned[by_key[item.key]] = mentions(item.messages)
    counts, arms = Counter[int](), set()
    for place, record in Source(file.open("rb"), suffix_of(file.name or ""), COLUMNS):
        row = _row(place, record)
        # A prompt may be named as a set's CSV export shows it.
        names = (row.prompt.strip(), restored(row.prompt).strip())
        if pk := next(filter(None, (by_key.get(n) or by_text.get(hash(n)) for n in names)), None):
            arms.add(row.arm)
            if len(arms) > 1:
                raise Unreadable(SEVERAL_ARMS)
            if counts[pk] == MOST_REPEATS:
                raise Unreadable(f"{place}: a prompt has more than {MOST_REPEATS} answers.")
            yield pk, counts[pk], row.as_answer(mentioned[pk])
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


def _row(place: str, record: Any) -> Row:
    named = {column_name(k): v for k, v in record.items()} if isinstance(record, dict) else {}
    if not named.keys() & {*TEXT_NAMES, "tool_calls", "outcome"}:
        raise Unreadable(f"{place}: it has no answer. Put that in a field named `text`.")
    try:
        return Row.model_validate({k: v for k, v in named.items() if v not in (None, "")})
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        raise Unreadable(f"{place}: `{problem['loc'][0]}`: {problem['msg']}.") from None
