"""How a worker moves a build on, and makes the requests of its model calls."""

import logging
import traceback
from collections.abc import Iterator

from celery import shared_task
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F

from models_registry import jobs, waiting
from models_registry.models import Call, Job
from models_registry.waiting import Wait
from models_registry.wire.types import Request
from replay_sets.building import lifecycle, model_download, time_slices
from replay_sets.building.running_build import OPEN_QUESTIONS, PURPOSE, RunningBuild
from replay_sets.building.stages import STAGES, ArmUnfit
from replay_sets.building.starting import JOB_KIND
from replay_sets.models import Build
from replay_sets.reading.errors import Unreadable
from replay_sets.scrubbing.process import ScrubbingFailed, Stopped
from replay_sets.vault import Vault, VaultLost

logger = logging.getLogger(__name__)

MOST_INTERRUPTIONS = 5


@jobs.advances(JOB_KIND, writes_evidence=False)
def advance(job: Job) -> None:
    build = Build.objects.filter(job=job, stage__in=STAGES).first()
    if not build or job.status != Job.Status.RUNNING:
        return
    if model_download.is_awaited_by(build):
        model_download.download.start(model_download.THE_MODEL)
        return
    with time_slices.try_to_build(job) as granted:
        if granted and (reason := _attempt(build)):
            lifecycle.fail(build.replay_set_id, reason)


@waiting.explains(JOB_KIND)
def _the_model_or_another_build(job: Job) -> Iterator[Wait]:
    if any(map(model_download.is_awaited_by, Build.objects.filter(job=job))):
        yield Wait("the scrubbing model, a 2.8 GB download that is made once.")
    elif time_slices.awaits_turn(job):
        yield Wait("its turn, while another set is being built.")


def _attempt(build: Build) -> str:
    """Take the build as far as it can go. Returns why it must fail, if it must."""
    if build.interruptions >= MOST_INTERRUPTIONS:
        return "Its worker kept dying at the same step. The machine may be short of memory."
    this = Build.objects.filter(pk=build.pk)
    this.update(interruptions=F("interruptions") + 1)
    try:
        _run(build)
        this.update(interruptions=0)
    except (Build.DoesNotExist, time_slices.SliceEnded, Stopped, OperationalError, InterfaceError):
        pass  # it was cancelled, or a later advance takes it up again
    except Unreadable as error:
        return error.message
    except (VaultLost, ScrubbingFailed, ArmUnfit) as error:
        return str(error)
    except Exception as error:  # its message may quote a prompt, so only its frames are logged
        frames = "".join(traceback.format_tb(error.__traceback__))
        logger.error("Prompt set %s: %s\n%s", build.replay_set_id, type(error).__name__, frames)
        return "Something went wrong in Unseat. The worker's log says where."
    return ""


def _run(build: Build) -> None:
    running, stage = RunningBuild(build), None
    try:
        while running.build.pk and running.build.stage != stage and running.build.stage in STAGES:
            stage = running.build.stage
            STAGES[stage](running)
    finally:
        running.scrubber.close()


@jobs.builds(PURPOSE)
def requests(call_ids: list[int]) -> dict[int, Request]:
    build = Build.objects.filter(job__in=Call.objects.filter(pk=call_ids[0]).values("job")).first()
    asked = Vault(build.vault).get(OPEN_QUESTIONS, call_ids) if build else ()
    try:
        with transaction.atomic():
            return {call_id: Request(**question["request"]) for call_id, question in asked}
    except VaultLost:  # the build's next advance fails it
        return {}


@shared_task
def end_abandoned() -> None:
    lifecycle.end_abandoned()
