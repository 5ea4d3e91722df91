"""What the providers said when calls failed: in outages, and in the errors behind a veto."""

from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from common.phrases import counted_as
from judging.models import Verdict
from models_registry.models import Lane
from reviews.models import Answer


def outages(verdict: Verdict) -> list[str]:
    """A sentence for each arm that was down, in this evaluation or one whose answers it reuses."""
    runs = verdict.contest.run_id, verdict.evaluation.incumbent_run_id
    reused = Answer.objects.filter(
        run__in=runs, run__arm=OuterRef("arm"), call__job=OuterRef("job")
    )
    lanes = Lane.objects.filter(
        Q(job=verdict.evaluation.job_id) | Exists(reused),
        arm__in=(verdict.challenger_id, verdict.incumbent_id),
        outages__gt=0,
    ).order_by("pk")
    said = []
    for arm in (verdict.challenger, verdict.incumbent):
        if own := [lane for lane in lanes if lane.arm_id == arm.pk]:
            count = counted_as(sum(lane.outages for lane in own), "outage")
            seconds = max(round(sum(lane.outage_time.total_seconds() for lane in own)), 1)
            amount, unit = (seconds, "second") if seconds < 120 else (round(seconds / 60), "minute")
            said.append(
                f"{arm} had {count}, lasting {counted_as(amount, unit)} in all:"
                f" {_quoted(own[-1].outage_error)}. Calls that failed then are in no figure."
            )
    return said


def commonest_error(rows: QuerySet[Any], field: str) -> str:
    """A clause to follow a figure, or nothing.

    Words that came for only one prompt are not quoted, since they may hold that prompt's text.
    """
    counts = rows.exclude(**{field: ""}).values_list(field).annotate(calls=Count("pk"))
    shared = counts.alias(prompts=Count("prompt", distinct=True)).filter(prompts__gt=1)
    found = shared.order_by("-calls", field).first()
    return f", most often with {_quoted(found[0])}" if found else ""


def _quoted(words: str) -> str:
    return f"“{words.rstrip('.')}”"
