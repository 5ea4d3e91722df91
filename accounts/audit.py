from datetime import date
from typing import Any

from django.db.models import Q, QuerySet

from accounts.models import AuditEntry, User


def record(actor: User | None, action: str, subject: object, **details: Any) -> None:
    """Log a change, as `record(user, "arm.created", arm)`. No actor means Unseat itself."""
    AuditEntry.objects.create(actor=actor, action=action, subject=str(subject), details=details)


def entries(
    *,
    actor: User | None = None,
    action: str = "",
    search: str = "",
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[AuditEntry]:
    """Newest first. `action` is a whole action, such as `arm.created`, or its kind, `arm`."""
    found = AuditEntry.objects.select_related("actor").order_by("-pk")
    if actor:
        found = found.filter(actor=actor)
    if action:
        found = found.filter(Q(action=action) | Q(action__startswith=f"{action}."))
    if search:
        found = found.filter(Q(subject__icontains=search) | Q(details__icontains=search))
    if since:
        found = found.filter(at__date__gte=since)
    if until:
        found = found.filter(at__date__lte=until)
    return found
