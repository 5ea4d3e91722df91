"""Tokens that can only run checks: on given workloads, at given places, under a spend cap.

The cap counts all the token's checks, even cancelled and deleted ones. Revoking the token stops its
running checks. It serves only the functions that its own checks bring, each priced like the team's
function of that name.
"""

import re
from collections.abc import Sequence
from typing import Any

import httpx
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from accounts import audit
from accounts.models import Token, User
from accounts.services import credentials
from models_registry.models import Provider
from models_registry.providers import checked_endpoint
from models_registry.spend_caps import check_cap
from reviews.models import Workload

# What `*` stands for. With no dot, slash, colon or @, it can't leave its part of the address.
ANY_WORD = "[A-Za-z0-9_-]+"


def check_tokens() -> QuerySet[Token]:
    return Token.objects.filter(scope=Token.Scope.CHECKS).select_related("user")


@transaction.atomic
def issue(
    *,
    actor: User,
    name: str,
    workloads: Sequence[Workload],
    spend_cap_usd: float,
    providers: Sequence[Provider] = (),
    addresses: Sequence[str] = (),
) -> str:
    """Returns the secret, which can't be read again."""
    if not workloads:
        raise ValidationError({"workloads": "Choose at least one."})
    check_cap(spend_cap_usd, [])
    limits: dict[str, Any] = {
        "scope": Token.Scope.CHECKS,
        "workloads": sorted({workload.pk for workload in workloads}),
        "providers": sorted({provider.pk for provider in providers}),
        "addresses": [_checked_pattern(address) for address in addresses],
        "spend_cap_usd": spend_cap_usd,
    }
    return credentials.issue_token(actor, name, actor=actor, **limits)


@transaction.atomic
def set_cap(token: Token, spend_cap_usd: float, *, actor: User) -> None:
    check_cap(spend_cap_usd, [])
    audit.record(
        actor, "token.changed", token.name, spend_cap_usd=[token.spend_cap_usd, spend_cap_usd]
    )
    token.spend_cap_usd = spend_cap_usd
    token.save(update_fields=["spend_cap_usd"])


def allows_address(token: Token, address: str) -> bool:
    """`address` is as `checked_endpoint` gives it, which is just what will be called."""
    patterns = (ANY_WORD.join(map(re.escape, each.split("*"))) for each in token.addresses)
    return any(re.fullmatch(pattern, address) for pattern in patterns)


def _checked_pattern(pattern: str) -> str:
    try:
        pattern = checked_endpoint(pattern)
    except ValidationError as error:
        raise ValidationError({"addresses": f"{pattern}: {error.messages[0]}"}) from None
    labels = httpx.URL(pattern).host.rstrip(".").split(".")
    if "*" in "".join(labels[-2:]) or ("*" in "".join(labels) and labels[-1].isdigit()):
        problem = (
            "A * there would allow anyone's server. Put it under a domain of yours, as in"
            " https://pr-*.preview.example.com/answer."
        )
        raise ValidationError({"addresses": f"{pattern}: {problem}"})
    return pattern
