"""What a reviewer can do with a lease. A lease that is not theirs does not exist."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from accounts import audit
from accounts.models import User
from common.errors import Conflict
from common.prepared_sql import fetch, inserting
from reviews import signals, vote_caps
from reviews.models import Assignment, Choice, Flag, Kind, Pair, Vote
from reviews.models.awaiting_vote import HOLDS_UP_COUNT
from reviews.reviewing import queue, scores, skips
from reviews.reviewing.pair_selection import MAY_BE_SHOWN, WITHHELD, chance

State = Assignment.State

UNDO_WITHIN = timedelta(minutes=10)

# Whether the count may be stuck at a pair that this reviewer will not vote on.
STUCK_AT_SKIP = f"""
SELECT prompt_id IN ({WITHHELD}) OR EXISTS (
    SELECT FROM reviews_assignment
    WHERE pair_id = pair.id AND reviewer_id = lease.reviewer_id AND state = 'skipped'
) FROM reviews_pair pair
WHERE contest_id = contest.id AND contest.reviewing AND {HOLDS_UP_COUNT.sql} AND id <> lease.pair_id
ORDER BY position LIMIT 1
"""
LOCK_LEASE = f"""
SELECT lease.*, workload_id, (policy ->> 'overlap_share')::float AS overlap_share,
    evaluation_id, (policy ->> 'vote_cap')::int AS vote_cap,
    EXISTS (SELECT FROM reviews_exclusion WHERE reviewer_id = lease.reviewer_id) AS excluded,
    (SELECT purged FROM replay_sets_prompt WHERE id = leased.prompt_id) AS purged,
    leased.skipped AS pair_skipped, ({STUCK_AT_SKIP}) AS stuck_at_skip
FROM reviews_assignment lease JOIN reviews_pair leased ON leased.id = lease.pair_id
JOIN reviews_contest contest ON contest.id = lease.contest_id
JOIN reviews_evaluation evaluation ON evaluation.id = contest.evaluation_id
WHERE lease.id = %(lease)s AND lease.reviewer_id = %(reviewer)s FOR NO KEY UPDATE OF lease
"""
CAN_SHOW_AGAIN = f"""
SELECT lease.id FROM reviews_assignment lease JOIN reviews_pair pair ON pair.id = lease.pair_id
WHERE lease.id = %(lease)s AND {MAY_BE_SHOWN} AND NOT EXISTS (
    SELECT FROM reviews_answer decoy JOIN replay_sets_prompt prompt ON prompt.id = decoy.prompt_id
    WHERE decoy.id = lease.decoy_id AND purged
)
"""
STORE = f"""
WITH vote AS ({inserting(Vote)})
UPDATE reviews_assignment lease SET state = 'voted', vote_id = vote.id, expires_at = %(created_at)s
FROM vote WHERE lease.id = %(lease)s RETURNING vote_id
"""


@transaction.atomic
def record_vote(
    reviewer: User, lease: UUID, choice: str, tags: Sequence[str] = (), note: str = ""
) -> Vote:
    """Store the vote once; the same vote sent again returns the original."""
    assignment = _locked(reviewer, lease)
    if assignment.vote_id:
        earlier = Vote.objects.get(pk=assignment.vote_id)
        if earlier.choice != choice:
            raise Conflict("You have voted differently on this pair. Undo that vote first.")
        return earlier
    _refuse_purged(assignment)
    vote_caps.take_one(assignment.evaluation_id, assignment.vote_cap)
    now = timezone.now()
    vote = Vote(
        pair_id=assignment.pair_id,
        reviewer=reviewer,
        choice=choice,
        score=_score(choice, assignment),
        tags=sorted(set(tags)),
        note=note,
        seconds=(now - assignment.started_at).total_seconds(),
        masked=assignment.masked,
        created_at=now,
    )
    if assignment.kind == Kind.CHECK:
        vote.kind, vote.passed = Kind.CHECK, vote.score == assignment.expected_score
    elif scores.score_if_unscored(assignment.pair_id, vote.score):
        vote.awaits_second = chance.random() < (assignment.overlap_share or 0)
    else:
        _make_second(vote)
    ((vote.pk,),) = fetch(STORE, lease=lease, **vars(vote))
    if vote.kind == Kind.FIRST:
        contest = assignment.contest_id
        signals.score_changed.send(Pair, contest_id=contest, revised=assignment.pair_skipped)
        if assignment.stuck_at_skip:  # this vote may have overtaken the last who could vote on it
            transaction.on_commit(partial(skips.mark, contest), robust=True)
    return vote


@transaction.atomic
def skip(reviewer: User, lease: UUID, note: str = "") -> None:
    assignment = _locked(reviewer, lease)
    if assignment.vote_id:
        raise Conflict("You have voted on this pair. Undo that vote first.")
    Assignment.objects.filter(pk=lease).update(
        state=State.SKIPPED, expires_at=timezone.now(), note="" if assignment.purged else note
    )
    skips.mark(assignment.contest_id)


@transaction.atomic
def undo(reviewer: User, lease: UUID) -> None:
    """Take back the reviewer's last vote or skip, and give them the pair again."""
    assignment = _locked(reviewer, lease)
    if assignment.undone and assignment.state == State.HELD:
        return  # the same undo, sent again
    if assignment.state not in (State.VOTED, State.SKIPPED):
        raise Conflict("You have no vote or skip on this pair to undo.")
    later = Assignment.objects.filter(
        reviewer=reviewer, state=State.VOTED, expires_at__gt=assignment.expires_at
    )
    if assignment.expires_at < timezone.now() - UNDO_WITHIN or later.exists():
        raise Conflict("Only your last vote can be undone, and only for ten minutes.")
    if not fetch(CAN_SHOW_AGAIN, lease=lease):
        raise Conflict("The pair can't be shown again: it was purged, or flagged for private data.")
    queue.take_back(reviewer, lease)
    if vote := assignment.vote_id:
        scores.withdraw(Vote.objects.filter(pk=vote), Vote.Status.WITHDRAWN)
        audit.record(reviewer, "vote.undone", f"Vote {vote}", pair=assignment.pair_id)
    else:
        scores.reconsider_skipped([assignment.pair_id])


@transaction.atomic
def record_guess(reviewer: User, lease: UUID, side: str) -> None:
    """Which answer the reviewer takes for the challenger's. They are never told."""
    assignment = _locked(reviewer, lease)
    if not (assignment.asks_guess and assignment.vote_id):
        raise Conflict("No guess was asked for. It follows the vote, on some pairs.")
    unanswered = Vote.objects.filter(pk=assignment.vote_id, guessed_right=None)
    unanswered.update(guessed_right=_score(side, assignment) == 1)


@transaction.atomic
def flag(reviewer: User, lease: UUID, reason: str, note: str = "") -> None:
    assignment = _locked(reviewer, lease)
    _refuse_purged(assignment)
    Flag.objects.update_or_create(
        pair_id=assignment.pair_id,
        reviewer=reviewer,
        reason=reason,
        defaults={"note": note, "resolved": False},
    )


def _locked(reviewer: User, lease: UUID) -> Any:
    queue.lock_reviewer(reviewer)  # first, so that the query sees an exclusion that it waited for
    for assignment in fetch(LOCK_LEASE, lease=lease, reviewer=reviewer.pk):
        if assignment.excluded or not reviewer.reviews_workload(assignment.workload_id):
            raise Conflict("An admin has taken you off this review.")
        return assignment
    raise Assignment.DoesNotExist


def _refuse_purged(assignment: Any) -> None:
    """The pair no longer counts, and a note might quote what was erased."""
    if assignment.purged:
        raise Conflict("An admin has purged this prompt.")


def _score(choice: str, assignment: Any) -> float:
    if choice in (Choice.TIE, Choice.BOTH_BAD):
        return 0.5
    return float((choice == Choice.LEFT) == assignment.challenger_left)


def _make_second(vote: Vote) -> None:
    """A second review, or a late vote on a pair that someone else has voted on since."""
    others = Vote.objects.opinions().filter(pair=vote.pair_id)
    if others.filter(reviewer=vote.reviewer_id).exists():
        raise Conflict("You have already voted on this pair.")
    others.update(awaits_second=False)
    vote.kind = Kind.SECOND
