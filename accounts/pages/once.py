"""Secrets that the next page shows, once. Reloading that page then repeats nothing."""

from django.http import HttpRequest


def keep(request: HttpRequest, secret: str, *, label: str, note: str) -> None:
    request.session["shown_once"] = {"secret": secret, "label": label, "note": note}


def take(request: HttpRequest) -> dict[str, str] | None:
    """The `once` of `accounts/once.html`."""
    return request.session.pop("shown_once", None)
