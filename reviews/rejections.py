"""Telling a provider that can't take a prompt from an arm that is wrongly set up."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, QuerySet

from models_registry.wire.errors import UNEXPLAINED
from models_registry.wire.types import REJECTED, Outcome
from reviews.models import Answer, Run


def never_answered(run_ids: Collection[int]) -> QuerySet[Run]:
    """Those of these runs that have nothing but errors so far."""
    replies = Answer.objects.exclude(outcome__in=["", Outcome.ERROR])
    return Run.objects.filter(~Exists(replies.filter(run=OuterRef("pk"))), pk__in=run_ids)


def confirm(run_ids: Collection[int]) -> list[int]:
    """Settle the rejections that name no cause, and return the runs where it is too soon to.

    Such a rejection shows that the arm can't take images or tools only if it answers other
    prompts. An arm that answers none may have a wrong setting, so they become ordinary errors.
    """
    in_doubt = []
    for run in never_answered(run_ids):
        unexplained = run.answers.filter(finish_reason=REJECTED, detail__startswith=UNEXPLAINED)
        if run.answers.filter(outcome="", call__job__isnull=False).exists():
            in_doubt.append(run.pk)
        else:  # its last call may have been answered since the first look
            unexplained.filter(run__in=never_answered([run.pk])).update(finish_reason="")
    return in_doubt
