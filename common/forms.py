from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError
from django.forms import BaseForm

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
