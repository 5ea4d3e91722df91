"""Single sign-on."""

from django.conf import settings
from django.contrib import auth, messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from accounts.access import UserRequest, for_users
from accounts.models import User
from accounts.services import identities
from common.errors import Conflict


@never_cache
def start(request: HttpRequest) -> HttpResponse:
    target = request.GET.get("next", "")
    is_ours = url_has_allowed_host_and_scheme(target, allowed_hosts=None)
    return _begin(request, next=target if is_ours else "/")


@for_users
@never_cache
def connect(request: UserRequest) -> HttpResponse:
    return _begin(request, connecting=request.user.pk)


@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    _require_configured()
    from accounts import oidc

    purpose = request.session.pop("sso", {})
    try:
        claims = oidc.finish(request)
        if isinstance(request.user, User) and purpose.get("connecting") == request.user.pk:
            identities.connect(request.user, claims)
            messages.success(request, "You can now use single sign-on.")
            return redirect("account")
        auth.login(request, identities.user_for(claims))
    except Conflict as error:
        return _failed(request, error, 403)
    return HttpResponseRedirect(purpose.get("next", "/"))


def _begin(request: HttpRequest, **purpose: object) -> HttpResponse:
    _require_configured()
    from accounts import oidc

    request.session["sso"] = purpose
    try:
        return oidc.begin(request)
    except Conflict as error:
        return _failed(request, error, 502)


def _require_configured() -> None:
    if not settings.OIDC_ISSUER:
        raise Http404


def _failed(request: HttpRequest, error: Conflict, status: int) -> HttpResponse:
    return render(request, "accounts/sso_failed.html", {"reason": error}, status=status)
