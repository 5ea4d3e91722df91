"""A long history, made quickly by copying a finished evaluation. The copies share its answers."""

from django.db import connection, transaction
from django.db.models import Max

from judging.models import SampleBill, Verdict
from models_registry.models import Job, Spend
from reviews.models import Assignment, Contest, Evaluation, FrozenRules, Order, Pair, Vote

# Each table to copy, and how its rows lead to their evaluation.
PARTS = {
    Job: "evaluation",
    Spend: "job__evaluation",
    Evaluation: "pk",
    Order: "evaluation",
    FrozenRules: "evaluation",
    Contest: "evaluation",
    Verdict: "evaluation",
    SampleBill: "verdict__evaluation",
    Pair: "contest__evaluation",
    Vote: "pair__contest__evaluation",
    Assignment: "contest__evaluation",
}


@transaction.atomic
def copy_evaluation(evaluation_id, copies):
    """Nothing else may be writing these tables meanwhile."""
    ids = {
        model: list(model.objects.filter(**{path: evaluation_id}).values_list("pk", flat=True))
        for model, path in PARTS.items()
    }
    renumbered = {
        model: _renumbering(model, ids[model])
        for model in PARTS
        if ids[model] and model._meta.auto_field
    }
    with connection.cursor() as cursor:
        for model in PARTS:
            fields, table = model._meta.concrete_fields, model._meta.db_table
            columns = ", ".join(f'"{field.column}"' for field in fields)
            cursor.execute(
                f"INSERT INTO {table} ({columns})"
                f" SELECT {', '.join(_value(field, renumbered) for field in fields)}"
                f" FROM generate_series(0, %s) copy, {table} old"
                f" WHERE old.{model._meta.pk.column} = ANY (%s)",
                [copies - 1, ids[model]],
            )
            if model in renumbered:
                cursor.execute(
                    f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}"
                )
            cursor.execute(f"ANALYZE {table}")


def _renumbering(model, ids):
    """SQL that gives an id's counterpart in a copy."""
    first_free = model.objects.aggregate(last=Max("pk"))["last"] + 1
    return f"{{}} + {first_free - min(ids)} + copy * {max(ids) - min(ids) + 1}"


def _value(field, renumbered):
    column = f'old."{field.column}"'
    numbered_as = field.related_model or (field.model if field.primary_key else None)
    if numbered_as in renumbered:
        return renumbered[numbered_as].format(column)
    return "gen_random_uuid()" if field.get_internal_type() == "UUIDField" else column
