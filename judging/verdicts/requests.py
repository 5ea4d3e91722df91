"""Asking for verdicts to be refreshed, so that a change which outdates many need not wait for them.

A request is stored with the change. A worker answers it within moments, and whoever reads or acts
on the verdict before that answers it first (`refresh.catch_up`).
"""

from datetime import datetime

from celery import current_app
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from common.bulk import insert_rows
from judging.models import RefreshRequest, Verdict
from judging.verdicts.causes import Cause
from models_registry.models import Price


def standing_with(arm_id: int) -> QuerySet[Verdict]:
    return Verdict.objects.filter(Q(challenger=arm_id) | Q(incumbent=arm_id), stale_reason="")


def request_refresh(found: QuerySet[Verdict], cause: Cause, at: datetime | None = None) -> None:
    """`at` is when the cause takes effect, which may be in the future."""
    if not (contests := list(found.values_list("contest", flat=True).distinct().order_by())):
        return
    due_at = at if at and at > timezone.now() else None
    insert_rows(RefreshRequest, {"contest_id": contests}, cause=cause, due_at=due_at)
    if due_at is None:
        wake_worker()


def request_for_coming_prices(verdict: Verdict) -> None:
    """A new verdict missed the requests of the prices that were entered ahead of their date."""
    arms = (verdict.challenger_id, verdict.incumbent_id)
    for price in Price.objects.filter(arm__in=arms, effective_from__gt=timezone.now()):
        request_refresh(Verdict.objects.filter(pk=verdict.pk), Cause.PRICE, price.effective_from)


def wake_worker() -> None:
    def send() -> None:
        current_app.send_task("judging.upkeep.refreshing.refresh_outdated")

    transaction.on_commit(send, robust=True)


def outdated(found: QuerySet[Verdict]) -> QuerySet[Verdict, tuple[int, str]]:
    """The ids and decisions of those that have a request to answer, or have passed their date."""
    now = timezone.now()
    due = RefreshRequest.objects.filter(Q(due_at=None) | Q(due_at__lte=now))
    rows = found.order_by().values_list("pk", "decision")
    # As a union, each half has an index to go by, however many verdicts there are.
    return rows.filter(contest__in=due.values("contest")).union(
        rows.filter(stale_reason="", expires_at__lte=now)
    )
