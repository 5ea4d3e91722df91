"""What a worker does for traffic: expiring it, cutting on schedule, and comparing."""

import logging
import traceback
from collections.abc import Callable
from typing import TypeVar

from celery import shared_task
from django.core.cache import cache
from django.db import transaction

from common import locks
from common.locks import Lock
from judging.findings import tasks as findings
from judging.findings.updating import TRY_AGAIN_AFTER
from judging.models import TrafficDrift, TrafficSample, TrafficSettings
from judging.traffic import cutting, drift, sample
from judging.traffic.sample import Sample
from reviews.models import Workload

logger = logging.getLogger(__name__)
T = TypeVar("T")


def wake_worker() -> None:
    transaction.on_commit(keep_up.delay, robust=True)


@shared_task
def keep_up() -> None:
    with locks.trying(Lock.TENDING_TRAFFIC) as is_mine:
        if not is_mine:
            return
        old = TrafficSample.objects.filter(days__day__lt=sample.first_day())
        for workload_id in set(old.values_list("workload", flat=True)):
            _expire(workload_id)
        for schedule in TrafficSettings.objects.exclude(cut_every_days=None):
            _apart(f"cut the traffic of workload {schedule.pk}", cutting.keep_schedule, schedule)
        for workload in Workload.objects.exclude(traffic_sample=None):
            _apart(f"compare the traffic of workload {workload.pk}", drift.keep_up, workload)
        if TrafficDrift.objects.filter(lacks_model=True).exists():
            findings.download.start(findings.THE_MODEL)


@transaction.atomic
def _expire(workload_id: int) -> None:
    if (held := Sample.of(workload_id, lock=True)) and held.days().exists():
        held.trim()
    else:
        sample.destroy(workload_id)


def _apart(what: str, work: Callable[[T], None], subject: T) -> None:
    """One workload's fault holds up no other, and is not met again for a while."""
    fault = f"traffic:could not {what}".replace(" ", "-")
    if not cache.get(fault):
        try:
            work(subject)
        except Exception as error:  # only its kind is logged, since its message may quote a prompt
            where = "".join(traceback.format_tb(error.__traceback__))
            logger.error("Could not %s: %s\n%s", what, type(error).__name__, where)
            cache.set(fault, True, TRY_AGAIN_AFTER)
