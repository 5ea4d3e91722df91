"""Reading sets: their mix, their lengths, a build's progress, and a search of their prompts."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from django.db.models import Count, Expression, Q, QuerySet, TextField, Value
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast, Collate, Lower, StrIndex
from django.db.models.lookups import GreaterThan, IContains

from models_registry import spend, waiting
from models_registry.models import Job
from replay_sets.models import Build, Prompt, ReplaySet

LENGTH_STEPS = (0, 100, 300, 1000, 3000, 10_000, 30_000, 100_000, 2**31 - 1)
# The words that frame the turns as JSON, and the turns without them.
FRAME = "role system developer user assistant content name tool_calls tool_call_id"
UNFRAMED = "jsonb_path_query_array(messages, '$[*].keyvalue() ? (@.key != \"role\").value')::text"

METADATA_VALUES = "jsonb_path_query_array(nullif(metadata, '{}')::jsonb, '$.*')::text"


@dataclass(frozen=True)
class Share:
    category: str
    reached: int
    share: float
    wanted: int | None
    wanted_share: float | None

    @property
    def short(self) -> int:
        return max(0, (self.wanted or 0) - self.reached)


@dataclass(frozen=True)
class Length:
    least: int
    below: int | None
    count: int


@dataclass(frozen=True)
class Progress:
    stage: str
    label: str
    done: int
    total: int
    paused: str
    waiting_on: list[waiting.Wait]
    spent_usd: float
    spend_cap_usd: float | None
    expires_at: datetime


def teams_sets() -> QuerySet[ReplaySet]:
    return ReplaySet.objects.filter(internal=False).select_related("build__job", "sample_read_by")


def shares(reached: Mapping[str, int], wanted: Mapping[str, int] | None) -> list[Share]:
    asked = wanted or {}
    total, wanted_total = sum(reached.values()) or 1, sum(asked.values())
    names = sorted({*reached, *asked}, key=lambda n: (-asked.get(n, 0), -reached.get(n, 0), n))
    return [
        Share(
            category=name,
            reached=reached.get(name, 0),
            share=reached.get(name, 0) / total,
            wanted=asked.get(name, 0) if asked else None,
            wanted_share=asked.get(name, 0) / wanted_total if asked else None,
        )
        for name in names
    ]


def mix_of(replay_set: ReplaySet) -> list[Share]:
    report = replay_set.report
    return shares(report["reached"], report.get("wanted")) if "reached" in report else []


def lengths_of(replay_set: ReplaySet) -> list[Length]:
    """Prompts by their characters, from the shortest step in use to the longest."""
    steps = list(pairwise(LENGTH_STEPS))
    counts = replay_set.prompts.filter(purged=False).aggregate(
        **{f"from{a}": Count("pk", filter=Q(size__gte=a, size__lt=b)) for a, b in steps}
    )
    found = [Length(a, None if b == LENGTH_STEPS[-1] else b, counts[f"from{a}"]) for a, b in steps]
    used = [place for place, length in enumerate(found) if length.count]
    return found[used[0] : used[-1] + 1] if used else []


def progress_of(replay_set: ReplaySet) -> Progress | None:
    build: Build | None = getattr(replay_set, "build", None)
    if not build:
        return None
    job = build.job
    return Progress(
        stage=build.stage,
        label=build.get_stage_display(),
        done=build.done,
        total=build.total,
        paused=job.reason if job.status == Job.Status.PAUSED else "",
        waiting_on=waiting.waiting_on(job),
        spent_usd=spend.spent(job).usd,
        spend_cap_usd=job.spend_cap_usd,
        expires_at=build.expires_at,
    )


def search(
    replay_set: ReplaySet,
    *,
    q: str = "",
    category: str = "",
    min_size: int | None = None,
    max_size: int | None = None,
) -> QuerySet[Prompt]:
    """`q` is looked for in the id, every turn, the reference answer and the metadata's values."""
    prompts = replay_set.prompts.order_by("pk")
    if category:
        prompts = prompts.filter(category=category)
    if min_size is not None:
        prompts = prompts.filter(size__gte=min_size)
    if max_size is not None:
        prompts = prompts.filter(size__lte=max_size)
    if q:
        said = Q(GreaterThan(_place_in_turns(q), 0))
        in_metadata = IContains(RawSQL(METADATA_VALUES, [], TextField()), _as_in_json(q))
        prompts = prompts.filter(Q(key=q) | said | Q(reference__icontains=q) | Q(in_metadata))
    return prompts


def _as_in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _place_in_turns(q: str) -> StrIndex:
    """A search reads every prompt, so it does the least that this text allows."""
    turns: Expression = Cast("messages", TextField())
    if all(word in FRAME for word in re.findall(r"\w+", q.lower())):
        turns = RawSQL(UNFRAMED, [], TextField())
    wanted: Expression = Value(_as_in_json(q))
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in q):
        turns, wanted = Collate(turns, "C"), Collate(wanted, "C")  # folds only ASCII, and faster
    return StrIndex(Lower(turns), Lower(wanted))
