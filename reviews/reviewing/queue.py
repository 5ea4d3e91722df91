"""Leases: handing out pairs so that no two reviewers work on the same one."""

import time
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import User
from accounts.sql import fetch, inserting
from reviews.reviewing import choosing
from reviews.reviewing.models import Assignment, Kind
from reviews.reviewing.showing import BlindPair, show

State = Assignment.State

OPEN = (State.HELD, State.AHEAD)
LEASE = timedelta(minutes=5)
AHEAD_LEASE = timedelta(minutes=2)
GUESS_SHARE = 0.1
REMEMBERED = 16  # assignments, for taking contests in turn and keeping repeated answers apart
REVIEWER_LOCKS = 31
ATTEMPTS, BACK_OFF = 60, 0.002  # under four seconds in all

OPEN_CONTESTS = """
SELECT contest.id, evaluation_id, workload_id
FROM reviews_contest contest
JOIN reviews_evaluation evaluation ON evaluation.id = evaluation_id
JOIN models_registry_job job ON job.id = job_id
WHERE (reviewing OR category_pairs <> '{}') AND job.status IN ('running', 'finished')
AND NOT EXISTS (SELECT FROM reviews_exclusion WHERE reviewer_id = %(reviewer)s)
"""
RECENT = f"""
SELECT id, state, kind, contest_id AS contest,
    (SELECT incumbent_id FROM reviews_pair WHERE id = pair_id) AS incumbent
FROM reviews_assignment WHERE reviewer_id = %(reviewer)s AND state <> 'released'
ORDER BY started_at DESC LIMIT {REMEMBERED}
"""
STILL_WANTED = f"""
SELECT lease.* FROM reviews_assignment lease JOIN reviews_pair pair ON pair.id = lease.pair_id
JOIN reviews_contest contest ON contest.id = lease.contest_id
WHERE lease.id = %(lease)s AND lease.contest_id = ANY (%(contests)s)
AND CASE lease.kind
    WHEN 'first' THEN ({choosing.FOR_PREFERENCE}) OR ({choosing.FOR_CATEGORIES})
    WHEN 'second' THEN contest.reviewing
        AND EXISTS (SELECT FROM reviews_vote WHERE pair_id = pair.id AND awaits_second)
    ELSE contest.reviewing END
AND NOT (SELECT purged FROM reviews_prompt WHERE id = pair.prompt_id)
AND pair.prompt_id NOT IN ({choosing.WITHHELD} AND flag.reviewer_id <> lease.reviewer_id)
"""
OPEN_ON_PAIR = """
SELECT id FROM reviews_assignment
WHERE pair_id = %(pair)s AND kind <> 'check' AND state IN ('held', 'ahead')
"""
# Releases the leases on a reserved pair that give way, and lists the others. There may be one
# that was made or renewed after the offers were read.
RIVALS = f"""
WITH released AS (
    UPDATE reviews_assignment SET state = 'released' WHERE id = ANY (ARRAY(
        {OPEN_ON_PAIR} AND NOT (state = ANY (%(blocking)s) AND expires_at > %(now)s)
        FOR NO KEY UPDATE SKIP LOCKED
    )) RETURNING id
)
{OPEN_ON_PAIR} EXCEPT SELECT id FROM released
"""
START = inserting(Assignment)


def open_contests(reviewer: User, evaluation: int | None = None) -> list[Any]:
    """The `id`, `evaluation_id` and `workload_id` of those that want this reviewer's votes."""
    return [
        contest
        for contest in fetch(OPEN_CONTESTS, reviewer=reviewer.pk)
        if reviewer.reviews_workload(contest.workload_id)
        and evaluation in (None, contest.evaluation_id)
    ]


def next_pair(reviewer: User, evaluation: int | None = None) -> BlindPair | None:
    """The pair that the reviewer holds, or else a new one. `evaluation` is an id."""
    assignment = lease(reviewer, evaluation)
    return show(assignment) if assignment else None


def lease(reviewer: User, evaluation: int | None, ahead: bool = False) -> Assignment | None:
    """The assignment to show now or, with `ahead`, the one to show after it."""
    contests = [contest.id for contest in open_contests(reviewer, evaluation)]
    states = [State.AHEAD] if ahead else OPEN
    # A round ends empty-handed when another request got in its way. None waits for a lock on a
    # pair or on another's lease, so reviewers never queue behind one another.
    for attempt in range(ATTEMPTS if contests else 0):
        with transaction.atomic():
            lock_reviewer(reviewer)
            now = timezone.now()
            recent = fetch(RECENT, reviewer=reviewer.pk)
            found = None
            if own := [row.id for state in states for row in recent if row.state == state]:
                found = _keep(own[0], contests, now, ahead)
            elif free := choosing.offers(reviewer, contests, now, ahead, reserve=True):
                found = _start(choosing.choose(reviewer, free, recent), reviewer, now, ahead)
            elif not choosing.offers(reviewer, contests, now, ahead):
                return None
        if found:
            return found
        time.sleep(attempt * BACK_OFF)
    return None


def renew(reviewer: User, lease_id: UUID) -> None:
    """Keep a pair for a reviewer who is still reading it, unless it has been passed on."""
    held = Assignment.objects.filter(pk=lease_id, reviewer=reviewer, state=State.HELD)
    held.update(expires_at=timezone.now() + LEASE)


def leave(reviewer: User) -> None:
    """Let others have the reviewer's pairs. Those that nobody takes are there on return."""
    _open(Assignment.objects.filter(reviewer=reviewer)).update(expires_at=timezone.now())


def take_back(reviewer: User, lease_id: UUID) -> None:
    """Make a finished assignment the current one again, and the current one the next."""
    now = timezone.now()
    own = Assignment.objects.filter(reviewer=reviewer)
    own.filter(state=State.AHEAD).update(state=State.RELEASED)
    own.filter(state=State.HELD).update(state=State.AHEAD, expires_at=now + AHEAD_LEASE)
    own.filter(pk=lease_id).update(state=State.HELD, vote=None, expires_at=now + LEASE)


def lock_reviewer(reviewer: User) -> None:
    """Until the transaction ends, nothing else acts as this reviewer or excludes them."""
    fetch("SELECT pg_advisory_xact_lock(%(space)s, %(key)s)", space=REVIEWER_LOCKS, key=reviewer.pk)


def _open(assignments: QuerySet[Assignment]) -> QuerySet[Assignment]:
    return assignments.filter(state__in=OPEN)


def _keep(lease_id: UUID, contests: list[int], now: datetime, ahead: bool) -> Assignment | None:
    """The reviewer's own lease, unless it is no longer wanted or has just been passed on."""
    own = _open(Assignment.objects.filter(pk=lease_id))
    for row in fetch(STILL_WANTED, lease=lease_id, contests=contests):
        kept = Assignment(**row._asdict())
        if ahead:
            return kept
        if kept.state == State.AHEAD or kept.expires_at <= now:
            kept.started_at = now
        held = own.update(state=State.HELD, started_at=kept.started_at, expires_at=now + LEASE)
        return kept if held else None
    own.update(state=State.RELEASED)
    return None


def _start(assignment: Assignment, reviewer: User, now: datetime, ahead: bool) -> Assignment | None:
    if assignment.kind != Kind.CHECK and fetch(
        RIVALS, pair=assignment.pair_id, now=now, blocking=choosing.blocking(ahead)
    ):
        return None
    assignment.reviewer = reviewer
    assignment.state = State.AHEAD if ahead else State.HELD
    assignment.started_at, assignment.expires_at = now, now + (AHEAD_LEASE if ahead else LEASE)
    assignment.challenger_left = choosing.draw.random() < 0.5
    assignment.asks_guess = choosing.draw.random() < GUESS_SHARE
    fetch(START, **vars(assignment))
    return assignment
