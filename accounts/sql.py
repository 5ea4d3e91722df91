"""Prepared SQL, for what runs on every vote: building and planning it cost more than running it."""

from typing import Any

import psycopg
from django.db import connection
from psycopg.rows import namedtuple_row


def fetch(sql: str, **values: Any) -> list[Any]:
    """The rows, as named tuples. Write out in `sql` any constant that a partial index needs."""
    with connection.cursor() as cursor:
        # Django's own cursor puts the values into the text, so PostgreSQL plans it each time.
        cursor.cursor = psycopg.Cursor(connection.connection, row_factory=namedtuple_row)
        cursor.execute(sql, values)
        return cursor.fetchall()
