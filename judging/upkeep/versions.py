"""Noticing that a model states another version, and acting on any change of model."""

from datetime import timedelta
from typing import Any

from celery import shared_task
from django.db import transaction
from django.db.models import Q
from django.dispatch import receiver
from django.urls import reverse
from django.utils import timezone

from judging.models import Notice, Recheck, Verdict
from judging.notifications.notices import tell_admins
from judging.signals import decision_changed
from judging.verdicts.causes import Cause
from judging.verdicts.requests import request_refresh, standing_with
from models_registry import jobs
from models_registry.engine.versions import version_changed
from models_registry.models import Arm, Call, Job, ModelVersion
from models_registry.wire.types import Request
from reviews.answers import latest_change
from reviews.models import Workload

KIND = "version"  # of the job, and its call's purpose
BUDGET = 16
CHANGED = "model_changed"  # a kind of notice


@shared_task
def ask_for_versions() -> None:
    """Ask for one word from each incumbent and standing challenger unheard of for a day.

    Not from an application, where a call can have side effects, or from one that is rechecked.
    """
    yesterday = timezone.now() - timedelta(days=1)
    abandoned = Q(evaluation__job__status="cancelled") & ~Q(decision=Verdict.Decision.PROMOTE)
    standing = Verdict.objects.filter(~abandoned, stale_reason="", evaluation__is_check=False)
    asked = Job.objects.filter(kind=KIND, created_at__gt=yesterday)
    due = (
        Arm.objects.filter(
            Q(pk__in=standing.values("challenger"))
            | Q(pk__in=Workload.objects.listed().values("incumbent")),
            pk__in=ModelVersion.objects.values("arm"),
        )
        .exclude(pk__in=ModelVersion.objects.filter(last_seen__gt=yesterday).values("arm"))
        .exclude(pk__in=Arm.objects.applications())
        .exclude(pk__in=Recheck.objects.filter(result="").values("arm"))
        .exclude(pk__in=Call.objects.filter(job__in=asked).values("arm"))
        .exclude(
            pk__in=Call.objects.filter(purpose=KIND, outcome="", job__isnull=False).values("arm")
        )
    )
    for arm in due:
        with transaction.atomic():
            call_ids = jobs.enqueue(jobs.start(KIND), arm, KIND, [0])
            Call.objects.filter(pk__in=call_ids).update(budget=BUDGET)


@jobs.builds(KIND)
def version_requests(call_ids: list[int]) -> dict[int, Request]:
    return dict.fromkeys(call_ids, Request([{"role": "user", "content": "Reply with: ok"}]))


@jobs.advances(KIND)
@transaction.atomic
def advance(job: Job) -> None:
    """The engine notes the version itself, so all that is left is to close the job."""
    if job.status == Job.Status.PAUSED:
        tell_admins(
            "version", f"The daily check of a model's version failed. {job.reason}", "/providers/"
        )
        jobs.cancel(job)
    elif not jobs.open_calls(job).exists():
        jobs.finish(job)


@receiver(version_changed)
def on_new_version(arm_id: int, **_: Any) -> None:
    """Stated or silent. Its verdicts go stale, and admins hear of it."""
    request_refresh(standing_with(arm_id), Cause.NEW_VERSION)
    if (change := latest_change(arm_id)) and _is_news(change):
        how = (
            "has changed under its name: it no longer answers as it did"
            if change.is_silent
            else f"now states version {change.version}"
        )
        tell_admins(
            CHANGED,
            f"{change.arm} {how}. The verdicts that rest on its old answers are stale. Did it get"
            " worse? Those answers can meet its new ones in a blind contest.",
            reverse("arm_rechecks", args=[arm_id]),
        )


def _is_news(change: ModelVersion) -> bool:
    """A team knows its application's versions, and a gateway may state two by turns."""
    if change.is_silent:
        return True
    is_default = Workload.objects.listed().filter(incumbent=change.arm_id).exists()
    return is_default and not (change.arm.capabilities.is_application or _was_told(change.arm_id))


def _was_told(arm_id: int) -> bool:
    told = Notice.objects.filter(kind=CHANGED, url=reverse("arm_rechecks", args=[arm_id]))
    return told.filter(created_at__gt=timezone.now() - timedelta(days=1)).exists()


@receiver(decision_changed)
def on_doubt_about_a_default(verdict: Verdict, before: str, cause: Cause, **_: Any) -> None:
    """Tell admins when the verdict that made today's default stops supporting it."""
    if cause == Cause.NEW_VERSION and _was_told(verdict.challenger_id):
        return
    workload = verdict.evaluation.workload
    is_default = Workload.objects.filter(pk=workload.pk, incumbent=verdict.challenger_id).exists()
    if before == Verdict.Decision.PROMOTE and is_default and verdict.promoted:
        tell_admins(
            "default_in_doubt",
            f"{verdict.challenger} is the default for {workload}, but the verdict that promoted it"
            f" has changed. {verdict.summary}",
            verdict.get_absolute_url(),
        )
