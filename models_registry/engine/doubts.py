"""A failed attempt is in doubt until it is known whose failure it was.

It counts against the arm once the arm answers a call that was sent after it. If the arm turns
out to be down instead (`lanes.py`), it is forgiven, and the call starts afresh.
"""

from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db.models import F, QuerySet

from models_registry.models import Call
from models_registry.models.calls import StoredReply
from models_registry.wire.errors import UNEXPLAINED
from models_registry.wire.types import REJECTED, Fault, Outcome, Reply

REPLY_FIELDS = [field.name for field in StoredReply._meta.fields]


def is_answer(reply: Reply) -> bool:
    """Whether the model itself replied, however poorly."""
    declined = reply.outcome is Outcome.REFUSED and not reply.detail  # an HTTP error has a detail
    replied = declined or reply.outcome in (Outcome.OK, Outcome.EMPTY, Outcome.BUDGET)
    return replied and reply.fault is None


def is_refusal(reply: Reply) -> bool:
    """An error that a retry would not mend. It may be about the prompt, or about the account.

    Not so one that names a limit of the model's: its context, or that it takes no images or tools.
    """
    names_a_lack = reply.finish_reason == REJECTED and not reply.detail.startswith(UNEXPLAINED)
    names_a_limit = names_a_lack or reply.outcome is Outcome.CONTEXT_OVERFLOW
    return reply.fault is None and not (names_a_limit or is_answer(reply))


def with_denial_in_doubt(reply: Reply) -> Reply:
    """Denied access is a refusal like any other, until a second call shows that it is for all."""
    return replace(reply, fault=None) if reply.access_denied else reply


def is_doubtful(reply: Reply) -> bool:
    return reply.fault is Fault.TRANSIENT or is_refusal(reply)


def confirm(calls: QuerySet[Call], answer_sent_at: datetime, now: datetime) -> list[dict[str, Any]]:
    """Count the failures that came before an answered call was sent.

    Returns the calls that this ends, each with its id, purpose and reply.
    """
    earlier = calls.filter(outcome="", doubted_at__lte=answer_sent_at)
    ended = list(earlier.exclude(doubted_outcome="").values_list("pk", flat=True))
    earlier.update(doubted_at=None, outcome=F("doubted_outcome"), doubted_outcome="")
    Call.objects.filter(pk__in=ended).update(finished_at=now)
    return list(Call.objects.filter(pk__in=ended).values("purpose", *REPLY_FIELDS, call_id=F("pk")))
