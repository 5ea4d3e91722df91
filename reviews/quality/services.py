"""What admins do to keep the review sound. Each change is audited."""

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts import audit
from accounts.models import User
from common import locks
from common.errors import Conflict
from common.locks import Lock
from common.wording import name_in_words
from reviews.models import WINNERS, Exclusion, Flag, GoldPair, MaskedTerm, Pair, Vote
from reviews.reviewing import queue, scores, skips

MOST_TERMS = 1000


@locks.administering()
def exclude(admin: User, reviewer: User, reason: str) -> None:
    """Stop counting the reviewer's votes and skips, in every verdict that had one."""
    _lock_votes_of(reviewer)
    _, created = Exclusion.objects.get_or_create(reviewer=reviewer, defaults={"reason": reason})
    if not created:
        raise Conflict(f"{reviewer} is already excluded.")
    queue.leave(reviewer)
    votes = Vote.objects.filter(reviewer=reviewer)
    counted = votes.first_votes().filter(original=None).count()
    scores.withdraw(votes, Vote.Status.EXCLUDED, skips.pairs_skipped_by(reviewer))
    audit.record(admin, "reviewer.excluded", reviewer, reason=reason, first_votes=counted)


@locks.administering()
def reinstate(admin: User, reviewer: User) -> None:
    _lock_votes_of(reviewer)
    if not Exclusion.objects.filter(reviewer=reviewer).delete()[0]:
        raise Conflict(f"{reviewer} is not excluded.")
    votes = Vote.objects.filter(reviewer=reviewer, status=Vote.Status.EXCLUDED)
    scores.restore(votes, skips.pairs_skipped_by(reviewer))
    audit.record(admin, "reviewer.reinstated", reviewer)


def _lock_votes_of(reviewer: User) -> None:
    locks.hold(Lock.ADVANCING)  # which would go on copying them to contests that were started again
    queue.lock_reviewer(reviewer)


@locks.administering()
def withdraw_vote(admin: User, vote: Vote) -> None:
    vote.refresh_from_db()
    if vote.status != Vote.Status.STANDING:
        raise Conflict("That vote no longer counts.")
    scores.withdraw(Vote.objects.filter(pk=vote.pk), Vote.Status.WITHDRAWN)
    audit.record(
        admin, "vote.withdrawn", f"Vote {vote.pk}", reviewer=str(vote.reviewer), pair=vote.pair_id
    )


@locks.administering()
def mark_gold(admin: User, pair: Pair, winner: str) -> GoldPair:
    pair.refresh_from_db()
    if pair.state != Pair.State.TO_COMPARE or pair.prompt.purged:
        raise ValidationError({"pair": "Only a pair with two different answers can be gold."})
    gold, _ = GoldPair.objects.update_or_create(
        pair=pair, defaults={"score": WINNERS[winner], "marked_by": admin}
    )
    audit.record(admin, "gold.marked", f"Pair {pair.pk}", winner=name_in_words(winner))
    return gold


@transaction.atomic
def unmark_gold(admin: User, pair_id: int) -> None:
    if GoldPair.objects.filter(pair=pair_id).delete()[0]:
        audit.record(admin, "gold.unmarked", f"Pair {pair_id}")


@locks.administering()
def resolve_flag(admin: User, flag: Flag) -> None:
    if Flag.objects.filter(pk=flag.pk, resolved=False).update(resolved=True):
        if flag.reason == Flag.Reason.PRIVATE_DATA:
            withheld = Pair.objects.filter(prompt=flag.pair.prompt_id, skipped=True)
            scores.reconsider_skipped(list(withheld.values_list("pk", flat=True)))
        audit.record(admin, "flag.resolved", f"Pair {flag.pair_id}", reason=flag.reason)


@transaction.atomic
def add_term(admin: User, text: str) -> MaskedTerm:
    text = " ".join(text.split())
    if len(text) < 2 or not any(map(str.isalpha, text)):
        raise ValidationError({"text": "A term needs two characters or more, and a letter."})
    if MaskedTerm.objects.count() >= MOST_TERMS:
        raise Conflict(f"There can be at most {MOST_TERMS:,} terms.")
    term, created = MaskedTerm.objects.get_or_create(text__iexact=text, defaults={"text": text})
    if created:
        audit.record(admin, "term.added", term)
    return term


@transaction.atomic
def remove_term(admin: User, term: MaskedTerm) -> None:
    audit.record(admin, "term.removed", term)
    term.delete()
