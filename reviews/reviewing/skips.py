"""Keeping `Pair.skipped`, which says that nobody will vote on a pair, in step with the skips.

The count goes on without a pair once every active reviewer has skipped it, or its prompt is
flagged for private data. It then scores 0 in the test for a win and 1 in the test for turning
down, since leaving it out would bias the win rate. Anyone who has not skipped it is still
offered it.
"""

from collections.abc import Sequence

from django.contrib.postgres.aggregates import ArrayAgg
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from accounts.models import User
from common import locks
from common.locks import Lock
from reviews import signals
from reviews.models import Assignment, Kind, Pair, withheld_prompts
from reviews.models.awaiting_vote import AWAITS_VOTE
from reviews.reviewing.stalls import active_reviewers


def every_skip() -> QuerySet[Assignment]:
    return Assignment.objects.filter(state=Assignment.State.SKIPPED)


def pairs_skipped_by(reviewer: User) -> list[int]:
    return list(every_skip().filter(reviewer=reviewer).values_list("pair", flat=True))


def awaited_but_passed_over() -> QuerySet[Pair]:
    """The skipped or withheld pairs that their contest still waits for."""
    passed_over = Q(pk__in=every_skip().values("pair")) | Q(prompt__in=withheld_prompts())
    return Pair.objects.filter(AWAITS_VOTE.q, passed_over, skipped=False)


@transaction.atomic
def mark(contest_id: int) -> None:
    """Let the contest go on without the pairs that nobody will vote on."""
    locks.share(Lock.WRITING_EVIDENCE)
    passed_over = awaited_but_passed_over().filter(contest=contest_id)
    if recount(list(passed_over.values_list("pk", flat=True))):
        signals.score_changed.send(Pair, contest_id=contest_id)


def recount(pair_ids: Sequence[int]) -> set[int]:
    """Set or clear `skipped` on these pairs. Returns the contests in which that changed any."""
    pairs = Pair.objects.filter(pk__in=pair_ids, human_score=None)
    locked = pairs.select_for_update(no_key=True).order_by("pk")
    contests = dict(locked.values_list("pk", "contest"))
    given_up = Q(pk__in=_skipped_by_everyone(contests)) | Q(prompt__in=withheld_prompts())
    wrong = (Q(skipped=False) & given_up & AWAITS_VOTE.q) | (Q(skipped=True) & ~given_up)
    changed = list(pairs.filter(wrong, pk__in=contests).values_list("pk", flat=True))
    Pair.objects.filter(pk__in=changed).update(skipped=~F("skipped"))
    return {contests[pair] for pair in changed}


def _skipped_by_everyone(contests: dict[int, int]) -> list[int]:
    """`contests` gives the contest of each pair to look at."""
    skips = every_skip().filter(pair__in=contests, reviewer__exclusion=None)
    skippers = skips.exclude(kind=Kind.CHECK).values_list("pair").annotate(by=ArrayAgg("reviewer"))
    now = timezone.now()
    active = {contest: active_reviewers(contest, now) for contest in set(contests.values())}
    return [pair for pair, reviewers in skippers if active[contests[pair]].issubset(reviewers)]
