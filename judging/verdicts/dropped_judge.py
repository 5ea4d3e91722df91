"""A judge that assists people is dropped from a contest once it has shown that it is no help."""

from collections.abc import Iterator

from django.db.models import Max, Q

from judging.judge.health import count_replies
from judging.judge.record import picks_and_agreements
from judging.models import Judgment, Verdict
from judging.stats.judge_worth import BLOCKS_IN_HAND, blocks_until_dropped
from judging.verdicts import evidence


def drop_if_useless(verdict: Verdict, seen: evidence.Evidence) -> bool:
    """Set the contest's `judge_dropped_at` if that is due. If it was, `seen` is outdated.

    The position rests on the votes alone, and not on how far reviewers have got by now.
    """
    contest, order = verdict.contest, verdict.evaluation.order
    if contest.judge_dropped_at or not blocks_until_dropped(seen.observations):
        return False
    # Never among blocks that were weighed already, here or in an earlier start of the contest.
    earliest = max(verdict.observations, _weighed_in_earlier_starts(verdict))
    if not (blocks := int(blocks_until_dropped(seen.observations, earliest))):
        return False
    found_in = order.blocks[seen.ends[blocks - BLOCKS_IN_HAND - 1]]
    position = order.end_of(found_in + 1 + BLOCKS_IN_HAND)
    result, _ = evidence.decide(verdict, seen)
    is_over = result.preference != "open" and seen.ends[result.votes - 1] < position
    if is_over or position == order.length:
        return False
    contest.judge_dropped_at = position
    contest.save(update_fields=["judge_dropped_at"])
    return True


def _weighed_in_earlier_starts(verdict: Verdict) -> int:
    if (first := verdict.contest.continues_id) is None:
        return 0
    starts = Verdict.objects.filter(Q(contest=first) | Q(contest__continues=first))
    return starts.aggregate(most=Max("observations"))["most"] + 1


def note(verdict: Verdict) -> Iterator[str]:
    dropped_at = verdict.contest.judge_dropped_at
    if not dropped_at or verdict.last_position < dropped_at or not verdict.evaluation.judge_id:
        return
    judged = verdict.contest.pairs.filter(position__lt=dropped_at)
    picked, agreed = picks_and_agreements(judged)
    why = count_replies(Judgment.objects.filter(pair__in=judged)).fault or (
        f"picked the same side as people in {agreed:,} of {picked:,} pairs"
        if picked
        else "picked no side where people did"
    )
    yield (
        f"The judge was dropped after {dropped_at:,} prompts, because it was not saving votes."
        f" It {why}. People's votes decide, as before."
    )
