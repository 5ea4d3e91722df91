"""Refreshing outdated verdicts in the background."""

import logging
import time

from celery import shared_task

from common import locks
from common.locks import Lock
from judging.models import Verdict
from judging.verdicts.refresh import AT_A_TIME, answer_requests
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
    behind = sorted(outdated(Verdict.objects.all()), reverse=True)
    # Pending ones first, since they may be spending calls and votes in vain. Then the newest.
    batches = [[pk] for pk, decision in behind if decision == Verdict.Decision.PENDING]
    decided = [pk for pk, decision in behind if decision != Verdict.Decision.PENDING]
    batches += [decided[start : start + AT_A_TIME] for start in range(0, len(decided), AT_A_TIME)]
    for batch in batches:
        made_progress |= _refresh(batch)
        if made_progress and time.monotonic() > deadline:
            break
    return made_progress


def _refresh(verdict_ids: list[int]) -> bool:
    """Returns whether it could refresh any. One verdict's fault must not keep others outdated."""
    try:
        answer_requests(verdict_ids)
    except Exception:
        if len(verdict_ids) > 1:
            return sum(_refresh([pk]) for pk in verdict_ids) > 0
        logger.exception("Could not refresh verdict %s", *verdict_ids)
        return False
    return True
