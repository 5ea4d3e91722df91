"""The OpenID Connect code flow, by Authlib. It is imported only when someone uses it.

Authlib's Django client makes its own requests, with `requests`, so `common.outbound` is not used.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import OAuth
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from requests import RequestException

from common.addresses import public_url
from common.errors import Conflict

logger = logging.getLogger(__name__)


def begin(request: HttpRequest) -> HttpResponse:
    with _provider() as provider:
        return provider.authorize_redirect(request, public_url(reverse("sso-callback")))


def finish(request: HttpRequest) -> dict[str, Any]:
    """The claims of the checked ID token."""
    with _provider() as provider:
        token = provider.authorize_access_token(request)
        if "id_token" not in token:
            raise Conflict("The identity provider sent no ID token.")
        claims = token["userinfo"]
        if "email_verified" not in claims and "userinfo_endpoint" in provider.server_metadata:
            return {**claims, **provider.userinfo(token=token), "iss": claims["iss"]}
        return claims


@contextmanager
def _provider() -> Iterator[Any]:
    try:
        yield OAuth().register(
            "sso",
            client_id=settings.OIDC_CLIENT_ID,
            client_secret=settings.OIDC_CLIENT_SECRET,
            server_metadata_url=(
                f"{settings.OIDC_ISSUER.rstrip('/')}/.well-known/openid-configuration"
            ),
            client_kwargs={
                "scope": "openid email",
                "code_challenge_method": "S256",
                "default_timeout": 10,
            },
        )
    except (RequestException, RuntimeError) as error:  # the latter: its metadata is incomplete
        logger.warning("The identity provider did not answer: %r", error)
        raise Conflict("The identity provider did not answer as it should.") from error
    except AuthlibBaseError as error:
        # Anyone can put words in a callback's address, so they go to the log and not the page.
        logger.warning("Single sign-on failed: %r", str(error))
        raise Conflict("The sign-in was refused, took too long or could not be checked.") from error
