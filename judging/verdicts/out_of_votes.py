"""What the vote cap leaves undecided."""

from judging.models import Verdict
from reviews import vote_caps
from reviews.models import Pair


def is_out_of_votes(verdict: Verdict) -> bool:
    """Whether no more votes will come, and each that can count has been counted."""
    if not vote_caps.is_reached(verdict.evaluation):
        return False
    later = Pair.objects.filter(
        contest=verdict.contest_id,
        position__gte=verdict.scored_until,
        for_human_review=True,
        state=Pair.State.TO_COMPARE,
        skipped=False,
    )
    first = later.order_by("position").values_list("human_score", flat=True).first()
    awaits_the_judge = first is not None
    return verdict.sealed or not awaits_the_judge
