"""Which role may use a page or an endpoint."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from accounts.models import User

View = Callable[..., HttpResponseBase]


class UserRequest(HttpRequest):
    """A request that has passed one of the decorators below."""

    user: User


def actor(request: Request) -> User:
    """The user behind a REST request that has passed its permission check."""
    assert isinstance(request.user, User)
    return request.user


def _page_for(right: str) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not getattr(request.user, right):
                raise PermissionDenied
            return view(request, *args, **kwargs)

        return login_required(guarded)

    return decorate


for_admins = _page_for("is_admin")
for_reviewers = _page_for("can_review")
for_readers = _page_for("can_read")


class IsAdmin(BasePermission):
    message = "Your role does not allow this."

    def right(self, request: Request) -> str:
        return "is_admin"

    def has_permission(self, request: Request, view: object) -> bool:
        return getattr(request.user, self.right(request), False)


class CanReview(IsAdmin):
    def right(self, request: Request) -> str:
        return "can_review"


class CanRead(IsAdmin):
    """Readers may look; only admins may change."""

    def right(self, request: Request) -> str:
        return "can_read" if request.method in SAFE_METHODS else "is_admin"
