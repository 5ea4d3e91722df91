"""The web processes' pool of database connections."""

import select
from typing import Any

import psycopg
from django.db import connection


class Connection(psycopg.Connection[Any]):
    def execute(self, *args: Any, **kwargs: Any) -> Any:
        """Only the pool's health check calls this.

        A server that ends a connection says so, so a quiet one needs no round trip. If the check
        fails, PostgreSQL has restarted and the others are dead too. The pool would find that out
        one by one, waiting longer each time, until the request timed out.
        """
        socket = select.poll()
        socket.register(self, select.POLLIN)
        if not socket.poll(0):
            return None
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
