"""A contest's pairs, counted. The headline, the page and REST all read these same figures."""

from dataclasses import dataclass

from django.db.models import Avg, Count, Q

from judging.models import Verdict
from judging.verdicts.scores import score_of
from replay_sets.models import Prompt
from reviews.models import Pair

State = Pair.State


@dataclass(frozen=True)
class Tally:
    wins: int
    ties: int
    losses: int
    """These three are the pairs behind the win rate: none after the deciding one."""
    mean: float | None
    """Their plain mean score. The judge or length control can set the win rate apart from it."""
    unanswered: int
    """Of those, the ones that needed no vote, because an answer was missing."""
    won_unanswered: int
    lost_unanswered: int
    prompts: int
    """How many different prompts they are about."""
    skipped: int
    """The skipped pairs among them. `all_skipped` also has the later ones."""
    all_skipped: int
    uncounted: int
    """Pairs that were compared, but wait for an earlier one or came after the deciding one."""
    left_out: int
    identical: int
    differing: int
    """These three are of all the pairs whose answers are in. None was left out by a purge."""

    @property
    def pairs(self) -> int:
        return self.wins + self.ties + self.losses


def tally(verdict: Verdict) -> Tally:
    counted, ruled = Q(position__lte=verdict.last_position), Q(state=State.ANSWER_MISSING)
    by_judge = verdict.evaluation.frozen_policy.decided_by == "judge"
    compared = Q(state=State.TO_COMPARE, **{f"{'judge' if by_judge else 'human'}_score__gte": 0})
    conditions = {
        "wins": counted & Q(score__gt=0.5),
        "ties": counted & Q(score=0.5),
        "losses": counted & Q(score__lt=0.5),
        "unanswered": counted & ruled & Q(score__isnull=False),
        "won_unanswered": counted & ruled & Q(score=1),
        "lost_unanswered": counted & ruled & Q(score=0),
        "skipped": counted & Q(for_human_review=True, skipped=True, human_score=None),
        "all_skipped": Q(skipped=True, human_score=None),
        "uncounted": compared & Q(is_screening=False) & ~(counted & Q(score__isnull=False)),
        "left_out": Q(state=State.LEFT_OUT) & ~Q(prompt__in=Prompt.objects.filter(purged=True)),
        "identical": Q(state=State.IDENTICAL),
        "differing": Q(state__in=[State.TO_COMPARE, State.ANSWER_MISSING]),
    }
    pairs = Pair.objects.filter(contest=verdict.contest_id).annotate(score=score_of(by_judge))
    counts = {f"n_{name}": Count("pk", filter=only) for name, only in conditions.items()}
    counts["n_prompts"] = Count("prompt", distinct=True, filter=counted & Q(score__isnull=False))
    found = pairs.aggregate(n_mean=Avg("score", filter=counted), **counts)
    return Tally(**{name.removeprefix("n_"): value for name, value in found.items()})
