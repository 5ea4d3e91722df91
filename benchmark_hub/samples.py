"""Drawing a quarter's sample. The seed is the benchmark and the quarter, so anyone can redo it."""

from hashlib import sha256
from random import Random
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from benchmark_hub.kinds import ORIGINAL, PUBLIC
from benchmark_hub.kinds.base import Item, Kind, Question
from benchmark_hub.models import Benchmark, Sample
from common.errors import Conflict
from models_registry.wire.messages import parts, text_of
from replay_sets import items
from replay_sets.models import Prompt, ReplaySet
from replay_sets.services import create_set

MOST_GENERATED = 2000


def this_quarter() -> str:
    today = timezone.localdate()
    return f"{today.year}-Q{(today.month + 2) // 3}"


@transaction.atomic
def sample_of(benchmark: Benchmark, size: int | None = None, quarter: str = "") -> Sample:
    """This quarter's sample, drawn on first use, or one that an earlier quarter drew."""
    benchmark = Benchmark.objects.select_for_update(no_key=True).get(pk=benchmark.pk)
    if benchmark.status != ReplaySet.Status.READY:
        raise Conflict(benchmark.error or f"{benchmark} is still loading.")
    size, quarter = _size(benchmark, size), quarter or this_quarter()
    # The same items may have been loaded before.
    drawn = Sample.objects.filter(
        benchmark__kind=benchmark.kind, benchmark__sha256=benchmark.sha256
    )
    if sample := drawn.filter(quarter=quarter, size=size).first():
        return sample
    if quarter != this_quarter():
        raise ValidationError({"quarter": f"No sample of {size} was drawn in {quarter}."})
    seed = f"{benchmark.kind} {quarter}"
    prompts = [_prompt(benchmark.definition, question) for question in _draw(benchmark, size, seed)]
    replay_set = create_set(f"{benchmark}, {quarter}", prompts, internal=True)
    digest = sha256(f"{seed} {replay_set.sha256}".encode()).hexdigest()
    return benchmark.samples.create(
        quarter=quarter, size=size, replay_set=replay_set, sha256=digest
    )


def _size(benchmark: Benchmark, wanted: int | None) -> int:
    if not (definition := ORIGINAL.get(benchmark.kind)):
        assert benchmark.item_count
        return min(
            wanted or benchmark.definition.size or benchmark.item_count, benchmark.item_count
        )
    if wanted and not definition.least <= wanted <= MOST_GENERATED:
        raise ValidationError({"size": f"Choose {definition.least} to {MOST_GENERATED:,} items."})
    return wanted or definition.size


def _draw(benchmark: Benchmark, size: int, seed: str) -> list[Question]:
    if original := ORIGINAL.get(benchmark.kind):
        return [original.generate(number, Random(f"{seed} {number}")) for number in range(size)]
    definition = PUBLIC[benchmark.kind]
    keys = definition.pick(dict(benchmark.items.values_list("key", "category")), size, Random(seed))
    rows = benchmark.items.filter(key__in=keys).values("key", "category", "content")
    drawn = {row["key"]: Item(**row) for row in rows}
    return [asked for key in keys for asked in definition.ask(drawn[key], Random(f"{seed} {key}"))]


def _prompt(definition: Kind, question: Question) -> items.Item:
    """All in the user's turn, since an arm's own system prompt would replace one of ours."""
    content: Any = question.text
    if question.image:
        image = {"type": "image_url", "image_url": {"url": question.image}}
        content = [{"type": "text", "text": question.text}, image]
    return items.Item(
        key=question.key,
        messages=[{"role": "user", "content": content}],
        category=question.category,
        tools=definition.tools,
        reference=question.reference,
        meta=question.meta,
    )


def question_of(prompt: Prompt) -> Question:
    turn = prompt.messages[0]
    image = next((part["image_url"]["url"] for part in parts(turn) if "image_url" in part), "")
    return Question(
        prompt.key, text_of(turn), prompt.reference, prompt.category, image, prompt.meta
    )
