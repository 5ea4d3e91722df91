"""How far ahead of reviewers a judge works, where it scores several pairs for each vote.

Nobody waits for it, but a vote counts only once its block is judged, and whatever is judged past
the deciding vote is wasted. So its lead follows the reviewers' pace.
"""

from datetime import timedelta

from django.utils import timezone

from judging.models import Verdict
from judging.stats.judge_worth import BLOCKS_IN_HAND
from reviews.models import Contest, Order, Vote

LEAD_TIME = timedelta(minutes=2)  # it leads by as many blocks as got a vote in this time
FIRST_BLOCKS = 50  # judged at the start, when that pace is unknown and a whole team may set to work


def judged_until(order: Order, behind: int, recent_votes: int = 0) -> int:
    """The most positions to judge, once `behind` blocks need no vote any more."""
    if not _is_paced(order, behind):
        return order.length
    return order.end_of(max(behind + max(recent_votes, BLOCKS_IN_HAND), FIRST_BLOCKS))


def judged_now(order: Order, contest: Contest, verdict: Verdict, behind: int) -> int:
    """The same for a contest that is under way. 0 once a dropped judge has no more to do."""
    dropped_at = contest.judge_dropped_at or order.length
    if verdict.scored_until >= dropped_at:
        return 0
    recent = Vote.objects.first_votes().filter(
        pair__contest=contest, original=None, created_at__gt=timezone.now() - LEAD_TIME
    )
    recent_votes = recent.count() if _is_paced(order, behind) else 0
    return min(judged_until(order, behind, recent_votes), dropped_at)


def _is_paced(order: Order, behind: int) -> bool:
    has_several = order.end_of(behind + 1) - order.end_of(behind) > 1
    return has_several and order.evaluation.frozen_policy.judge_can_save_votes
