"""When the next stream may start. A busy event loop would be recorded as the model's latency."""

from asyncio import sleep
from collections.abc import Callable
from time import perf_counter

FEW_STREAMS = 100  # so many can always be timed
GAP = 0.001  # seconds between starts, because streams that start together also answer together
MOST_LATE = 0.003  # seconds by which the loop may lately have been behind, on average
NEWEST_WEIGHT = 0.1  # in that average


class Pacing:
    def __init__(self, open_streams: Callable[[], int]) -> None:
        self._open_streams = open_streams
        self._lateness = 0.0

    async def wait_for_turn(self) -> None:
        """Return once the loop is punctual enough to time one more stream."""
        await sleep(0)
        while self._open_streams() >= FEW_STREAMS:
            due = perf_counter() + GAP
            await sleep(GAP)
            self._lateness += NEWEST_WEIGHT * (perf_counter() - due - self._lateness)
            if self._lateness <= MOST_LATE:
                return
