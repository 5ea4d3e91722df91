"""Scores taken from public leaderboards."""

from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from accounts import audit
from accounts.models import User
from benchmark_hub.kinds import PUBLIC
from benchmark_hub.models import ImportedScore


@transaction.atomic
def import_score(actor: User, **fields: Any) -> ImportedScore:
    imported = ImportedScore(**fields)
    if imported.kind not in PUBLIC:
        raise ValidationError({"benchmark": "Only a public benchmark's score can be imported."})
    if not 0 <= imported.score <= 100:
        raise ValidationError({"score": "Give a percentage, from 0 to 100."})
    # A day's grace, for those whose date is ahead of the server's.
    if imported.imported_on > timezone.localdate() + timedelta(days=1):
        raise ValidationError({"imported_on": "This date is in the future."})
    imported.full_clean()
    imported.save()
    audit.record(
        actor, "benchmark_score.imported", imported, score=imported.score, url=imported.source_url
    )
    return imported
