from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from accounts.errors import Conflict


@contextmanager
def reporting_refusals(request: HttpRequest) -> Iterator[None]:
    """Show a service's refusal at the top of the next page, for actions that have no form."""
    try:
        yield
    except Conflict as error:
        messages.error(request, str(error))
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
