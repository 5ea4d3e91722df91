"""How much of the gates' sample each contest asks for. `judging/stats/stages.py` has the tests."""

from typing import NamedTuple

from django.db import transaction

from judging.gates.sample import awaiting_sample, draws_asked
from judging.models import Gate, Status, Verdict
from judging.stats import stages
from models_registry import jobs
from reviews import pairs
from reviews.acceptance import grading
from reviews.models import Contest, Evaluation, Order

# A challenger that its list price all but rules out gets these draws before any pair or vote.
PRICED_OUT_DRAWS = stages.STAGES[1]
READ_SCORES = ("failures", "acceptance")


class Extent(NamedTuple):
    """As in `Contest`."""

    stage: int | None
    sample_ended: bool = False


def first_stage(order: Order, makes_calls: bool) -> int | None:
    is_staged = makes_calls and order.evaluation.frozen_policy.stop_early
    return stage_after(0, order) if is_staged else None


def stage_after(stage: int, order: Order) -> int | None:
    following = stages.after(stage, order.first_sample)
    return following if following < order.first_sample else None


def wanted(verdict: Verdict) -> Extent:
    """How far this contest's sample is asked for, by what its gates have found so far."""
    contest = verdict.contest
    as_it_is = Extent(contest.stage, contest.sample_ended)
    if contest.stage is None or contest.sample_ended or verdict.eliminated or verdict.awaits_admin:
        return as_it_is
    price_in_doubt = contest.priced_out and contest.stage < PRICED_OUT_DRAWS
    votes_may_be_wasted = verdict.likely_vetoes and not verdict.waits_its_turn
    can_wait = waits_for_a_win(verdict) and not (price_in_doubt or votes_may_be_wasted)
    if can_wait or not _stage_is_over(verdict):
        return as_it_is
    all_clear = all(g.figures.clear and g.figures.stage == contest.stage for g in _readers(verdict))
    if all_clear and draws_asked(verdict) >= stages.FEWEST_TO_PASS:
        return Extent(contest.stage, sample_ended=True)
    return Extent(stage_after(contest.stage, verdict.evaluation.order))


def waits_for_a_win(verdict: Verdict) -> bool:
    """Most challengers of a race never need their gates, so those come after the votes."""
    is_racing = verdict.evaluation.is_race and not verdict.preferred
    return is_racing and verdict.contest.sample_can_grow


def waits_for_its_cost(verdict: Verdict) -> bool:
    """Whether its list price may yet be confirmed, before any pair is paid for."""
    contest = verdict.contest
    if not (contest.priced_out and contest.stage and contest.stage <= PRICED_OUT_DRAWS):
        return False
    return contest.stage < PRICED_OUT_DRAWS or not _stage_is_over(verdict)


def awaits_scores(verdict: Verdict) -> bool:
    """Whether a gate lacks answers or their scores, and not only a win to go on from."""
    pending = [g for g in verdict.gates_that(Status.PENDING) if g.name in READ_SCORES]
    return any(not (gate.figures.stage and waits_for_a_win(verdict)) for gate in pending)


def _readers(verdict: Verdict) -> list[Gate]:
    """The gates that rest on the sample, but for those that have nothing to measure."""
    names = [*READ_SCORES, "cost"]
    names += [] if verdict.evaluation.frozen_policy.latency_days else ["latency"]
    gates = (gate for gate in verdict.gates if gate.name in names)
    return [gate for gate in gates if gate.waived or gate.status != Status.SKIPPED]


def _stage_is_over(verdict: Verdict) -> bool:
    """Scores are awaited, since they may veto, unless the scorer fails."""
    if all(gate.figures.stage == verdict.contest.stage for gate in _readers(verdict)):
        return True
    evaluation = verdict.evaluation
    is_failing = (
        evaluation.frozen_rules.rules.scorer and grading.failed_scorings(evaluation).exists()
    )
    return bool(is_failing) and not awaiting_sample(verdict)


def follow(evaluation: Evaluation, contest: Contest, verdict: Verdict) -> bool:
    """Make the sample what is wanted. Returns whether that changed it."""
    before, extent = Extent(contest.stage, contest.sample_ended), wanted(verdict)
    if extent == before or not (
        extent.sample_ended or verdict.evaluation.job.status in jobs.SENDING
    ):
        return False
    contest.stage, contest.sample_ended = extent
    with transaction.atomic():
        if extent.stage != before.stage:
            pairs.ask_sample(evaluation, [contest])
            # These positions have further answers now.
            grown_from = evaluation.order.at_stage(before.stage).samples[0][1]
            evaluation.graded = min(evaluation.graded, grown_from)
            evaluation.save(update_fields=["graded"])
            jobs.nudge(evaluation.job_id)  # answers that exist already bring no news by themselves
        contest.save(update_fields=Extent._fields)
    return True
