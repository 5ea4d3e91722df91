"""The event loop that streams calls. It has a thread to itself and never waits on storage."""

import asyncio
import queue
import sys
import threading
import time
from dataclasses import dataclass
from types import TracebackType
from typing import Self

from models_registry.wire import client
from models_registry.wire.types import Reply, Request, Target

# Streams that start together also answer together, and a busy loop would be recorded as
# the model's latency. So starts are spaced, the more so the more streams are open.
START_GAP = 10e-6
# How long the storing thread may keep the loop from a token that has arrived.
SWITCH_INTERVAL = 0.0005


@dataclass(frozen=True)
class Flight:
    """A leased call, ready to send."""

    call_id: int
    job_id: int
    arm_id: int
    provider_id: int
    purpose: str
    attempts: int
    target: Target
    request: Request


Landing = tuple[Flight, Reply]


class Streams:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._waiting: asyncio.Queue[Flight] = asyncio.Queue()
        self._landed: queue.SimpleQueue[Landing] = queue.SimpleQueue()
        self._task = self._loop.create_task(self._serve())
        self._thread = threading.Thread(target=self._run, name="streams", daemon=True)
        self._open = 0

    def __enter__(self) -> Self:
        self._switch_interval = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_INTERVAL)
        self._thread.start()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()
        self._loop.close()
        sys.setswitchinterval(self._switch_interval)

    def start(self, flights: list[Flight]) -> None:
        def hand_over() -> None:
            for flight in flights:
                self._waiting.put_nowait(flight)

        self._loop.call_soon_threadsafe(hand_over)

    def collect(self, timeout: float, gather: float = 0) -> list[Landing]:
        """Wait up to `timeout` for a reply, then `gather` seconds more for others."""
        try:
            first = self._landed.get(timeout=timeout)
        except queue.Empty:
            if self._task.done() and not self._task.cancelled():
                self._task.result()
            return []
        time.sleep(gather)
        return [first, *(self._landed.get() for _ in range(self._landed.qsize()))]

    def _run(self) -> None:
        self._loop.run_until_complete(asyncio.wait([self._task]))
        self._loop.run_until_complete(self._loop.shutdown_asyncgens())

    async def _serve(self) -> None:
        async with client.connect() as http, asyncio.TaskGroup() as group:

            async def fly(flight: Flight) -> None:
                self._landed.put((flight, await client.send(http, flight.target, flight.request)))
                self._open -= 1

            while True:
                flight = await self._waiting.get()
                self._open += 1
                group.create_task(fly(flight))
                gap = self._open * START_GAP
                await asyncio.sleep(gap if gap >= 0.001 else 0)
