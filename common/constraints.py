"""Check constraints, by which the database itself refuses a row that makes no sense.

Add only a rule that every row of every release satisfies, or the upgrade will fail on real data.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from django.contrib.postgres.fields import ArrayField
from django.db.models import CheckConstraint, Model, Q

M = TypeVar("M", bound=Model)


class DatabaseCheck(CheckConstraint):
    """Left out of `full_clean`, where it would cost a query to repeat what the fields validate."""

    def validate(self, *args: Any, **kwargs: Any) -> None:
        pass

    def deconstruct(self) -> Any:
        _, args, kwargs = super().deconstruct()
        return "django.db.models.CheckConstraint", args, kwargs


def constrained(**rules: Q) -> Callable[[type[M]], type[M]]:
    """Give a model a constraint for each field with choices, and one for each named rule.

    It is a decorator because a model's `Meta` can see neither its fields nor their choices.
    A comparison with null passes.
    """

    def add_constraints(model: type[M]) -> type[M]:
        meta = model._meta
        meta.constraints = [
            *meta.constraints,
            *(
                DatabaseCheck(condition=condition, name=f"{meta.model_name}_{name}")
                for name, condition in [*_choice_rules(model), *rules.items()]
            ),
        ]
        meta.original_attrs["constraints"] = meta.constraints  # where makemigrations looks
        return model

    return add_constraints


def implies(condition: Q, consequence: Q) -> Q:
    return ~condition | consequence


def both_or_neither(one: Q, other: Q) -> Q:
    return (one & other) | (~one & ~other)


def _choice_rules(model: type[Model]) -> Iterator[tuple[str, Q]]:
    for field in model._meta.fields:
        is_list = isinstance(field, ArrayField)
        item = field.base_field if isinstance(field, ArrayField) else field
        if values := [str(value) for value, _ in item.flatchoices] if item.choices else []:
            lookup = f"{field.name}__{'contained_by' if is_list else 'in'}"
            yield f"{field.name}_is_a_choice", Q((lookup, values + [""] * item.blank))
