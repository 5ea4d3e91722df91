"""Times when Unseat itself stood still: a frozen or suspended machine, or a blocked event loop."""

import asyncio
import time
from collections import deque
from dataclasses import replace

from models_registry.wire.types import Fault, Reply

BEAT = 0.05  # seconds between looks at the clock
SHORTEST_STALL = 0.25  # seconds
NEGLIGIBLE_SHARE = 0.05  # of a timing
BREAKS_CALLS = 1  # seconds of a stall that can explain a time-out or a lost connection
MOST_REMEMBERED = 1000


def clock() -> float:
    """Unlike `time.monotonic`, it runs on while the machine is suspended."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class Stalls:
    def __init__(self) -> None:
        self._spans: deque[tuple[float, float]] = deque(maxlen=MOST_REMEMBERED)
        self._seen_at = clock()

    async def watch(self) -> None:
        """Run this on the event loop that times the calls."""
        while True:
            self._look()
            await asyncio.sleep(BEAT)

    def _look(self) -> None:
        before, self._seen_at = self._seen_at, clock()
        if self._seen_at - before - BEAT >= SHORTEST_STALL:
            self._spans.append((before, self._seen_at))

    def discount(self, reply: Reply, sent_at: float) -> Reply:
        """The reply, less any timing or failure that a stall may have caused."""
        self._look()  # after a stall, a reply can get its turn before the next beat
        if not self._spans or self._spans[-1][1] <= sent_at:
            return reply
        stalled = self._delay(sent_at, reply.total_ms)
        if reply.fault is Fault.TRANSIENT and stalled >= BREAKS_CALLS:
            reply = replace(reply, fault=Fault.STALLED, timed_out=False)
        if self._delay(sent_at, reply.ttft_ms):
            reply = replace(reply, ttft_ms=None)
        return replace(reply, total_ms=None, longest_silence=None) if stalled else reply

    def _delay(self, sent_at: float, ms: float | None) -> float:
        """The seconds of the stalls that fell within a timing, or 0 if they are negligible."""
        seconds = (ms or 0) / 1000
        within = (e - s for s, e in self._spans if e > sent_at and s < sent_at + seconds)
        stalled = sum(within)
        return stalled if stalled > NEGLIGIBLE_SHARE * seconds else 0
