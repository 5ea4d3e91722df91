"""Refreshing outdated verdicts in the background."""

import logging
import time

from celery import shared_task

from common import locks
from common.locks import Lock
from judging.models import Verdict
from judging.verdicts.refresh import answer_requests
from judging.verdicts.requests import outdated, wake_worker

logger = logging.getLogger(__name__)

SECONDS_AT_A_TIME = 1  # then the tasks that have come meanwhile get their turn


@shared_task
def refresh_outdated() -> None:
    with locks.trying(Lock.REFRESHING_OUTDATED) as held:
        made_progress = held and _refresh_some()
    if made_progress:  # there may be more, or new ones whose own message found the lock taken
        wake_worker()


def _refresh_some() -> bool:
    deadline, made_progress = time.monotonic() + SECONDS_AT_A_TIME, False
    # Pending ones first, since they may be spending calls and votes in vain. Then the newest.
    for verdict_id, _ in sorted(
        outdated(Verdict.objects.all()),
        key=lambda row: (row[1] != Verdict.Decision.PENDING, -row[0]),
    ):
        try:
            answer_requests(verdict_id)
            made_progress = True
        except Exception:  # one verdict's fault must not keep all the others outdated
            logger.exception("Could not refresh verdict %s", verdict_id)
        if made_progress and time.monotonic() > deadline:
            break
    return made_progress
