"""The Hugging Face token, the search service, and who may see raw outputs."""

from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_network

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts import audit
from accounts.models import Role, User
from benchmark_hub.models import ArchiveGrant, HubSettings
from common import sealing
from models_registry.providers import KEY, checked_address


def networks(text: str) -> list[IPv4Network | IPv6Network]:
    return [ip_network(part, strict=False) for part in text.replace(",", " ").split()]


@transaction.atomic
def change(actor: User, archive_readers: Iterable[User] | None = None, **fields: str) -> None:
    """Whatever is not given stays as it is."""
    if archive_readers is not None:
        _grant_only(actor, set(archive_readers))
    try:
        networks(fields.get("private_networks", ""))
    except ValueError as error:
        raise ValidationError({"private_networks": f"{error}."}) from error
    if fields.get("search_url"):
        try:
            fields["search_url"] = checked_address(fields["search_url"])
        except ValidationError as error:
            message = "Give its plain address, such as http://searxng:8080."
            raise ValidationError({"search_url": message}) from error
    if (token := fields.pop("hugging_face_token", None)) is not None:
        if token and not KEY.fullmatch(token):
            raise ValidationError({"hugging_face_token": "This is not a token. Copy it again."})
        fields["sealed_token"] = sealing.seal(token)
    settings, _ = HubSettings.objects.update_or_create(fields, pk=1)
    audit.record(
        actor,
        "benchmark_settings.changed",
        "Benchmark settings",
        fields=sorted(fields),
        private_networks=settings.private_networks,
    )


def may_see_raw(user: User) -> bool:
    return user.is_admin or (user.can_read and ArchiveGrant.objects.filter(user=user).exists())


def granted() -> list[User]:
    return list(User.objects.filter(archive_grant__isnull=False, role=Role.READER).order_by("pk"))


def _grant_only(actor: User, wanted: set[User]) -> None:
    if others := sorted(str(user) for user in wanted if user.role != Role.READER):
        raise ValidationError(
            {"archive_readers": f"Only readers can be given access, not {others[0]}."}
        )
    for grant in ArchiveGrant.objects.exclude(user__in=wanted).select_related("user"):
        audit.record(actor, "benchmark_archive.revoked", grant.user)
        grant.delete()
    for user in wanted:
        if ArchiveGrant.objects.get_or_create(user=user)[1]:
            audit.record(actor, "benchmark_archive.granted", user)
