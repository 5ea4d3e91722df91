from collections.abc import Sequence
from typing import Any

from celery import shared_task
from django.db.models import Q
from django.dispatch import receiver

from models_registry.models import Job
from replay_sets.signals import prompt_purged
from reviews.models import Assignment, Contest, Flag, GoldPair, Vote
from reviews.reviewing import skips


@shared_task
def mark_skipped_pairs() -> None:
    """A pair is also skipped by everyone once those who have not skipped it go away."""
    asking = Contest.objects.filter(Q(reviewing=True) | Q(category_pairs__len__gt=0)).exclude(
        evaluation__job__status=Job.Status.CANCELLED
    )
    # As ids, or PostgreSQL starts from the unvoted pairs of every contest there has been.
    ids = list(asking.values_list("pk", flat=True))
    passed_over = skips.awaited_but_passed_over().filter(contest__in=ids)
    for contest_id in passed_over.values_list("contest", flat=True).distinct():
        skips.mark(contest_id)


@receiver(prompt_purged)
def forget_purged(prompt_ids: Sequence[int], **kwargs: Any) -> None:
    """Notes may quote the prompt or its answers."""
    Vote.objects.filter(pair__prompt__in=prompt_ids).update(note="")
    Assignment.objects.filter(pair__prompt__in=prompt_ids).exclude(note="").update(note="")
    Flag.objects.filter(pair__prompt__in=prompt_ids).update(note="", resolved=True)
    GoldPair.objects.filter(pair__prompt__in=prompt_ids).delete()
    Assignment.objects.filter(decoy__prompt__in=prompt_ids).exclude(
        state=Assignment.State.VOTED
    ).delete()
