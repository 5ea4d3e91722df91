"""Errands: tasks that wait on someone else's server, such as a webhook, a scorer or a download.

They have a queue of their own, which a worker runs on threads, so any number of them can hang
without keeping an evaluation waiting. Like every message, one may be lost or come twice: whoever
starts an errand starts it again while its work is left, and it stores its results only once.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from celery import shared_task
from django.core.cache import cache
from django.db import connection, transaction
from redis import RedisError

T = TypeVar("T")

RENEW_EVERY = 2  # seconds
LEASE = 3 * RENEW_EVERY  # after which the errand of a dead worker can be started again
ASK_EVERY = 2.0  # seconds between asking whether an errand is still wanted


class Unwanted(Exception):
    """What the errand was for has been cancelled or deleted."""


class Errand:
    """Decorates a function whose first argument is the id of its subject, such as a webhook.

    Only one runs for a subject at a time. If it is started meanwhile, it then runs once more,
    with the latest arguments.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        self.name = f"errands.{function.__module__}.{function.__name__}"  # routed by its prefix

        def run(subject: int, **arguments: Any) -> None:
            self._run_alone(subject, arguments)

        self.task = shared_task(name=self.name)(run)

    def start(self, subject: int, **arguments: Any) -> None:
        """Once this transaction commits."""

        def send() -> None:
            self.task.delay(subject=subject, **arguments)

        transaction.on_commit(send, robust=True)

    def _run_alone(self, subject: int, arguments: dict[str, Any]) -> None:
        running, again = (f"errand:{self.name}:{subject}:{key}" for key in ("running", "again"))
        cache.set(again, arguments)  # for the one that is running, if there is one
        if not cache.add(running, True, LEASE):
            return
        with _keeping(running):
            cache.delete(again)
            self.function(subject, **arguments)
        if (latest := cache.get(again)) is not None:
            self.start(subject, **latest)


@contextmanager
def _keeping(key: str) -> Iterator[None]:
    """Keep the key from lapsing until the block ends, even if Redis is emptied."""
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(RENEW_EVERY):
            with suppress(RedisError):
                cache.set(key, True, LEASE)

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        ended.set()
        renewer.join()
        cache.delete(key)


def wait_for(work: Coroutine[Any, Any, T], is_wanted: Callable[[], bool] = lambda: True) -> T:
    """Run `work` without holding one of the database's few connections.

    Once `is_wanted`, which may query the database, says no, it is cancelled with `Unwanted`.
    """
    with asyncio.Runner() as runner:
        task = runner.get_loop().create_task(work)
        while True:
            if not connection.in_atomic_block:
                connection.close()
            runner.run(asyncio.wait([task], timeout=ASK_EVERY))
            if task.done():
                return task.result()
            if not is_wanted():
                raise Unwanted
