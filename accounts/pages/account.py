"""A person's own password and tokens."""

import time
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import password_validation, update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from accounts import attempts
from accounts.access import UserRequest, for_users
from accounts.models import User
from accounts.pages import once
from accounts.pages.sign_in import LINK_USED_AT, TOO_MANY_ATTEMPTS
from accounts.services import credentials
from common.forms import showing_refusals

LINK_PROVES_FOR = 15 * 60  # seconds


class TokenForm(forms.Form):
    name = forms.CharField(
        label="Token name",
        max_length=100,
        widget=forms.TextInput({"placeholder": "What will use it", "autocomplete": "off"}),
    )


def _password_field(label: str, autocomplete: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, max_length=1000, widget=widget, **options)


class PasswordForm(forms.Form):
    current = _password_field(
        "Current password",
        "current-password",
        help_text="Forgotten? For 15 minutes after you use a sign-in link, it isn't needed.",
    )
    new = _password_field("New password", "new-password", help_text="At least 10 characters.")
    again = _password_field("New password again", "new-password")

    def __init__(self, request: UserRequest) -> None:
        super().__init__(request.POST or None)
        self.request = request
        just_proved = time.time() - request.session.get(LINK_USED_AT, 0) < LINK_PROVES_FOR
        if just_proved or not request.user.has_password:
            del self.fields["current"]

    def clean_current(self) -> None:
        user = self.request.user
        if not attempts.admit(self.request, user.username):
            raise TOO_MANY_ATTEMPTS
        if not user.check_password(self.cleaned_data["current"]):
            raise forms.ValidationError("That is not your current password.")
        attempts.forgive(self.request, user.username)

    def clean_new(self) -> str:
        password_validation.validate_password(self.cleaned_data["new"], self.request.user)
        return self.cleaned_data["new"]

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("new"):
            raise forms.ValidationError("The two new passwords differ.")


@for_users
@never_cache
def account(request: UserRequest) -> HttpResponse:
    form = TokenForm(request.POST or None)
    if make_token(request, form, request.user):
        return redirect("account")
    context = {
        "token_form": form,
        "tokens": request.user.tokens.order_by("-pk"),
        "sso": bool(settings.OIDC_ISSUER),
        "once": once.take(request),
    }
    return render(request, "accounts/account.html", context)


def make_token(request: UserRequest, form: TokenForm, owner: User) -> bool:
    if form.is_valid():
        with showing_refusals(form):
            name = form.cleaned_data["name"]
            secret = credentials.issue_token(owner, name, actor=request.user)
            note = "Copy it now: it is not shown again."
            once.keep(request, secret, label=f"API token “{name}”", note=note)
            return True
    return False


@for_users
@require_POST
def revoke_token(request: UserRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(credentials.tokens_managed_by(request.user), pk=pk)
    credentials.revoke_token(token, actor=request.user)
    messages.success(request, f"Revoked the token “{token.name}”.")
    return redirect("account" if token.user == request.user else token.user)


@sensitive_post_parameters()
@for_users
def password(request: UserRequest) -> HttpResponse:
    form, had_one = PasswordForm(request), request.user.has_password
    if form.is_valid():
        credentials.set_password(request.user, form.cleaned_data["new"])
        request.session.pop(LINK_USED_AT, None)
        update_session_auth_hash(request, request.user)
        if not had_one:
            return redirect("/")
        messages.success(request, "Password changed. Your other browsers are signed out.")
        return redirect("account")
    context = {"form": form, "had_one": had_one, "sso": bool(settings.OIDC_ISSUER)}
    return render(request, "accounts/password.html", context)
