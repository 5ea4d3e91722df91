"""What every REST endpoint shares: paging and the shape of errors."""

import re
from typing import Any

from django.core.exceptions import ValidationError
from django.http import Http404
from django.utils.text import camel_case_to_spaces
from rest_framework import exceptions, pagination, serializers, status, views
from rest_framework.response import Response

from common.errors import Conflict
from common.wording import name_in_words

MISSING = re.compile(r"No (\w+) matches the given query\.")


class Pagination(pagination.CursorPagination):
    ordering = "-id"
    page_size = 100


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Answer a service's refusal: 400 for bad input, 409 for a state that forbids it."""
    if isinstance(error, Conflict):
        return Response({"detail": str(error)}, status=status.HTTP_409_CONFLICT)
    if isinstance(error, Http404) and (missing := MISSING.fullmatch(str(error))):
        name = name_in_words(camel_case_to_spaces(missing[1]))
        error = exceptions.NotFound(f"There is no such {name}.")
    if isinstance(error, ValidationError):
        error = exceptions.ValidationError(serializers.as_serializer_error(error))
    return views.exception_handler(error, context)
