"""How jobs share a provider, and the time that a driver has for building their requests."""

import random
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

BUILD_SECONDS = 0.1  # the most that one job's requests should take to build, in one turn
HOLD_SECONDS = 0.5  # for a job at its spend cap, unless one of its calls ends sooner


@dataclass(frozen=True)
class Queue:
    """One job's calls to one provider."""

    in_flight: int
    waiting: Sequence[tuple[int, int]]
    """The priority and id of those that may go next, in order."""


def next_calls(queues: Iterable[Queue], room: int) -> list[int]:
    """Each free place goes to the job with the fewest calls in flight, and hurried calls first.

    Ties are drawn by lot, or a provider that takes one call at a time would serve only one job.
    """
    ranked = []
    for queue in queues:
        lot = random.random()
        for place, (priority, call_id) in enumerate(queue.waiting, queue.in_flight):
            ranked.append((priority >= 0, place, lot, call_id))
    return [call_id for *_, call_id in sorted(ranked)[:room]]


class Allowances:
    """How many calls of each job a driver takes in one turn, so that no job holds up the others."""

    def __init__(self) -> None:
        self._most: dict[int, int] = {}
        self._held_until: dict[int, float] = {}

    def of(self, job_id: int, room: int) -> int:
        if self._held_until.get(job_id, 0) > time.monotonic():
            return 0
        return min(room, self._most.get(job_id, room))

    def note_built(self, job_id: int, calls: int, seconds: float) -> None:
        self._most[job_id] = max(1, int(calls * BUILD_SECONDS / max(seconds, 1e-6)))

    def hold_back(self, job_id: int) -> None:
        """Leave the job's places to the others for now."""
        self._held_until[job_id] = time.monotonic() + HOLD_SECONDS

    def release(self, job_ids: Iterable[int]) -> None:
        for job_id in job_ids:
            self._held_until.pop(job_id, None)
