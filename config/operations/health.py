"""Whether the database and the broker answer, and work is being picked up."""

import threading
from contextlib import suppress
from typing import Any

from celery import bootsteps
from django.core.cache import cache
from django.db import Error as DatabaseError
from django.db import connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from redis import RedisError

from common import workers
from config.installation.errors import Problem
from config.installation.folder import Folder
from config.installation.servers import OUTSIDE, SOCKETS, embedded

DATABASE_SECONDS = 3.0


class Heartbeat(bootsteps.StartStopStep):
    """Says that the worker listens to its queues, however busy its processes are."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    timer: Any = None

    def start(self, consumer: Any) -> None:
        def beat() -> None:
            for queue in consumer.task_consumer.queues:
                workers.note_listening(queue.name)

        beat()
        self.timer = consumer.timer.call_repeatedly(workers.HEARTBEAT_EVERY, beat)

    def stop(self, consumer: Any) -> None:
        if self.timer:
            self.timer.cancel()


def parts_up() -> dict[str, bool]:
    parts = {"database": _database_answers(), "broker": False, "worker": False}
    with suppress(RedisError):
        parts |= {"worker": not workers.fault(), "broker": True}
    # Open connections outlive a removed socket, but no new one can be made.
    for server, part in [("postgres", "database"), ("redis", "broker")]:
        if server in embedded() and not (Folder().sockets / SOCKETS[server]).exists():
            parts[part] = False
    return parts


def _database_answers() -> bool:
    """Asked on a thread of its own, because a query to a frozen server has no time-out."""
    answered = threading.Event()

    def ask() -> None:
        with suppress(DatabaseError), connection.cursor() as cursor:
            cursor.execute("SELECT 1")
            answered.set()
        connection.close()

    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(DATABASE_SECONDS)
    return answered.is_set()


def reach_servers() -> None:
    """End a command with the reason, if either server does not answer."""
    if not connection.settings_dict["NAME"]:
        raise Problem("DATABASE_URL must end with the database's name, as in …/unseat.")
    try:
        connection.ensure_connection()
        cache.has_key(workers.SCHEDULED)
    except DatabaseError as error:
        raise Problem(f"PostgreSQL can't be reached. {_advice('postgres')}\n{error}") from error
    except RedisError as error:
        raise Problem(f"Redis can't be reached. {_advice('redis')}\n{error}") from error


def _advice(server: str) -> str:
    log = Folder().logs / f"{server}.log"
    return f"Its log is {log}." if server in embedded() else f"Check {OUTSIDE[server]}."


@never_cache
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    parts = parts_up()
    return JsonResponse(parts, status=200 if all(parts.values()) else 503)
