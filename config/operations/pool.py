"""The web processes' pool of database connections."""

from typing import Any

import psycopg
from django.db import connection


class Connection(psycopg.Connection[Any]):
    def execute(self, *args: Any, **kwargs: Any) -> Any:
        """The pool's health check calls this, and Django lets no other check be given.

        If the check fails, PostgreSQL has restarted and the other connections are dead too. The
        pool would find that out one by one, waiting longer each time, until the request timed out.
        """
        try:
            return super().execute(*args, **kwargs)
        except psycopg.OperationalError:
            connection.pool.drain()  # type: ignore[attr-defined]
            raise


OPTIONS = {
    "connection_class": Connection,
    "min_size": 0,
    "max_size": 16,
    "timeout": 4,
    "reconnect_timeout": 4,  # or a long outage would end in a long back-off
}
