"""Many rows in one statement, without building a model instance for each."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import connection
from django.db.models import Model

# Until a table is analyzed, the planner takes all rows with a new foreign key for a single row,
# and picks joins that take quadratic time. From this many rows on, that matters.
WORTH_ANALYZING = 500


def insert_rows(
    model: type[Model], columns: Mapping[str, Sequence[Any]], **shared: Any
) -> list[int]:
    """Insert one row for each index of `columns` and return the ids, in order.

    Fields in neither `columns` nor `shared` take their defaults. Scalar columns only.
    """
    template = model(**shared)
    fields = {field.attname: field for field in model._meta.concrete_fields}
    rest = [field for name, field in fields.items() if name not in (*columns, "id")]
    names = ", ".join(f'"{f.column}"' for f in [*map(fields.__getitem__, columns), *rest])
    arrays = ", ".join(f"%s::{fields[name].cast_db_type(connection)}[]" for name in columns)
    constants = "".join(f", %s::{field.cast_db_type(connection)}" for field in rest)
    values = [f.get_db_prep_save(getattr(template, f.attname), connection) for f in rest]
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {model._meta.db_table} ({names}) "
            f"SELECT *{constants} FROM unnest({arrays}) RETURNING id",
            [*values, *map(list, columns.values())],
        )
        ids = [row[0] for row in cursor.fetchall()]
    if len(ids) >= WORTH_ANALYZING:
        earlier = model._default_manager.filter(pk__lt=ids[0], **shared)
        if not earlier[WORTH_ANALYZING - 1 :].exists():
            analyze(model)
    return ids


def analyze(model: type[Model]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE (SKIP_LOCKED) {model._meta.db_table}")
