"""The archive of raw outputs and replaced imports, `audit-raw/{model}/benchmarks/…`.

Its files are written from rows that never change, so a backup of the database holds them all.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import orjson
from django.db.models import Prefetch, QuerySet
from django.http import Http404, StreamingHttpResponse

from benchmark_hub import runs, scorecards
from benchmark_hub.kinds.base import LEFT_OUT
from benchmark_hub.models import BenchmarkResult, BenchmarkRun, ImportedScore
from common.json_lines import lines_response
from models_registry.models import Arm, Job
from models_registry.models.calls import StoredReply
from models_registry.wire.types import Message
from reviews.answers import PURPOSE

REPLY = (
    "outcome", "text", "tool_calls", "finish_reason", "detail", "model_version",
    "input_tokens", "cached_tokens", "output_tokens", "ttft_ms", "total_ms", "finished_at",
)  # fmt: skip


@dataclass(frozen=True)
class File:
    path: str
    arm: Arm
    row: BenchmarkRun | ImportedScore


def _file(row: BenchmarkRun | ImportedScore) -> File:
    model = re.sub(r"[^\w.-]+|^\.", "-", row.arm.model, flags=re.ASCII)
    if isinstance(row, BenchmarkRun):
        name = f"{row.definition.slug}/{row.created_at:%Y-%m-%d}-run-{row.pk}"
    else:
        name = f"{row.kind}/{row.imported_on.isoformat()}-import-{row.pk}"
    return File(f"audit-raw/{model}/benchmarks/{name}.jsonl", row.arm, row)


def path_of(run: BenchmarkRun) -> str:
    return _file(run).path


def files() -> list[File]:
    ended = runs.stored().filter(job__status__in=[Job.Status.FINISHED, Job.Status.CANCELLED])
    cards = scorecards.scorecards().values()
    standing = [row.imported.pk for card in cards for row in card.values() if row.imported]
    replaced = ImportedScore.objects.exclude(pk__in=standing).select_related("arm")
    rows: Iterator[BenchmarkRun | ImportedScore] = chain(ended.defer("categories"), replaced)
    return sorted(map(_file, rows), key=lambda file: file.path)


def download(path: str) -> StreamingHttpResponse:
    """`path` is what follows `audit-raw/`."""
    if not (file := next((f for f in files() if f.path == f"audit-raw/{path}"), None)):
        raise Http404
    row = file.row
    records = _run_records(row) if isinstance(row, BenchmarkRun) else [_import_record(row)]
    lines = (orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)
    return lines_response("_".join(file.path.split("/")[1:]), lines)


def _import_record(imported: ImportedScore) -> dict[str, Any]:
    names = ("score", "n", "model_version", "source_url", "imported_on")
    return {
        "source": "imported",
        "benchmark": imported.kind,
        "arm": str(imported.arm),
        "model": imported.arm.model,
        **{name: getattr(imported, name) for name in names},
    }


def _run_records(run: BenchmarkRun) -> Iterator[dict[str, Any]]:
    """The run's provenance, then one record for each prompt."""
    names = ("model_version", "attempts", "finished_at", "score", "lower", "upper", "n", "marks")
    yield {
        "source": "run",
        "benchmark": run.definition.slug,
        "status": run.job.status,
        "sample_hash": run.sample.sha256,
        "quarter": run.sample.quarter,
        "arm": str(run.arm),
        "model": run.arm.model,
        "temperature": run.arm.temperature,
        "reasoning": run.arm.reasoning,
        "max_tokens": run.arm.max_tokens,
        "system_prompt": run.arm.system_prompt,
        "judge": str(run.judge) if run.judge else None,
        **{name: getattr(run, name) for name in names},
    }
    yield from item_records(run, run.results.all())


def item_records(run: BenchmarkRun, results: QuerySet[BenchmarkResult]) -> Iterator[dict[str, Any]]:
    """Each prompt with its mark, and every call in order with what that call added."""
    answers = Prefetch("prompt__answers", run.run.answers.order_by("repeat"))
    results = results.select_related("prompt").prefetch_related(answers, "steps__call")
    for result in results.order_by("pk").iterator(100):
        prompt = result.prompt
        calls: list[tuple[str, StoredReply, list[Message]]] = [
            (PURPOSE, answer, []) for answer in prompt.answers.all()
        ]
        calls += [(step.call.purpose, step.call, step.messages) for step in result.steps.all()]
        yield {
            "id": prompt.key,
            "category": prompt.category,
            "messages": prompt.messages,
            "reference": prompt.reference,
            "mark": result.mark or None,
            "given": result.given,
            "points": None if result.mark in ("", *LEFT_OUT) else result.points,
            "detail": result.detail,
            "calls": [
                {"sent": sent, "purpose": purpose, **{name: getattr(reply, name) for name in REPLY}}
                for purpose, reply, sent in calls
            ],
        }
