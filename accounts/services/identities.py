"""Which account belongs to someone whom the identity provider vouches for."""

import re
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.db import transaction

from accounts import audit
from accounts.models import Identity, User
from accounts.services import people
from common.errors import Conflict

Claims = Mapping[str, Any]
# ASCII only: some other letters match ASCII ones once case is ignored.
EMAIL = re.compile(r"[!-~]{1,64}@[!-~]{1,85}")


@transaction.atomic
def user_for(claims: Claims) -> User:
    """An email address finds the account the first time; after that, only the subject does."""
    known = Identity.objects.filter(issuer=claims["iss"], subject=claims["sub"]).first()
    user = known.user if known else _invited_or_new(claims)
    if not user.is_active:
        raise Conflict("Your account is deactivated.")
    connect(user, claims)
    return user


@transaction.atomic
def connect(user: User, claims: Claims) -> None:
    here = Identity.objects.filter(issuer=claims["iss"])
    if known := here.filter(subject=claims["sub"]).first():
        if known.user_id != user.pk:
            raise Conflict("That identity already signs in to another account.")
        return
    if here.filter(user=user).exists():
        raise Conflict(f"{user} signs in with another identity. An admin can disconnect it.")
    identity = {"issuer": claims["iss"], "subject": claims["sub"]}
    Identity.objects.update_or_create(user=user, defaults=identity)
    audit.record(user, "user.sso_connected", user, issuer=claims["iss"])


@transaction.atomic
def disconnect(user: User, *, actor: User) -> None:
    if Identity.objects.filter(user=user).delete()[0]:
        audit.record(actor, "user.sso_disconnected", user)


def _invited_or_new(claims: Claims) -> User:
    email = str(claims.get("email", ""))
    if claims.get("email_verified") not in (True, "true") or not EMAIL.fullmatch(email):
        raise Conflict(
            "The identity provider gave no verified email address. Sign in with a link from an "
            "admin, then connect single sign-on on your Account page."
        )
    if invited := User.objects.filter(username__iexact=email).first():
        return invited
    if email.rpartition("@")[2].lower() not in settings.OIDC_DOMAINS:
        raise Conflict(f"There is no account for {email}. Ask an admin to invite that address.")
    return people.add_user(email, settings.OIDC_ROLE, actor=None)
