"""The limit on guessing passwords. It counts in PostgreSQL, so it holds without Redis.

For IPv6, a whole /64 counts as one address.
"""

from datetime import timedelta
from ipaddress import ip_address, ip_network

from django.conf import settings
from django.db.models import Count, Q
from django.http import HttpRequest
from django.utils import timezone

from accounts.models import SignInAttempt

WINDOW = timedelta(minutes=15)
# One address can't lock a person out: it meets the first limit well before the second.
FOR_NAME_FROM_ADDRESS = 10
FOR_NAME = 30
FROM_ADDRESS = 60


def admit(request: HttpRequest, name: str) -> bool:
    """Count an attempt, unless it is one too many.

    It is stored before the others are counted, so that parallel guesses see each other.
    """
    SignInAttempt.objects.filter(at__lt=timezone.now() - WINDOW).delete()
    attempt = SignInAttempt.objects.create(**_source(request, name))
    same_name, same_address = Q(name=attempt.name), Q(address=attempt.address)
    seen = SignInAttempt.objects.filter(same_name | same_address).aggregate(
        both=Count("pk", filter=same_name & same_address),
        for_name=Count("pk", filter=same_name),
        from_address=Count("pk", filter=same_address),
    )
    admitted = (
        seen["both"] <= FOR_NAME_FROM_ADDRESS
        and seen["for_name"] <= FOR_NAME
        and seen["from_address"] <= FROM_ADDRESS
    )
    if not admitted:
        attempt.delete()
    return admitted


def forgive(request: HttpRequest, name: str) -> None:
    SignInAttempt.objects.filter(**_source(request, name)).delete()


def _source(request: HttpRequest, name: str) -> dict[str, str]:
    return {"name": name.upper().casefold()[:150], "address": _address(request)}


def _address(request: HttpRequest) -> str:
    address = request.META.get("REMOTE_ADDR", "")
    if settings.BEHIND_PROXY:
        # The last entry is the one that our own proxy wrote; a caller can forge the others.
        address = request.headers.get("X-Forwarded-For", address).rpartition(",")[2].strip()
    try:
        parsed = ip_address(address)
    except ValueError:
        return "unknown"
    if parsed.version == 4:
        return address
    return str(parsed.ipv4_mapped or ip_network((int(parsed), 64), strict=False))
