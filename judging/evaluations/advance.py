"""One step of an evaluation: take in what has finished, then ask for what the verdicts need."""

import math
from datetime import datetime

from django.db import transaction
from django.db.models import Count, Min, Q

from judging.evaluations import continuing, judge_pace, resting, version_checks
from judging.gates import categories, growth, panel
from judging.judge import services as judge
from judging.models import Verdict
from judging.verdicts import racing
from judging.verdicts.causes import Cause
from judging.verdicts.refresh import refresh
from models_registry import jobs
from models_registry.models import Job
from reviews import pairs
from reviews.acceptance import grading
from reviews.acceptance.missing_scores import is_getting_missing_scores
from reviews.answers import note_version
from reviews.models import Contest, Evaluation, Order, Pair
from reviews.models.awaiting_vote import HOLDS_UP_COUNT
from reviews.models.order import stages_by_run
from reviews.pairs import Need
from reviews.policy import Policy

KIND = "evaluation"
VOTES_AHEAD = 50  # pairs that are kept ready for reviewers
# A race's leader may soon be another, so fewer of its pairs are made in advance.
SHARE_AHEAD: dict[str, float] = {
    Verdict.Place.FULL_TEST: 1,
    Verdict.Place.LEADING: 0.4,
    Verdict.Place.NEXT: 0.1,
}


def _evaluation_of(job: Job) -> Evaluation:
    evaluation = (
        Evaluation.objects.select_related("order", "incumbent_run__arm", "judge", "workload")
        .prefetch_related("contests__run__arm")
        .get(job=job)
    )
    evaluation.job = job
    return evaluation


@jobs.advances(KIND)
def advance(job: Job) -> datetime | None:
    evaluation = _evaluation_of(job)
    if version_checks.stand_ins(evaluation) and version_checks.settle(evaluation):
        evaluation = _evaluation_of(job)
    verdicts, done, total = _step(evaluation)
    if done == total and (evaluation.answers_done, evaluation.answers_total) != (done, total):
        # The last answers may have landed during that step. Take them in before saying so.
        verdicts, checked, total = _step(evaluation)
        done = min(done, checked)
    Evaluation.objects.filter(pk=evaluation.pk).update(
        answers_done=done, answers_total=total, graded=evaluation.graded
    )
    pending = [verdict for verdict in verdicts if _can_change(verdict)]
    if pending and all(verdict.awaits_admin for verdict in pending):
        jobs.pause(job, " ".join(verdict.headline for verdict in pending))
    elif pending and job.status == Job.Status.FINISHED:
        jobs.reopen(job)
    elif not pending and done == total and not _calls_awaited(evaluation):
        jobs.finish(job)
    elif job.status == Job.Status.RUNNING and done == total and not judge.is_waiting(evaluation):
        return resting.rests_until(evaluation, verdicts)
    return None


def _calls_awaited(evaluation: Evaluation) -> bool:
    return judge.is_waiting(evaluation) or is_getting_missing_scores(evaluation)


def _can_change(verdict: Verdict) -> bool:
    """An inconclusive verdict can still be vetoed, while the sample's answers are being scored."""
    if verdict.decision == Verdict.Decision.INCONCLUSIVE and not verdict.is_set_aside:
        return growth.awaits_scores(verdict)
    return verdict.decision == Verdict.Decision.PENDING


def _step(evaluation: Evaluation) -> tuple[list[Verdict], int, int]:
    """Returns the verdicts, and how many answers are done of those asked for."""
    for run in evaluation.runs:
        note_version(run)
    for contest in evaluation.contests.all():
        pairs.split_blocks(evaluation, contest)
    with transaction.atomic():  # so that nobody is handed a pair that has a vote from before
        pairs.settle(evaluation)
        continuing.share_evidence(evaluation)
    judge.read_replies(evaluation)
    graded = _grade(evaluation)
    verdicts = [
        refresh(pk, Cause.MEASUREMENTS) for pk in evaluation.verdicts.values_list("pk", flat=True)
    ]
    if evaluation.is_race:  # first, since a challenger's place can make its sample grow
        verdicts = racing.steer(evaluation)
    contests = {contest.pk: contest for contest in evaluation.contests.all()}
    verdicts = [
        refresh(v.pk, Cause.MEASUREMENTS)
        if growth.follow(evaluation, contests[v.contest_id], v)
        else v
        for v in verdicts
    ]
    evaluation.job.refresh_from_db(fields=["status"])
    done, total = sync_calls(evaluation, verdicts)
    return verdicts, done if graded else min(done, evaluation.answers_done), total


def _grade(evaluation: Evaluation) -> bool:
    live = [
        v.contest.run_id for v in evaluation.verdicts.select_related("contest") if not v.eliminated
    ]
    live += [evaluation.incumbent_run_id] if live else []
    answers = pairs.asked_answers(evaluation, (evaluation.graded, evaluation.order.length))
    complete = grading.grade(evaluation, answers, live)
    evaluation.graded = _first_ungraded(evaluation)
    return complete


def _first_ungraded(evaluation: Evaluation) -> int:
    """It is no later than the first pair that waits for an answer, which keeps the search short."""
    contests = evaluation.contests.all()
    waiting = Pair.objects.filter(contest__in=contests, state=Pair.State.WAITING)
    end = min(contest.paired_until for contest in contests)
    end = min(end, waiting.aggregate(first=Min("position", default=end))["first"])
    if end <= evaluation.graded:
        return end
    answers = pairs.asked_answers(evaluation, (evaluation.graded, end))
    ungraded = grading.ungraded(evaluation.frozen_rules.rules_id, answers)
    positions = (evaluation.order.position_of(*s) for s in ungraded.values_list("prompt", "repeat"))
    return min([end, *(position for position in positions if position is not None)])


def sync_calls(evaluation: Evaluation, verdicts: list[Verdict]) -> tuple[int, int]:
    """Ask for the calls that are needed and park the others. Returns the answers done and asked."""
    order, job = evaluation.order, evaluation.job
    if stand_ins := version_checks.stand_ins(evaluation):
        for run in stand_ins:
            version_checks.send_one_call(evaluation, run)
        stages = stages_by_run(evaluation).values()
        return 0, sum(order.at_stage(stage).answer_count(0) for stage in stages)
    contests = {contest.pk: contest for contest in evaluation.contests.all()}
    needs = {}
    for verdict in verdicts:
        contest = contests[verdict.contest_id]
        compared, need = _needs(evaluation, contest, verdict)
        needs[contest.run_id] = need
        if need.end and job.status in jobs.SENDING:
            # The sample's answers are paid for anyway, so its pairs are ready in advance.
            sampled = order.at_stage(contest.stage).end_of_first_sample
            pairs.ask_pairs(evaluation, contest, max(need.end, sampled))
        by_judge = evaluation.frozen_policy.decided_by == "judge" and not verdict.awaits_admin
        for_gate = categories.wanted_pairs(verdict) if by_judge else []
        judge.sync_judge_calls(evaluation, contest, compared, also=for_gate)
    needs[evaluation.incumbent_run_id] = Need(*map(max, zip(*needs.values(), strict=True)))
    panel.sync_gate_calls(evaluation, [verdict for verdict in verdicts if not verdict.awaits_admin])
    progress = pairs.sync_answer_calls(evaluation, list(contests.values()), needs)
    if evaluation.frozen_policy.decided_by == "humans" and job.status == Job.Status.RUNNING:
        for verdict in verdicts:
            if verdict.undecided and not verdict.waits_its_turn:
                pairs.hurry_for_reviewers(evaluation, contests[verdict.contest_id], VOTES_AHEAD)
    return progress


def blocks_ahead(policy: Policy, place: str = Verdict.Place.FULL_TEST) -> int:
    return math.ceil(VOTES_AHEAD // policy.votes_each * SHARE_AHEAD.get(place, 0))


def _needs(evaluation: Evaluation, contest: Contest, verdict: Verdict) -> tuple[int, Need]:
    """How many positions of the order the judge should compare, and which answers matter."""
    order = evaluation.order.as_cut_for(contest)
    if (
        evaluation.job.status == Job.Status.CANCELLED
        or verdict.stale_reason
        or verdict.awaits_admin
    ):
        return 0, Need(0, sample=False)
    if not evaluation.frozen_policy.stop_early:
        return order.length, Need(order.length, sample=True)
    if verdict.eliminated:
        return 0, Need(0, sample=False)
    if growth.waits_for_its_cost(verdict):
        return 0, Need(0, sample=True)
    if verdict.place == Verdict.Place.SCREENING:
        return order.screened, Need(order.screened, sample=True)
    ahead = blocks_ahead(evaluation.frozen_policy, verdict.place)
    if verdict.undecided:
        behind = _blocks_behind(order, verdict, ahead)
        end = order.end_of(behind + ahead)
        judged = judge_pace.judged_now(order, contest, verdict, behind)
        return min(judged, end), Need(end, sample=True)
    paired = verdict.contest.paired_until
    if categories.needs_pairs(verdict):
        further = min(paired + VOTES_AHEAD, order.length)
        return 0, Need(order.end_of(order.blocks[further - 1] + 1), sample=True)
    return 0, Need(paired if categories.awaits_answers(verdict) else 0, sample=True)


def _blocks_behind(order: Order, verdict: Verdict, most_uncounted: int) -> int:
    """Blocks that need no vote any more: scored, or with no pair to score.

    Votes that wait behind a gap are not counted yet, so only so many of them buy further answers.
    """
    if order.evaluation.frozen_policy.decided_by == "judge":
        open_pair = Q(state=Pair.State.TO_COMPARE, judged=False)
    else:
        open_pair = HOLDS_UP_COUNT.q
    start = max(verdict.scored_until, order.screened)
    counted = order.blocks[start - 1] + 1 if start else 0
    later = Pair.objects.filter(contest=verdict.contest_id, position__gte=start)
    blocks = later.aggregate(
        all=Count("block", distinct=True),
        live=Count("block", distinct=True, filter=~Q(state__in=pairs.UNCOUNTED)),
        open=Count("block", distinct=True, filter=open_pair | Q(state=Pair.State.WAITING)),
    )
    scored = blocks["live"] - blocks["open"]
    return counted + blocks["all"] - blocks["live"] + min(scored, most_uncounted)
