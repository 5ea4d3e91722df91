"""Builds take turns, so that together they hold one worker process and evaluations keep moving."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from common import locks
from common.locks import Lock
from models_registry import jobs
from models_registry.models import Job
from replay_sets.models import Build

TURN_SECONDS = 30  # each starts by loading the name model
ASK_EVERY = 1  # seconds
STAND_BACK = 3  # seconds, in which those who wait have asked again


class Over(Exception):
    """The build has had its turn, and another wants one."""


class Turn:
    def __init__(self, build: Build) -> None:
        self.build, self.ends = build, time.monotonic() + TURN_SECONDS

    def give_way(self) -> None:
        """Call this where all that was done is stored."""
        others = Build.objects.filter(job__status=Job.Status.RUNNING).exclude(pk=self.build.pk)
        if time.monotonic() >= self.ends and others.exists():
            jobs.nudge(self.build.job_id, after=STAND_BACK)
            raise Over


@contextmanager
def asking(job: Job) -> Iterator[bool]:
    """Yields whether it is this job's turn. If not, the job is advanced again shortly."""
    with locks.trying(Lock.BUILDING_SET) as held:
        if not held:
            jobs.nudge(job.pk, after=ASK_EVERY)
        yield held
