"""Leases: handing out pairs so that no two reviewers work on the same one."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Exists, Q, QuerySet
from django.utils import timezone

from accounts.models import User
from models_registry.models import Job
from reviews.access import reviewable_workloads
from reviews.models import Contest
from reviews.quality.models import Exclusion
from reviews.reviewing import choosing
from reviews.reviewing.models import Assignment, Kind
from reviews.reviewing.showing import BlindPair, show

State = Assignment.State

OPEN = (State.HELD, State.AHEAD)
LEASE = timedelta(minutes=5)
AHEAD_LEASE = timedelta(minutes=2)
GUESS_SHARE = 0.1
REMEMBERED = 16  # assignments, for taking contests in turn
QUEUE_LOCK = (30, 0)

# Built once: these run for every vote.
REVIEWING = Contest.objects.filter(reviewing=True, evaluation__job__status=Job.Status.RUNNING)
RECENT = (
    Assignment.objects.exclude(state=State.RELEASED)
    .order_by("-started_at")
    .values_list("pk", "state", "kind", "contest", "pair__incumbent", named=True)
)
STILL_WANTED = Assignment.objects.filter(
    ~Q(kind=Kind.FIRST) | Q(pair__human_score=None), pair__prompt__purged=False
)


def open_contests(reviewer: User, evaluation: int | None = None) -> QuerySet[Contest]:
    """The contests that want this reviewer's votes."""
    contests = REVIEWING.filter(
        ~Exists(Exclusion.objects.filter(reviewer=reviewer)),
        evaluation__workload__in=reviewable_workloads(reviewer),
    )
    return contests if evaluation is None else contests.filter(evaluation=evaluation)


def next_pair(reviewer: User, evaluation: int | None = None) -> BlindPair | None:
    """The pair that the reviewer holds, or else a new one. `evaluation` is an id."""
    assignment = lease(reviewer, evaluation)
    return show(assignment) if assignment else None


def lease(reviewer: User, evaluation: int | None, ahead: bool = False) -> Assignment | None:
    """The assignment to show now or, with `ahead`, the one to show after it."""
    contests = list(open_contests(reviewer, evaluation).values_list("pk", flat=True))
    if not contests:
        return None
    with transaction.atomic():
        _lock_queue()
        now = timezone.now()
        recent = list(RECENT.filter(reviewer=reviewer)[:REMEMBERED])
        for state in [State.AHEAD] if ahead else OPEN:
            for own in [row for row in recent if row.state == state]:
                if kept := STILL_WANTED.filter(pk=own.pk, contest__in=contests).first():
                    return kept if ahead else _hold(kept, now)
                _open(Assignment.objects.filter(pk=own.pk)).update(state=State.RELEASED)
                recent.remove(own)
        free = choosing.offers(reviewer, contests, now, ahead)
        if not free:
            return None
        seen = [choosing.Seen(row.kind, row.contest, row.pair__incumbent) for row in recent]
        chosen = choosing.choose(reviewer, free, seen)
        if any(o.lapsed and (o.pair, o.kind) == (chosen.pair_id, chosen.kind) for o in free):
            lapsed = Assignment.objects.filter(pair=chosen.pair_id).exclude(kind=Kind.CHECK)
            _open(lapsed).update(state=State.RELEASED)
        return _start(chosen, reviewer, now, ahead)


def renew(reviewer: User, lease_id: UUID) -> None:
    """Keep a pair for a reviewer who is still reading it, unless it has been passed on."""
    held = Assignment.objects.filter(pk=lease_id, reviewer=reviewer, state=State.HELD)
    held.update(expires_at=timezone.now() + LEASE)


def leave(reviewer: User) -> None:
    """Let others have the reviewer's pairs. Those that nobody takes are there on return."""
    _open(Assignment.objects.filter(reviewer=reviewer)).update(expires_at=timezone.now())


def take_back(assignment: Assignment) -> None:
    """Make a finished assignment the current one again, and the current one the next."""
    _lock_queue()
    now = timezone.now()
    own = Assignment.objects.filter(reviewer=assignment.reviewer_id)
    own.filter(state=State.AHEAD).update(state=State.RELEASED)
    own.filter(state=State.HELD).update(state=State.AHEAD, expires_at=now + AHEAD_LEASE)
    assignment.state, assignment.vote, assignment.expires_at = State.HELD, None, now + LEASE
    assignment.save()


def _lock_queue() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", QUEUE_LOCK)


def _open(assignments: QuerySet[Assignment]) -> QuerySet[Assignment]:
    return assignments.filter(state__in=OPEN)


def _hold(assignment: Assignment, now: datetime) -> Assignment:
    if assignment.state == State.AHEAD or assignment.expires_at <= now:
        assignment.started_at = now
    _open(Assignment.objects.filter(pk=assignment.pk)).update(
        state=State.HELD, started_at=assignment.started_at, expires_at=now + LEASE
    )
    return assignment


def _start(assignment: Assignment, reviewer: User, now: datetime, ahead: bool) -> Assignment:
    assignment.reviewer = reviewer
    assignment.state = State.AHEAD if ahead else State.HELD
    assignment.started_at, assignment.expires_at = now, now + (AHEAD_LEASE if ahead else LEASE)
    assignment.challenger_left = choosing.draw.random() < 0.5
    assignment.asks_guess = choosing.draw.random() < GUESS_SHARE
    assignment.save(force_insert=True)
    return assignment
