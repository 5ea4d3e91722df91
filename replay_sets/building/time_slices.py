"""Builds take turns, so that together they hold one worker process and evaluations keep moving."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.cache import cache

from common import locks
from common.locks import Lock
from models_registry import jobs
from models_registry.models import Job
from replay_sets.models import Build

SLICE_SECONDS = 30  # not less, since each slice starts by loading the scrubbing model
WAIT_AFTER_SLICE = 3  # seconds, long enough for a waiting build to start first


class SliceEnded(Exception):
    """The build has used its time, and another build is waiting."""


class TimeSlice:
    def __init__(self, build: Build) -> None:
        self.build, self.ends = build, time.monotonic() + SLICE_SECONDS

    def end_if_others_wait(self) -> None:
        """Call this where all that was done is stored."""
        others = Build.objects.filter(job__status=Job.Status.RUNNING).exclude(pk=self.build.pk)
        if time.monotonic() >= self.ends and others.exists():
            jobs.nudge(self.build.job_id, after=WAIT_AFTER_SLICE)
            raise SliceEnded


@contextmanager
def try_to_build(job: Job) -> Iterator[bool]:
    """Yields whether it is this job's turn. If not, it is woken when its turn has come."""
    cache.set(_waiting_key(job.pk), True)
    with locks.trying(Lock.BUILDING_SET) as granted:
        if granted:
            cache.delete(_waiting_key(job.pk))
        yield granted
    if granted:
        _wake_the_next(job)


def awaits_turn(job: Job) -> bool:
    return cache.has_key(_waiting_key(job.pk))


def _wake_the_next(job: Job) -> None:
    running = Build.objects.filter(job__status=Job.Status.RUNNING).values_list("job", flat=True)
    ids = {_waiting_key(job_id): job_id for job_id in running}
    if waiting := [ids[key] for key in cache.get_many(ids)]:
        jobs.nudge(min(waiting, key=lambda job_id: (job_id <= job.pk, job_id)))


def _waiting_key(job_id: int) -> str:
    return f"build-awaits-turn:{job_id}"
