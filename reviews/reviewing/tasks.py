from celery import shared_task

from reviews.reviewing import scores
from reviews.reviewing.models import Assignment


@shared_task
def tie_skipped_pairs() -> None:
    """A pair is also skipped by everyone once those who have not skipped it go away."""
    waiting = Assignment.objects.filter(
        state=Assignment.State.SKIPPED,
        contest__reviewing=True,
        pair__human_score=None,
        pair__skipped=False,
    )
    for contest_id in waiting.values_list("contest", flat=True).distinct():
        scores.tie_skipped(contest_id)
