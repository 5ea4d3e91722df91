"""Prepared SQL, for short, frequent queries: building and planning them is most of their cost."""

from typing import Any

import psycopg
from django.db import connection
from django.db.models import AutoField, Model
from psycopg.rows import namedtuple_row


def fetch(sql: str, **values: Any) -> list[Any]:
    """The rows, as named tuples. Write out in `sql` any constant that a partial index needs."""
    with connection.cursor() as cursor:
        # Django's own cursor puts the values into the text, so PostgreSQL plans it each time.
        # Replacing it inside Django's wrapper keeps Django's errors and its count of queries.
        cursor.cursor = psycopg.Cursor(connection.connection, row_factory=namedtuple_row)
        cursor.execute(sql, values)
        return cursor.fetchall()


def inserting(model: type[Model]) -> str:
    """An INSERT of one row, to be given `vars()` of an unsaved instance."""
    fields = [field for field in model._meta.concrete_fields if not isinstance(field, AutoField)]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    values = ", ".join(f"%({field.attname})s" for field in fields)
    return f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({values}) RETURNING id"
