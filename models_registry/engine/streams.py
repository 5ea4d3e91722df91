"""The event loop that streams calls. It has a thread to itself and never waits on storage."""

import asyncio
import queue
import sys
import threading
import time
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from types import TracebackType
from typing import Self

from common import outbound
from models_registry.engine import stalls
from models_registry.engine.pacing import Pacing
from models_registry.wire import client
from models_registry.wire.types import Reply, Request, Target

# Python's thread switch interval: the longest that the storing thread can delay the loop, and so
# add to a recorded time.
SWITCH_INTERVAL = 0.0005
# A wrong name, key or setting is refused quickly, while a model may think for minutes unseen.
REFUSED_WITHIN = 10  # seconds


@dataclass(frozen=True)
class LeasedCall:
    """A call that one driver has the sole right to send, with its request built."""

    call_id: int
    job_id: int
    arm_id: int
    provider_id: int
    purpose: str
    attempts: int
    target: Target
    request: Request
    sent_at: datetime
    rate_limits: int = 0
    provider_is_slowed: bool = False
    is_trial: bool = False
    """It goes alone, and the rest of its lane waits to hear that it is under way."""
    arm_is_down: bool = False
    timed_out_after: float | None = None
    """The seconds that its last attempt had, if that timed out."""
    full_budget: int | None = None
    """Its own completion budget, if a spend cap has lowered the target's."""
    cut_at: int | None = None
    """The lowered budget that an earlier attempt used up."""


FinishedAttempt = tuple[LeasedCall, Reply]  # it may yet be retried


class Streams:
    """`start` hands calls to the loop, and `collect` takes their replies from it."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._waiting: asyncio.Queue[LeasedCall] = asyncio.Queue()
        self._finished: queue.SimpleQueue[FinishedAttempt | None] = queue.SimpleQueue()
        self._under_way: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._stalls = stalls.Stalls()
        self._task = self._loop.create_task(self._serve())
        self._thread = threading.Thread(target=self._run, name="streams", daemon=True)
        self._open_streams = 0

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

    def start(self, calls: list[LeasedCall]) -> None:
        def hand_over() -> None:
            for call in calls:
                self._waiting.put_nowait(call)

        self._loop.call_soon_threadsafe(hand_over)

    def collect(self, timeout: float, batch_wait: float = 0) -> list[FinishedAttempt]:
        """Wait up to `timeout` for a reply, then `batch_wait` seconds more for others."""
        try:
            first = self._finished.get(timeout=timeout)
        except queue.Empty:
            if self._task.done() and not self._task.cancelled():
                self._task.result()
            return []
        time.sleep(batch_wait)
        found = [first, *(self._finished.get() for _ in range(self._finished.qsize()))]
        return [attempt for attempt in found if attempt]

    def trials_under_way(self) -> list[int]:
        """The ids of the trial calls that have been accepted since this was last asked."""
        return [self._under_way.get() for _ in range(self._under_way.qsize())]

    def _run(self) -> None:
        self._loop.run_until_complete(asyncio.wait([self._task]))
        self._loop.run_until_complete(self._loop.shutdown_asyncgens())

    async def _serve(self) -> None:
        pacing = Pacing(lambda: self._open_streams)
        async with outbound.connect() as http, asyncio.TaskGroup() as group:
            group.create_task(self._stalls.watch())
            while True:
                call = await self._waiting.get()
                self._open_streams += 1
                group.create_task(self._send(http, call))
                await pacing.wait_for_turn()

    async def _send(self, http: outbound.Client, call: LeasedCall) -> None:
        target, timer, sent_at = call.target, None, stalls.clock()
        if call.is_trial:
            announce = partial(self._announce_under_way, call.call_id)
            timer = self._loop.call_later(REFUSED_WITHIN, announce)
            if not call.arm_is_down:  # in an outage, streams may begin and then break
                target = replace(target, on_first_output=announce)
        reply = await client.send(http, target, call.request)
        if timer:
            timer.cancel()
        self._finished.put((call, self._stalls.discount(reply, sent_at)))
        self._open_streams -= 1

    def _announce_under_way(self, call_id: int) -> None:
        self._under_way.put(call_id)
        self._finished.put(None)  # ends the wait in `collect`
