"""Whether the database, the broker and a worker are up."""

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

from config.installation.errors import Problem
from config.installation.folder import Folder
from config.installation.servers import OUTSIDE, embedded

HEARTBEAT_KEY = "worker-pulse"
HEARTBEAT_EVERY = 2  # seconds


class Heartbeat(bootsteps.StartStopStep):
    """Keeps a key alive while the worker is taking tasks, however busy its processes are."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    timer: Any = None

    def start(self, consumer: Any) -> None:
        note_alive()
        self.timer = consumer.timer.call_repeatedly(HEARTBEAT_EVERY, note_alive)

    def stop(self, consumer: Any) -> None:
        if self.timer:
            self.timer.cancel()


def note_alive() -> None:
    with suppress(RedisError):
        cache.set(HEARTBEAT_KEY, True, timeout=3 * HEARTBEAT_EVERY)


def parts_up() -> dict[str, bool]:
    parts = {"database": False, "broker": False, "worker": False}
    with suppress(DatabaseError), connection.cursor() as cursor:
        cursor.execute("SELECT 1")
        parts["database"] = True
    with suppress(RedisError):
        parts |= {"worker": cache.has_key(HEARTBEAT_KEY), "broker": True}
    return parts


def reach_servers() -> None:
    """End a command with the reason, if either server does not answer."""
    if not connection.settings_dict["NAME"]:
        raise Problem("DATABASE_URL must end with the database's name, as in …/unseat.")
    try:
        connection.ensure_connection()
        cache.has_key(HEARTBEAT_KEY)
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
