"""Deleting rows together with everything that points to them.

Most foreign keys protect their target, so that evidence is never lost by accident. This is for an
admin's deliberate deletion, whose service has first refused what must stay. Unlike Django's own
cascade, it holds only ids in memory.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db import connection, transaction
from django.db.models import SET_NULL, Model, QuerySet

Ids = dict[type[Model], set[Any]]


@transaction.atomic
def delete_with_dependants(rows: QuerySet[Any], *, orphans: type[Model] | None = None) -> None:
    """Rows of `orphans` go too, if the deleted rows were the last to point to them."""
    doomed: Ids = defaultdict(set)
    _collect(rows, doomed)
    suspects = set()
    for model, field in _pointers_to(orphans) if orphans else ():
        suspects |= set(_among(model, "pk", doomed[model]).values_list(field.attname, flat=True))
    for model, ids in doomed.items():  # in any order: foreign keys are checked at the commit
        _delete(model, ids)
    if orphans:
        suspects.discard(None)
        for model, field in _pointers_to(orphans):
            still_used = _among(model, field.attname, suspects)
            suspects -= set(still_used.values_list(field.attname, flat=True))
        _delete(orphans, suspects)


def _collect(rows: QuerySet[Any], doomed: Ids) -> None:
    # Locked, so that nothing new can come to point to them.
    found = rows.order_by("pk").select_for_update(of=["self"]).values_list("pk", flat=True)
    if not (new := set(found) - doomed[rows.model]):
        return
    doomed[rows.model] |= new
    for model, field in _pointers_to(rows.model):
        dependants = _among(model, field.attname, new)
        if field.remote_field.on_delete is SET_NULL:
            dependants.update(**{field.name: None})
        else:
            _collect(dependants, doomed)


def _pointers_to(target: type[Model]) -> Iterator[tuple[type[Model], Any]]:
    relations: Any = target._meta.get_fields(include_hidden=True)
    for relation in relations:
        if relation.auto_created and not relation.concrete and not relation.many_to_many:
            yield relation.related_model, relation.field


def _among(model: type[Model], column: str, ids: set[Any]) -> QuerySet[Any]:
    return model._base_manager.filter(**{f"{column}__in": ids})


def _delete(model: type[Model], ids: set[Any]) -> None:
    if ids:
        table, key = model._meta.db_table, model._meta.pk.column
        with connection.cursor() as cursor:
            cursor.execute(f'DELETE FROM "{table}" WHERE "{key}" = ANY (%s)', [list(ids)])
