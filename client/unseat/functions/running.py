"""Running calls side by side, and timing each where it runs."""

import asyncio
import dataclasses
import inspect
import json
import queue
import threading
import time
import traceback
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from functools import cache
from typing import Any

from unseat.functions.loading import Function
from unseat.prompts import plain
from unseat.records import Json

MOST_BYTES = 4_000_000  # of one result. Sent as text it may double, and a request takes 10 MB
LONGEST_ERROR, LONGEST_TRACEBACK = 2000, 8000


class Runner:
    """Each call gets a thread. They are daemons, so that one that hangs can't keep the process."""

    def __init__(self, on_error: Callable[[Function, Json], None]) -> None:
        self._on_error = on_error
        self._waiting: queue.SimpleQueue[tuple[Function, Json] | None] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._threads = 0
        self._changed = threading.Condition()
        self._deadlines: dict[str, tuple[float, int]] = {}
        self._finished: dict[str, str] = {}

    def start(self, function: Function, call: Json) -> None:
        with self._changed:
            self._deadlines[call["ticket"]] = time.monotonic() + call["timeout"], call["timeout"]
        self._waiting.put((function, call))
        if not self._idle.acquire(blocking=False):
            self._threads += 1
            run = copy_context().run  # with the caller's context variables
            threading.Thread(target=run, args=(self._work,), daemon=True).start()

    def wait(self, seconds: float, batch_wait: float) -> None:
        """Up to `seconds` for a result, and then `batch_wait` more for the calls that still run."""
        with self._changed:
            if self._changed.wait_for(lambda: self._finished, seconds):
                self._changed.wait_for(lambda: not self._deadlines, batch_wait)

    def to_send(self) -> tuple[dict[str, str], list[str]]:
        """The results that fit in one request, and the tickets of all the other calls."""
        with self._changed:
            for ticket, (deadline, seconds) in list(self._deadlines.items()):
                if deadline < time.monotonic():
                    self._finish(ticket, json.dumps(_timed_out(seconds)))
            results, size = {}, 0
            for ticket, result in self._finished.items():
                size += len(result)
                if size > MOST_BYTES:
                    break
                results[ticket] = result
            return results, [*self._deadlines, *(self._finished.keys() - results.keys())]

    def forget(self, sent: dict[str, str]) -> None:
        """Results are kept until the server has said that it has them."""
        with self._changed:
            for ticket in sent:
                del self._finished[ticket]

    def close(self) -> None:
        for _ in range(self._threads):
            self._waiting.put(None)

    def _work(self) -> None:
        while task := self._waiting.get():
            function, call = task
            result = _result(function, call)
            if "error" in result:
                self._on_error(function, result)
            written = _written(result)
            self._idle.release()
            with self._changed:
                self._finish(call["ticket"], written)

    def _finish(self, ticket: str, result: str) -> None:
        if self._deadlines.pop(ticket, None):  # else it has timed out already
            self._finished[ticket] = result
            self._changed.notify_all()


def _result(function: Function, call: Json) -> Json:
    started = time.perf_counter()
    try:
        answer = function.call(call["input"])
    except BaseException as error:  # even `sys.exit` is only this answer's error
        return _raised(error, started)
    seconds = time.perf_counter() - started
    if inspect.isawaitable(answer):
        awaiting = _awaited(answer, seconds, call["timeout"])
        return asyncio.run_coroutine_threadsafe(awaiting, _loop()).result()
    return {"answer": answer, "total_ms": seconds * 1000}


async def _awaited(pending: Awaitable[Any], seconds_so_far: float, timeout: int) -> Json:
    started, limit = time.perf_counter() - seconds_so_far, asyncio.timeout(timeout)
    try:
        async with limit:
            answer = await pending
            return {"answer": answer, "total_ms": (time.perf_counter() - started) * 1000}
    except BaseException as error:
        return _timed_out(timeout) if limit.expired() else _raised(error, started)


_making_loop = threading.Lock()


def _loop() -> asyncio.AbstractEventLoop:
    """One for the process, since a module's async client is tied to the first that uses it."""
    with _making_loop:
        return _running_loop()


@cache
def _running_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="unseat loop", daemon=True).start()
    return loop


def _raised(error: BaseException, started: float) -> Json:
    total_ms = (time.perf_counter() - started) * 1000
    below_ours = error.__traceback__ and error.__traceback__.tb_next
    trace = "".join(traceback.format_exception(type(error), error, below_ours))
    return {
        "error": traceback.format_exception_only(error)[0].strip()[:LONGEST_ERROR],
        "traceback": trace[-LONGEST_TRACEBACK:],
        "total_ms": total_ms,
    }


def _timed_out(seconds: int) -> Json:
    error = f"It gave no answer within {seconds:,} seconds."
    return {"error": error, "timed_out": True, "total_ms": seconds * 1000}


def _written(result: Json) -> str:
    try:
        written = json.dumps(result, default=_fields)
        if len(written) <= MOST_BYTES:
            return written
        problem = f"it is over {MOST_BYTES // 10**6} MB"
    except Exception as error:
        problem = str(error)[:LONGEST_ERROR]
    error_text = f"Its answer can't be sent: {problem}."
    return json.dumps({"error": error_text, "total_ms": result["total_ms"]})


def _fields(value: Any) -> Any:
    if hasattr(value, "model_dump"):  # Pydantic's
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    return plain(value)
