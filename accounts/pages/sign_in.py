"""Signing in by password or by link, and signing out.

A script with a cookie jar signs in by fetching a command's link. A mail scanner uses a link up only
if it opens it in a real browser.
"""

import re
import time
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from accounts import attempts
from accounts.models import SignInLink
from accounts.services import credentials

LINK_USED_AT = "link_used_at"
SCRIPT = re.compile("(curl|wget|httpie|python|node)|$", re.IGNORECASE)
TOO_MANY_ATTEMPTS = forms.ValidationError(
    "Too many wrong passwords. Wait 15 minutes, or ask an admin for a sign-in link.", "too_many"
)


class SignInForm(AuthenticationForm):
    error_messages = {"invalid_login": "That name and password don't match."}

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        assert self.request
        name = self.cleaned_data["username"]
        if not attempts.admit(self.request, name):
            raise TOO_MANY_ATTEMPTS
        super().clean()
        attempts.forgive(self.request, name)
        return self.cleaned_data


class SignIn(LoginView):
    form_class = SignInForm
    template_name = "accounts/sign_in.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"sso": bool(settings.OIDC_ISSUER)}

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error("__all__", "too_many"):
            response.status_code = 429
            response["Retry-After"] = attempts.WINDOW.seconds
        return response


@never_cache
def by_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Sign in whoever means to. What may be a preview gets a page that posts itself."""
    link = credentials.find_link(secret)
    if link and not link.used and request.method != "POST":
        # Whoever is signed in as someone else may only be checking the invitation.
        if link.invitation and request.user.is_authenticated and request.user != link.user:
            return render(request, "accounts/link_for_another.html", {"invitee": link.user})
        if not _means_to_sign_in(request, link):
            return render(request, "accounts/link.html")
    if link and credentials.use_link(link):
        auth.login(request, link.user)
        request.session.clear_expired()
        request.session[LINK_USED_AT] = time.time()
        return redirect("password" if link.invitation else "/")
    if link and link.user == request.user:
        return redirect("/")
    return render(request, "accounts/link_gone.html", status=410)


def _means_to_sign_in(request: HttpRequest, link: SignInLink) -> bool:
    if request.method != "GET":
        return False
    # Browsers say that they are opening a page only over https and on localhost.
    if request.headers.get("Sec-Fetch-Dest") == "document":
        return "Sec-Purpose" not in request.headers
    # An invitation travels by mail, and some mail scanners look like scripts.
    return not link.invitation and bool(SCRIPT.match(request.headers.get("User-Agent", "")))
