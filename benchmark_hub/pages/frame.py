"""What the hub's pages share."""

from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render

from accounts.access import UserRequest, View, for_readers
from benchmark_hub.settings import may_see_raw

PAGE_SIZE = 100


def for_raw_readers(view: View) -> View:
    """Admins, and readers whom an admin has given access to raw outputs."""

    @wraps(view)
    def guarded(request: UserRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not may_see_raw(request.user):
            raise PermissionDenied
        return view(request, *args, **kwargs)

    return for_readers(guarded)


def show(request: UserRequest, template: str, /, **context: Any) -> HttpResponse:
    return render(
        request, f"benchmark_hub/{template}.html", {"raw": may_see_raw(request.user), **context}
    )
