"""Which role may use a page or an endpoint."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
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
            if not request.user.is_authenticated:
                return _to_sign_in(request)
            if not getattr(request.user, right):
                raise PermissionDenied
            return view(request, *args, **kwargs)

        return guarded

    return decorate


def _to_sign_in(request: HttpRequest) -> HttpResponse:
    if "HX-Request" in request.headers:
        # Reload the whole page; a redirect would put the sign-in form inside a part of it.
        return HttpResponse(status=401, headers={"HX-Refresh": "true"})
    return redirect_to_login(request.get_full_path())


for_users = _page_for("is_active")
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
