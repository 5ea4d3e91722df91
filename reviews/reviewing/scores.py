"""Keeping each pair's human score in step with its votes and skips."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery

from common.prepared_sql import fetch
from reviews import signals
from reviews.models import Kind, Pair, Vote, VoteQuerySet, lock_pairs
from reviews.reviewing import skips

# It locks a pair that has a score too, so that a withdrawal can't miss the second review.
SCORE_IF_UNSCORED = """
UPDATE reviews_pair SET human_score = %(score)s, skipped = false WHERE id = (
    SELECT CASE WHEN human_score IS NULL THEN id END FROM reviews_pair
    WHERE id = %(pair)s FOR NO KEY UPDATE
) RETURNING id
"""


def score_if_unscored(pair_id: int, score: float) -> bool:
    """Give the pair its score, unless it has one. Of two votes at once, one waits and loses."""
    return bool(fetch(SCORE_IF_UNSCORED, pair=pair_id, score=score))


@transaction.atomic
def withdraw(votes: VoteQuerySet, status: str, skipped: Sequence[int] = ()) -> None:
    """Stop counting the votes. Their pairs go to a second review if there is one, else back.

    `skipped` are the pairs whose skips go with them.
    """
    standing = votes.with_copies().filter(status=Vote.Status.STANDING)
    # Those of second reviews too, since one may be turning into a first.
    lock_pairs([*standing.values_list("pair", flat=True), *skipped])
    pairs = list(standing.filter(kind=Kind.FIRST).values_list("pair", flat=True))
    standing.update(status=status, awaits_second=False)
    _rescore(pairs, skipped)


@transaction.atomic
def restore(votes: QuerySet[Vote], skipped: Sequence[int]) -> None:
    """Count the votes and skips again: votes as second reviews, where someone has voted since."""
    opinions = votes.exclude(kind=Kind.CHECK)
    pairs = list(opinions.values_list("pair", flat=True))
    lock_pairs([*pairs, *skipped])
    Vote.objects.filter(pair__in=pairs, awaits_second=True).update(awaits_second=False)
    opinions.update(kind=Kind.SECOND)
    votes.update(status=Vote.Status.STANDING)
    unscored = Pair.objects.filter(pk__in=pairs, human_score=None)
    _rescore(list(unscored.values_list("pk", flat=True)), skipped)


@transaction.atomic
def reconsider_skipped(pairs: Sequence[int]) -> None:
    """A reason for giving up on these pairs is gone."""
    _rescore([], skipped=pairs)


def _rescore(pairs: list[int], skipped: Sequence[int]) -> None:
    opinions = Vote.objects.opinions().filter(pair__in=pairs)
    earliest = opinions.order_by("pair", "pk").distinct("pair").values("pk")
    Vote.objects.filter(pk__in=earliest).update(kind=Kind.FIRST)
    first = Vote.objects.first_votes().filter(pair=OuterRef("pk"))
    changed = Pair.objects.filter(pk__in=pairs)
    changed.update(human_score=Subquery(first.values("score")), skipped=False)
    if contests := {*changed.values_list("contest", flat=True), *skips.recount(skipped)}:
        signals.evidence_withdrawn.send(Pair, contest_ids=sorted(contests))
