"""Watching for changed models."""

from datetime import timedelta
from typing import Any

from celery import shared_task
from django.db import transaction
from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from judging.models import Verdict
from judging.notifications.notices import tell_admins
from judging.signals import decision_changed
from judging.verdicts.causes import Cause
from judging.verdicts.requests import request_refresh, standing_with
from models_registry import jobs
from models_registry.engine.versions import version_changed
from models_registry.models import Arm, Call, Job, ModelVersion
from models_registry.wire.types import Request
from reviews.models import Workload

WATCH = "watch"
WATCH_BUDGET = 16


@shared_task
def watch() -> None:
    """Ask for one word from each incumbent and standing challenger unheard of for a day.

    Not from an application, where a call can have side effects.
    """
    yesterday = timezone.now() - timedelta(days=1)
    abandoned = Q(evaluation__job__status="cancelled") & ~Q(decision=Verdict.Decision.PROMOTE)
    standing = Verdict.objects.filter(~abandoned, stale_reason="", evaluation__is_check=False)
    asked = Job.objects.filter(kind=WATCH, created_at__gt=yesterday)
    due = (
        Arm.objects.filter(
            Q(pk__in=standing.values("challenger"))
            | Q(pk__in=Workload.objects.listed().values("incumbent")),
            pk__in=ModelVersion.objects.values("arm"),
        )
        .exclude(pk__in=ModelVersion.objects.filter(last_seen__gt=yesterday).values("arm"))
        .exclude(pk__in=Arm.objects.applications())
        .exclude(pk__in=Call.objects.filter(job__in=asked).values("arm"))
        .exclude(
            pk__in=Call.objects.filter(purpose=WATCH, outcome="", job__isnull=False).values("arm")
        )
    )
    for arm in due:
        with transaction.atomic():
            call_ids = jobs.enqueue(jobs.start(WATCH), arm, WATCH, [0])
            Call.objects.filter(pk__in=call_ids).update(budget=WATCH_BUDGET)


@jobs.builds(WATCH)
def watch_requests(call_ids: list[int]) -> dict[int, Request]:
    return dict.fromkeys(call_ids, Request([{"role": "user", "content": "Reply with: ok"}]))


@jobs.advances(WATCH)
@transaction.atomic
def advance_watch(job: Job) -> None:
    """The engine notes the version itself, so all that is left is to close the job."""
    if job.status == Job.Status.PAUSED:
        tell_admins(
            "watch", f"The daily check of a model's version failed. {job.reason}", "/providers/"
        )
        jobs.cancel(job)
    elif not jobs.open_calls(job).exists():
        jobs.finish(job)


@receiver(version_changed)
def on_new_version(arm_id: int, **_: Any) -> None:
    request_refresh(standing_with(arm_id), Cause.NEW_VERSION)


@receiver(decision_changed)
def on_doubt_about_a_default(verdict: Verdict, before: str, **_: Any) -> None:
    """Tell admins when the verdict that made today's default stops supporting it."""
    workload = verdict.evaluation.workload
    is_default = Workload.objects.filter(pk=workload.pk, incumbent=verdict.challenger_id).exists()
    if before == Verdict.Decision.PROMOTE and is_default and verdict.promoted:
        tell_admins(
            "default_in_doubt",
            f"{verdict.challenger} is the default for {workload}, but the verdict that promoted it"
            f" has changed. {verdict.summary}",
            verdict.get_absolute_url(),
        )
