"""Steering a race: screening its challengers, and choosing who gets the votes.

`judging/stats/race.py` has the rule. An admin can overrule it for any challenger.
"""

import math

from django.db import transaction
from django.db.models import Count, Q, Sum

from accounts import audit
from accounts.models import User
from common import locks
from common.errors import Conflict
from judging.models import Verdict
from judging.stats import race
from judging.verdicts.causes import Cause
from judging.verdicts.refresh import lock_evaluation, refresh, verdicts
from models_registry import jobs
from models_registry.models import Job
from reviews.models import Contest, Evaluation, Pair

Decision, Place, Preference = Verdict.Decision, Verdict.Place, Verdict.Preference

LEVEL_PAIRS = 10  # imagined ties, so that a handful of differing answers makes no favourite


@transaction.atomic
def steer(evaluation: Evaluation) -> list[Verdict]:
    """Give each challenger its place, by the verdicts as they stand. Returns those."""
    lock_evaluation(evaluation.pk)
    field = list(verdicts().filter(evaluation=evaluation).order_by("pk"))
    status = field[0].evaluation.job.status
    if status == Job.Status.CANCELLED:
        return field
    if field[0].guess is None and not _end_screening(evaluation, field):
        return field
    racing = [verdict for verdict in field if _is_racing(verdict)]
    places = race.places(
        [_entrant(verdict) for verdict in racing],
        _finishers(field),
        evaluation.frozen_policy.target,
    )
    moved = {}
    for verdict, place in zip(racing, places, strict=True):
        if place != verdict.place:
            # A race that was over spends nothing more by itself, as when a price vetoes its winner.
            awaits_admin = verdict.awaits_admin or status == Job.Status.FINISHED
            Verdict.objects.filter(pk=verdict.pk).update(place=place, awaits_admin=awaits_admin)
            moved[verdict.pk] = refresh(verdict.pk, Cause.RACE)
    return [moved.get(verdict.pk, verdict) for verdict in field]


def _end_screening(evaluation: Evaluation, field: list[Verdict]) -> bool:
    """Once the judge has screened all that are still in, fix each one's share of `alpha`."""
    live = [verdict.contest for verdict in field if verdict.place and not verdict.eliminated]
    screened = Pair.objects.filter(contest__in=live, is_screening=True)
    unfinished = Q(state=Pair.State.WAITING)
    if evaluation.judge_id:
        unfinished |= Q(state=Pair.State.TO_COMPARE, judged=False)
    if (
        any(contest.paired_until < evaluation.order.screened for contest in live)
        or screened.filter(unfinished).exists()
    ):
        return False
    totals = screened.values_list("contest").annotate(
        Sum("judge_score", default=0.0), Count("judge_score")
    )
    means = {pk: (score + LEVEL_PAIRS / 2) / (n + LEVEL_PAIRS) for pk, score, n in totals}
    lowest = min(means.values(), default=0.5)  # for one that is out, and may yet come back
    guesses = race.guesses(
        [lowest if v.likely_vetoes else means.get(v.contest_id, lowest) for v in field]
    )
    for verdict, guess, share in zip(field, guesses, race.alpha_shares(guesses), strict=True):
        verdict.guess = float(guess)
        Verdict.objects.filter(pk=verdict.pk).update(guess=verdict.guess)
        # One that goes on from an earlier race has no second, easier try at the same votes.
        share = min(float(share), verdict.contest.alpha_share or 1)
        Contest.objects.filter(pk=verdict.contest_id).update(alpha_share=share)
    return True


def _is_racing(verdict: Verdict) -> bool:
    """Whether its test is open, and its place is for the race to choose."""
    is_open = verdict.preference in (Preference.OPEN, Preference.SET_ASIDE)
    is_out = verdict.decision in (Decision.KEEP, Decision.STALE)
    return is_open and not is_out and verdict.place not in (Place.FULL_TEST, Place.WITHDRAWN)


def _entrant(verdict: Verdict) -> race.Entrant:
    assert verdict.guess is not None
    return race.Entrant(
        guess=verdict.guess,
        votes=verdict.observations,
        estimate=verdict.estimate,
        was_leading=verdict.place == Place.LEADING,
        cost=_cost(verdict) if verdict.cost_route_open else None,
        faces_veto=bool(verdict.likely_vetoes),
    )


def _cost(verdict: Verdict) -> float:
    ratio = verdict.costs.ratio
    return ratio.estimate if ratio and ratio.estimate is not None else 1.0


def _finishers(field: list[Verdict]) -> race.Finishers:
    passed = [verdict for verdict in field if verdict.preferred and not verdict.eliminated]
    return race.Finishers(
        one_has_won=any(verdict.preference == Preference.WIN for verdict in passed),
        lowest_cost=min(map(_cost, passed), default=math.inf),
        await_gates=any(verdict.decision == Decision.PENDING for verdict in passed),
    )


@locks.administering()
def set_aside(verdict: Verdict, actor: User) -> Verdict:
    """Spend no more calls or votes on this challenger. It works in any evaluation."""
    verdict = refresh(verdict.pk, Cause.RECHECK)
    if verdict.place == Place.WITHDRAWN:
        return verdict
    if verdict.decision != Decision.PENDING and not verdict.is_set_aside:
        raise Conflict(f"Its decision is “{verdict.decision}” already, so it costs nothing more.")
    return _move(verdict, Place.WITHDRAWN, actor, "challenger.set_aside")


@locks.administering()
def bring_back(verdict: Verdict, actor: User) -> Verdict:
    """Give a challenger its full test from now on, whatever the race would do with it."""
    verdict = refresh(verdict.pk, Cause.RECHECK)
    if verdict.decision in (Decision.KEEP, Decision.STALE):
        raise Conflict(f"Its decision is “{verdict.decision}”, which more votes would not change.")
    if verdict.place == Place.FULL_TEST:
        return verdict
    if not (verdict.is_set_aside or verdict.undecided):
        raise Conflict("It has had its full test already.")
    is_screening = verdict.evaluation.is_race and verdict.guess is None
    place = Place.SCREENING if is_screening else Place.FULL_TEST
    return _move(verdict, place, actor, "challenger.brought_back")


def _move(verdict: Verdict, place: str, actor: User, action: str) -> Verdict:
    if verdict.evaluation.job.status == Job.Status.CANCELLED:
        raise Conflict("Its evaluation was cancelled. Start it again to go on.")
    Verdict.objects.filter(pk=verdict.pk).update(place=place)
    audit.record(actor, action, verdict, challenger=str(verdict.challenger))
    jobs.nudge(verdict.evaluation.job_id)
    return refresh(verdict.pk, Cause.SET_ASIDE)
