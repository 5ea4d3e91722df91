"""An evaluation's `vote_cap`. Every vote counts towards it: first, second or attention check."""

from collections.abc import Mapping

from django.db.models import Count, Q
from django.utils import timezone

from common import locks
from common.errors import Conflict
from common.locks import Lock
from reviews.models import Assignment, Evaluation
from reviews.signals import votes_ran_out

State = Assignment.State


def votes_cast(evaluation_id: int) -> int:
    """Not those that it took over from an earlier start of its contests."""
    return Assignment.objects.filter(contest__evaluation=evaluation_id, state=State.VOTED).count()


def is_reached(evaluation: Evaluation) -> bool:
    cap = evaluation.frozen_policy.vote_cap
    return cap is not None and votes_cast(evaluation.pk) >= cap


def fully_booked(caps: Mapping[int, int]) -> set[int]:
    """Of these evaluations, by id, those whose votes are all cast or asked for.

    The answer holds until the transaction ends. Ask before locking any pair.
    """
    if not caps:
        return set()
    locks.hold(Lock.COUNTING_VOTES)
    asked = Q(state__in=[State.HELD, State.PREFETCHED], expires_at__gt=timezone.now())
    leases = Assignment.objects.filter(Q(state=State.VOTED) | asked, contest__evaluation__in=caps)
    counts = leases.values_list("contest__evaluation").annotate(Count("pk"))
    return {evaluation for evaluation, count in counts if count >= caps[evaluation]}


def take_one(evaluation_id: int, cap: int | None) -> None:
    """Before a vote is stored. One on a lease that had lapsed can come too late."""
    if cap is None:
        return
    locks.hold(Lock.COUNTING_VOTES)
    left = cap - votes_cast(evaluation_id)
    if left <= 0:
        raise Conflict("This evaluation has had all the votes that it may ask for.")
    if left == 1:
        votes_ran_out.send(Evaluation, evaluation_id=evaluation_id)
