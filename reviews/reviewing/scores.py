"""Keeping each pair's human score in step with its votes and skips."""

from datetime import timedelta

from django.contrib.postgres.aggregates import ArrayAgg
from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from accounts.sql import fetch
from reviews import signals
from reviews.models import Contest, Pair
from reviews.pairs import AWAITS_VOTE
from reviews.quality.models import withheld_prompts
from reviews.reviewing.models import Assignment, Kind, Vote

State = Assignment.State

ACTIVE_WITHIN = timedelta(minutes=15)

# It locks a pair that has a score too, so that a withdrawal can't miss the second review.
FILL = """
UPDATE reviews_pair SET human_score = %(score)s, skipped = false WHERE id = (
    SELECT CASE WHEN human_score IS NULL THEN id END FROM reviews_pair
    WHERE id = %(pair)s FOR NO KEY UPDATE
) RETURNING id
"""


def unscored() -> QuerySet[Pair]:
    """The pairs that hold up their contest until they get a vote."""
    return Pair.objects.filter(AWAITS_VOTE, skipped=False)


def fill(pair_id: int, score: float) -> bool:
    """Give the pair its score, unless it has one. Of two votes at once, one waits and loses."""
    return bool(fetch(FILL, pair=pair_id, score=score))


@transaction.atomic
def withdraw(votes: QuerySet[Vote], status: str) -> None:
    """Stop counting the votes. Their pairs go to a second review if there is one, else back."""
    standing = votes.filter(status=Vote.Status.STANDING)
    _lock(list(standing.values_list("pair", flat=True)))  # a second review may be turning first
    pairs = list(standing.filter(kind=Kind.FIRST).values_list("pair", flat=True))
    standing.update(status=status, awaits_second=False)
    _rescore(pairs)


@transaction.atomic
def restore(votes: QuerySet[Vote]) -> None:
    """Count the votes again: as second reviews, where someone else has voted since."""
    opinions = votes.exclude(kind=Kind.CHECK)
    pairs = list(opinions.values_list("pair", flat=True))
    _lock(pairs)
    Vote.objects.filter(pair__in=pairs, awaits_second=True).update(awaits_second=False)
    opinions.update(kind=Kind.SECOND)
    votes.update(status=Vote.Status.STANDING)
    _rescore(list(Pair.objects.filter(pk__in=pairs, human_score=None).values_list("pk", flat=True)))


@transaction.atomic
def tie_skipped(contest_id: int) -> None:
    """Mark the pairs that none of the evaluation's present reviewers will vote on."""
    now = timezone.now()
    reviewed = Q(state__in=[State.VOTED, State.SKIPPED], expires_at__gt=now - ACTIVE_WITHIN)
    lately = Assignment.objects.filter(
        reviewed | Q(state=State.HELD, expires_at__gt=now),
        contest__in=Contest.objects.filter(evaluation__contests=contest_id),
        reviewer__exclusion=None,
    )
    active = set(lately.values_list("reviewer", flat=True).distinct())
    skips = Assignment.objects.filter(
        contest=contest_id,
        state=State.SKIPPED,
        kind=Kind.FIRST,
        pair__human_score=None,
        pair__skipped=False,
    )
    skippers = skips.values("pair").annotate(all=ArrayAgg("reviewer")).values_list("pair", "all")
    by_everyone = [pair for pair, reviewers in skippers if active.issubset(reviewers)]
    passed_over = unscored().filter(Q(pk__in=by_everyone) | Q(prompt__in=withheld_prompts()))
    if passed_over.filter(contest=contest_id).update(skipped=True):
        signals.score_changed.send(Pair, contest_id=contest_id)


def _lock(pairs: list[int]) -> None:
    locked = Pair.objects.select_for_update(no_key=True).filter(pk__in=pairs).order_by("pk")
    list(locked.values_list("pk"))


def _rescore(pairs: list[int]) -> None:
    if not pairs:
        return
    opinions = Vote.objects.opinions().filter(pair__in=pairs)
    earliest = opinions.order_by("pair", "pk").distinct("pair").values("pk")
    Vote.objects.filter(pk__in=earliest).update(kind=Kind.FIRST)
    first = Vote.objects.first_votes().filter(pair=OuterRef("pk"))
    changed = Pair.objects.filter(pk__in=pairs)
    changed.update(human_score=Subquery(first.values("score")))
    contests = set(changed.values_list("contest", flat=True))
    signals.evidence_withdrawn.send(Pair, contest_ids=sorted(contests))
