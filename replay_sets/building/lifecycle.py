"""How a build succeeds, fails or expires. Each way, its vault and its calls are destroyed."""

from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from models_registry.models import Call, Job
from replay_sets.items import Item
from replay_sets.models import Build, ReplaySet, Upload
from replay_sets.services import fill
from replay_sets.vault import Vault

PREVIEW_LIFETIME = timedelta(hours=1)
IDLE_BUILD_LIFETIME = timedelta(days=1)
UNAPPROVED_LIFETIME = timedelta(days=7)


def lock_build(replay_set_id: int) -> Build:
    """Raises `Build.DoesNotExist` once the build has ended."""
    builds = Build.objects.select_for_update(of=["self"]).select_related("replay_set", "job")
    return builds.get(replay_set=replay_set_id)


def succeed(build: Build, items: Iterable[Item]) -> None:
    fill(build.replay_set, items, build.actor)
    stop_and_erase(build, Job.Status.FINISHED)
    build.delete()


@transaction.atomic
def fail(replay_set_id: int, reason: str) -> bool:
    """Returns whether it was still building. The reason must quote nothing from the file."""
    try:
        build = lock_build(replay_set_id)
    except Build.DoesNotExist:
        return False
    ReplaySet.objects.filter(pk=replay_set_id).update(status=ReplaySet.Status.FAILED, error=reason)
    stop_and_erase(build, Job.Status.CANCELLED)
    build.delete()
    return True


def stop_and_erase(build: Build, status: str) -> None:
    """Stop the build's job, and destroy all that it holds."""
    # In the order in which the call engine locks them.
    Call.objects.filter(job=build.job).delete()
    Job.objects.filter(pk=build.job_id).update(status=status, reason="")
    Vault(build.vault).drop()


@transaction.atomic
def discard_upload(upload: Upload) -> None:
    # A build that has just taken the upload over keeps its vault.
    if Upload.objects.filter(pk=upload.pk).delete()[0]:
        Vault(upload.vault).drop()


def end_abandoned() -> None:
    now = timezone.now()
    for upload in Upload.objects.filter(expires_at__lte=now):
        discard_upload(upload)
    for build in Build.objects.filter(expires_at__lte=now):
        waited = "Nobody approved it for a week"
        if build.stage != Build.Stage.REVIEW:
            waited = "It stood still for a day"
        fail(build.replay_set_id, f"{waited}, so its text was destroyed. Upload the file again.")
