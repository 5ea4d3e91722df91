"""Builds take turns, so that together they hold one worker process and evaluations keep moving."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from common import locks
from common.locks import Lock
from models_registry import jobs
from models_registry.models import Job
from replay_sets.models import Build

SLICE_SECONDS = 30  # not less, since each slice starts by loading the scrubbing model
RETRY_AFTER = 1  # seconds
WAIT_AFTER_SLICE = 3  # seconds, long enough for a waiting build to retry first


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
    """Yields whether it is this job's turn. If not, the job is advanced again shortly."""
    with locks.trying(Lock.BUILDING_SET) as granted:
        if not granted:
            jobs.nudge(job.pk, after=RETRY_AFTER)
        yield granted
