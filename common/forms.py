from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.forms import BaseForm
from django.utils.text import Truncator

from common.errors import Conflict


@contextmanager
def showing_refusals(form: BaseForm) -> Iterator[None]:
    """Put a service's refusal on the form, beside its field where the form has it."""
    try:
        yield
    except Conflict as error:
        form.add_error(None, str(error))
    except ValidationError as error:
        for field, errors in error.update_error_dict({}).items():
            form.add_error(field if field in form.fields else None, ValidationError(errors))


class KeepsNewerSaves(BaseForm):
    """For a form that edits stored values, given as `initial` even when it is bound.

    The page sends back the values that it was loaded with. Where someone has saved another since,
    a field that was left alone keeps theirs, and one that was changed asks before it replaces it.
    """

    def __getitem__(self, name: str) -> forms.BoundField:
        field = super().__getitem__(name)
        field.field.show_hidden_initial = True
        return field

    def full_clean(self) -> None:
        clashes = self._take_newer_values() if self.is_bound else []
        super().full_clean()
        for field in clashes:
            self.add_error(
                field.name,
                f"Someone has changed this{_to(field)} since you opened the page."
                " Save again to replace that.",
            )

    def _take_newer_values(self) -> list[forms.BoundField]:
        """Returns the fields that both have changed."""
        clashes, from_a_page = [], any(name.startswith("initial-") for name in self.data)
        for bound in self:
            field, loaded_as = bound.field, bound.html_initial_name
            loaded = field.hidden_widget().value_from_datadict(self.data, self.files, loaded_as)
            self._set(loaded_as, bound.initial)  # or Django would show what was typed, even a key
            if field.disabled or not from_a_page or not _differ(field, loaded, bound.initial):
                continue
            if not _differ(field, bound.data, loaded):
                self._set(bound.html_name, bound.initial)
            elif _differ(field, bound.data, bound.initial):
                clashes.append(bound)
        return clashes

    def _set(self, name: str, value: Any) -> None:
        data: Any = self.data
        self.data = data = data.copy()
        data.setlist(name, [_as_sent(v) for v in (value if isinstance(value, list) else [value])])


def _differ(field: forms.Field, one: Any, other: Any) -> bool:
    def plain(value: Any) -> object:
        if isinstance(field, forms.BooleanField):
            return field.to_python(value)
        if isinstance(value, list):
            return set(map(_as_sent, value)) or ""
        text = _as_sent(value).replace("\r\n", "\n").strip()
        return text.removesuffix(".0") if isinstance(field, forms.IntegerField) else text

    return plain(one) != plain(other)


def _as_sent(value: Any) -> str:
    return "" if value is None else str(getattr(value, "pk", value))


def _to(field: forms.BoundField) -> str:
    is_typed = isinstance(field.field, forms.CharField | forms.IntegerField)
    return f" to “{Truncator(_as_sent(field.initial)).chars(300)}”" if is_typed else ""
