from typing import Any

from accounts.models import AuditEntry, User


def record(actor: User | None, action: str, subject: object, **details: Any) -> None:
    """Log a change, as `record(user, "arm.created", arm)`. No actor means Unseat itself."""
    AuditEntry.objects.create(actor=actor, action=action, subject=str(subject), details=details)
