"""Leases: handing out pairs so that two reviewers share one only when the first stalls.

Reviewers share no lock. A request reserves the first free pairs with `SKIP LOCKED`, chooses one,
and looks again if another request got there first.
"""

import time
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import User
from common import locks
from common.locks import Lock
from common.prepared_sql import fetch, inserting
from reviews import vote_caps
from reviews.models import Assignment, Kind
from reviews.models.awaiting_vote import AWAITS_VOTE
from reviews.reviewing import pair_selection
from reviews.reviewing.blind_pairs import BlindPair, load_blind_pair

State = Assignment.State

OPEN = (State.HELD, State.PREFETCHED)
LEASE = timedelta(minutes=5)
PREFETCH_LEASE = timedelta(minutes=2)
GUESS_SHARE = 0.1
RECENT_ASSIGNMENTS = 16  # read to serve contests in turn, and to keep repeated answers apart
ATTEMPTS, BACK_OFF = 60, 0.002  # under four seconds in all

NOT_EXCLUDED = "NOT EXISTS (SELECT FROM reviews_exclusion WHERE reviewer_id = %(reviewer)s)"
OPEN_CONTESTS = f"""
SELECT contest.id, evaluation_id, workload_id, (policy ->> 'vote_cap')::int AS vote_cap
FROM reviews_contest contest
JOIN reviews_evaluation evaluation ON evaluation.id = evaluation_id
JOIN models_registry_job job ON job.id = job_id
WHERE (reviewing OR cardinality(category_pairs) > 0) AND job.status IN ('running', 'finished')
AND {NOT_EXCLUDED}
"""
RECENT = f"""
SELECT id, state, kind, contest_id AS contest,
    (SELECT incumbent_id FROM reviews_pair WHERE id = pair_id) AS incumbent
FROM reviews_assignment WHERE reviewer_id = %(reviewer)s AND state <> 'released'
ORDER BY started_at DESC LIMIT {RECENT_ASSIGNMENTS}
"""
STILL_WANTED = f"""
SELECT lease.*, workload_id FROM reviews_assignment lease
JOIN reviews_pair pair ON pair.id = lease.pair_id
JOIN reviews_contest contest ON contest.id = lease.contest_id
JOIN reviews_evaluation evaluation ON evaluation.id = evaluation_id
WHERE lease.id = %(lease)s AND {pair_selection.MAY_BE_SHOWN} AND CASE
    WHEN lease.undone THEN {NOT_EXCLUDED}
        AND evaluation_id = coalesce(%(only)s::bigint, evaluation_id)
    WHEN contest.id <> ALL (%(contests)s) THEN false
    WHEN lease.kind = 'first' THEN {AWAITS_VOTE.sql}
    WHEN lease.kind = 'second' THEN contest.reviewing
        AND EXISTS (SELECT FROM reviews_vote WHERE pair_id = pair.id AND awaits_second)
    ELSE contest.reviewing END
"""
OPEN_ON_PAIR = """
SELECT id FROM reviews_assignment
WHERE pair_id = %(pair)s AND kind <> 'check' AND state IN ('held', 'ahead')
"""
# Releases the leases on a reserved pair that give way, and lists the others. There may be one
# that was made or renewed after the free pairs were read. A slow reader keeps their lease.
OTHER_LEASES = f"""
WITH released AS (
    UPDATE reviews_assignment SET state = 'released' WHERE id = ANY (ARRAY(
        {OPEN_ON_PAIR} AND NOT (state = ANY (%(blocking_states)s) AND expires_at > %(now)s
            AND (state = 'held' OR started_at >= %(stalled_before)s))
        FOR NO KEY UPDATE SKIP LOCKED
    )) RETURNING id
)
{OPEN_ON_PAIR} AND (state = 'ahead' OR started_at >= %(stalled_before)s)
EXCEPT SELECT id FROM released
"""
INSERT_ASSIGNMENT = inserting(Assignment)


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
    return load_blind_pair(assignment) if assignment else None


def lease(reviewer: User, evaluation: int | None, ahead: bool = False) -> Assignment | None:
    """The assignment to show now or, with `ahead`, the one to show after it."""
    wanting = open_contests(reviewer, evaluation)
    contests = [contest.id for contest in wanting]
    states = [State.PREFETCHED] if ahead else OPEN
    idle = False  # whether nothing was free
    # A round ends empty-handed when another request got in its way. None waits for a lock on a
    # pair or on another's lease, so reviewers never queue behind one another.
    for attempt in range(ATTEMPTS):
        with transaction.atomic():
            lock_reviewer(reviewer)
            now = timezone.now()
            recent = fetch(RECENT, reviewer=reviewer.pk)
            found = None
            if own := [row.id for state in states for row in recent if row.state == state]:
                if wanted := _still_wanted(reviewer, own[0], contests, evaluation):
                    found = wanted if ahead else _make_current(wanted, now)
            elif not (with_room := _under_their_caps(wanting)):
                return None
            elif free := pair_selection.free_pairs(
                reviewer, with_room, now, reserve=True, idle=idle
            ):
                found = _start(reviewer, free, recent, now, ahead, idle)
            elif not pair_selection.free_pairs(reviewer, with_room, now, idle=idle):
                if ahead or idle:
                    return None
                idle = True
        if found:
            return found
        time.sleep(attempt * BACK_OFF)
    return None


def _under_their_caps(contests: list[Any]) -> list[int]:
    full = vote_caps.fully_booked({c.evaluation_id: c.vote_cap for c in contests if c.vote_cap})
    return [contest.id for contest in contests if contest.evaluation_id not in full]


def renew(reviewer: User, lease_id: UUID) -> None:
    """Keep a pair for a reviewer who is still reading it, unless it has been passed on."""
    held = Assignment.objects.filter(pk=lease_id, reviewer=reviewer, state=State.HELD)
    held.update(expires_at=timezone.now() + LEASE)


@transaction.atomic
def leave(reviewer: User) -> None:
    """Let others have the reviewer's pairs. Those that nobody takes are there on return."""
    lock_reviewer(reviewer)
    _open(Assignment.objects.filter(reviewer=reviewer)).update(expires_at=timezone.now())


def take_back(reviewer: User, lease_id: UUID) -> None:
    """Make a finished assignment the current one again, and the current one the next."""
    now = timezone.now()
    own = Assignment.objects.filter(reviewer=reviewer)
    own.filter(state=State.PREFETCHED).update(state=State.RELEASED)
    own.filter(state=State.HELD).update(state=State.PREFETCHED, expires_at=now + PREFETCH_LEASE)
    own.filter(pk=lease_id).update(
        state=State.HELD, undone=True, vote=None, note="", started_at=now, expires_at=now + LEASE
    )


def lock_reviewer(reviewer: User) -> None:
    """Until the transaction ends, nothing else acts as this reviewer, excludes them or erases."""
    locks.hold(Lock.ACTING_AS_REVIEWER, reviewer.pk, shared=Lock.WRITING_EVIDENCE)


def _open(assignments: QuerySet[Assignment]) -> QuerySet[Assignment]:
    return assignments.filter(state__in=OPEN)


def _still_wanted(
    reviewer: User, lease_id: UUID, contests: list[int], evaluation: int | None
) -> Assignment | None:
    """The reviewer's own lease. One that is no longer wanted is released."""
    rows = fetch(
        STILL_WANTED, lease=lease_id, reviewer=reviewer.pk, contests=contests, only=evaluation
    )
    for row in rows:
        fields = row._asdict()
        if reviewer.reviews_workload(fields.pop("workload_id")):
            return Assignment(**fields)
    _open(Assignment.objects.filter(pk=lease_id)).update(state=State.RELEASED)
    return None


def _make_current(own: Assignment, now: datetime) -> Assignment | None:
    """Make it the pair that is shown, unless it has just been passed on."""
    if own.state == State.PREFETCHED or own.expires_at <= now:
        own.started_at = now
    still_open = _open(Assignment.objects.filter(pk=own.pk))
    held = still_open.update(state=State.HELD, started_at=own.started_at, expires_at=now + LEASE)
    return own if held else None


def _start(
    reviewer: User,
    free: list[pair_selection.FreePair],
    recent: list[Any],
    now: datetime,
    ahead: bool,
    idle: bool,
) -> Assignment | None:
    assignment, candidate = pair_selection.choose(reviewer, free, recent)
    if assignment.kind != Kind.CHECK and fetch(
        OTHER_LEASES,
        pair=candidate.pair,
        now=now,
        blocking_states=pair_selection.blocking_states(idle),
        stalled_before=candidate.stalled_before,
    ):
        return None
    assignment.reviewer = reviewer
    assignment.state = State.PREFETCHED if ahead else State.HELD
    assignment.started_at, assignment.expires_at = now, now + (PREFETCH_LEASE if ahead else LEASE)
    assignment.challenger_left = pair_selection.chance.random() < 0.5
    assignment.asks_guess = pair_selection.chance.random() < GUESS_SHARE
    fetch(INSERT_ASSIGNMENT, **vars(assignment))
    return assignment
