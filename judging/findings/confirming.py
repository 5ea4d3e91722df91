"""Having people test a weak slice, on pairs whose votes did not suggest it."""

from dataclasses import dataclass
from typing import Any

from accounts import audit
from accounts.models import User
from common import locks
from common.errors import Conflict
from judging.findings.figures import ShownConfirmation, SliceFigures
from judging.findings.listing import slice_id
from judging.models import Confirmation, Slice, Verdict
from judging.stats.paired import proportion
from judging.stats.slices import votes_to_confirm
from judging.verdicts.causes import Cause
from judging.verdicts.refresh import lock_evaluation, refresh, verdicts
from models_registry import jobs
from models_registry.models import Job
from reviews.models import Contest, Pair, withheld_prompts

FEWEST_VOTES = 12  # with fewer, even a slice that is won one time in five is seldom confirmed


@dataclass(frozen=True)
class Offer:
    pairs: list[int]
    """One vote each."""
    fresh: bool


def offer(verdict: Verdict, weak: Slice) -> Offer:
    """Raises `Conflict` with the reason if there is none."""
    figures = SliceFigures(**weak.figures)
    if not figures.clearly_worse:
        raise Conflict("Only a slice that is clearly worse can be confirmed.")
    if Confirmation.objects.filter(slice=weak).exists():
        raise Conflict("People have been asked about it already.")
    if verdict.stale_reason or verdict.evaluation.job.status not in jobs.SENDING:
        raise Conflict("Its evaluation takes no votes now, so people can't confirm it.")
    if verdict.undecided:
        raise Conflict("People can confirm it once the preference is settled.")
    pairs = Pair.objects.filter(contest=verdict.contest_id, prompt__in=weak.prompts)
    pairs = pairs.filter(state=Pair.State.TO_COMPARE, prompt__purged=False)
    rows: list[Any] = list(
        pairs.exclude(prompt__in=withheld_prompts())
        .order_by("-position")
        .values_list("pk", "prompt", "human_score", "judge_score", "skipped", named=True)
    )
    asked = set(verdict.contest.confirming_pairs)
    used = {r.prompt for r in rows if r.human_score is not None or r.skipped or r.pk in asked}
    judged = {row.prompt for row in rows if row.judge_score is not None}
    unvoted = {row.prompt: row.pk for row in rows if row.prompt not in used}
    unseen = [pk for prompt, pk in unvoted.items() if prompt not in judged]
    fresh = len(unseen) >= FEWEST_VOTES
    available = unseen if fresh else list(unvoted.values())
    if len(available) < FEWEST_VOTES:
        raise Conflict(
            f"Confirming it takes at least {FEWEST_VOTES} of its prompts that have both answers"
            f" and no vote, and it has {len(available)}. As a category, it would be checked in"
            " the next evaluation."
        )
    return Offer(available[: votes_to_confirm(figures.win_rate.estimate)], fresh)


@locks.administering()
def confirm(weak: Slice, actor: User) -> None:
    lock_evaluation(weak.verdict.evaluation_id)
    verdict = verdicts().get(pk=weak.verdict_id)
    if not verdict.slices.select_for_update().filter(pk=weak.pk).values("pk"):
        raise Conflict("The findings have just changed. Look at them again.")
    asked = offer(verdict, weak)
    verdict.confirmations.create(
        slice=weak,
        name=weak.name,
        public_name=weak.public_name,
        shared=weak.shared,
        pairs=asked.pairs,
        fresh=asked.fresh,
    )
    wanted = [*verdict.contest.confirming_pairs, *asked.pairs]
    Contest.objects.filter(pk=verdict.contest_id).update(confirming_pairs=wanted)
    refresh(verdict.pk, Cause.VOTE)
    audit.record(actor, "slice.confirmation_asked", verdict, votes=len(asked.pairs))


def confirmations(verdict: Verdict, viewer: User | None) -> list[ShownConfirmation]:
    """Each is one test, at 5%, made when all its votes are in."""
    shown = []
    for each in verdict.confirmations.order_by("pk"):
        pairs = Pair.objects.filter(pk__in=each.pairs).values_list("pk", "human_score")
        votes = [score for _, score in pairs if score is not None]
        awaited = {pk for pk, score in pairs if score is None} & {*verdict.contest.category_pairs}
        one_sided = proportion(sum(votes), len(votes), confidence=0.9)
        if awaited and verdict.evaluation.job.status != Job.Status.CANCELLED:
            status = "voting"
        elif one_sided.upper < 0.5:
            status = "confirmed"
        else:
            status = "not_confirmed" if one_sided.estimate >= 0.5 else "unclear"
        shown.append(
            ShownConfirmation(
                slice=slice_id(each.slice_id) if each.slice_id else None,
                name=each.name_for(viewer),
                status=status,
                votes_asked=len(each.pairs),
                win_rate=one_sided,
                fresh=each.fresh,
            )
        )
    return shown
