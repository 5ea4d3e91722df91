"""One step of an evaluation: take in what has finished, then ask for what the verdicts need."""

from django.db.models import Count, Q

from judging.gates import panel
from judging.judge import services as judge
from judging.models import Verdict
from judging.verdicts.refresh import refresh
from models_registry import jobs
from models_registry.models import Job
from reviews import pairs
from reviews.answers import note_version
from reviews.checks import acceptance
from reviews.checks.scoring.missing import is_getting_missing_scores
from reviews.models import Evaluation, Pair

KIND = "evaluation"
VOTES_AHEAD = 50


@jobs.advances(KIND)
def advance(job: Job) -> None:
    evaluation = (
        Evaluation.objects.select_related("order", "incumbent_run__arm", "judge", "workload")
        .prefetch_related("contests__run__arm")
        .get(job=job)
    )
    evaluation.job = job
    verdicts, done, total = _step(evaluation)
    if done == total and (evaluation.answers_done, evaluation.answers_total) != (done, total):
        # The last answers may have landed during that step. Take them in before saying so.
        verdicts, checked, total = _step(evaluation)
        done = min(done, checked)
    Evaluation.objects.filter(pk=evaluation.pk).update(
        answers_done=done, answers_total=total, graded=evaluation.graded
    )
    pending = [verdict for verdict in verdicts if verdict.decision == Verdict.Decision.PENDING]
    if pending and all(verdict.held for verdict in pending):
        jobs.pause(job, " ".join(verdict.headline for verdict in pending))
    elif pending and job.status == Job.Status.FINISHED:
        jobs.reopen(job)
    elif not pending and done == total and not _calls_awaited(evaluation):
        jobs.finish(job)


def _calls_awaited(evaluation: Evaluation) -> bool:
    return judge.is_waiting(evaluation) or is_getting_missing_scores(evaluation)


def _step(evaluation: Evaluation) -> tuple[list[Verdict], int, int]:
    """Returns the verdicts, and how many answers are done of those asked for."""
    for run in evaluation.runs:
        note_version(run)
    pairs.settle(evaluation)
    judge.read_replies(evaluation)
    graded = _grade(evaluation)
    verdicts = [
        refresh(pk, gates="unfinished") for pk in evaluation.verdicts.values_list("pk", flat=True)
    ]
    evaluation.job.refresh_from_db(fields=["status"])
    done, total = follow_verdicts(evaluation, verdicts)
    return verdicts, done if graded else min(done, evaluation.answers_done), total


def _grade(evaluation: Evaluation) -> bool:
    live = [v.contest.run_id for v in evaluation.verdicts.select_related("contest") if not v.out]
    live += [evaluation.incumbent_run_id] if live else []
    answers = pairs.asked_answers(evaluation, start=evaluation.graded)
    complete = acceptance.grade(evaluation, answers, live)
    ungraded = acceptance.ungraded(evaluation.frozen_rules.rules_id, answers)
    prompts = ungraded.values_list("prompt", flat=True).distinct()
    evaluation.graded = min(
        [evaluation.order.positions[prompt] for prompt in prompts]
        + [contest.asked for contest in evaluation.contests.all()]
    )
    return complete


def follow_verdicts(evaluation: Evaluation, verdicts: list[Verdict]) -> tuple[int, int]:
    """Ask for the calls that are needed and park the others. Returns the answers done and asked."""
    order, job = evaluation.order, evaluation.job
    contests = {contest.pk: contest for contest in evaluation.contests.all()}
    needs = {}
    for verdict in verdicts:
        contest = contests[verdict.contest_id]
        compared, needs[contest.run_id] = _needs(evaluation, verdict)
        if compared and job.status in jobs.SENDING:
            # The sample's answers are paid for anyway, so its pairs are ready in advance.
            sampled = order.end_of(order.blocks[order.repeated - 1])
            pairs.ask_pairs(evaluation, contest, max(compared, sampled))
        judge.follow_needs(evaluation, contest, compared)
    needs[evaluation.incumbent_run_id] = max(needs.values())
    panel.follow_needs(evaluation, [verdict for verdict in verdicts if not verdict.held])
    return pairs.follow_needs(evaluation, list(contests.values()), needs)


def _needs(evaluation: Evaluation, verdict: Verdict) -> tuple[int, int]:
    """How many positions of the order should be compared, and how many answered."""
    order = evaluation.order
    if evaluation.job.status == Job.Status.CANCELLED or verdict.stale_reason or verdict.held:
        return 0, 0
    if not evaluation.rules.stop_early:
        return evaluation.prompt_count, evaluation.prompt_count
    if verdict.out:
        return 0, 0
    if not verdict.undecided:
        return 0, order.repeated
    compared = order.end_of(_blocks_behind(evaluation, verdict) + VOTES_AHEAD)
    return compared, max(compared, order.repeated)


def _blocks_behind(evaluation: Evaluation, verdict: Verdict) -> int:
    """Blocks that need no vote any more: scored, or with every prompt left out."""
    if evaluation.rules.decided_by == "judge":
        scored = Q(judged=True)
    else:
        scored = Q(lead=True) & (Q(human_score__isnull=False) | Q(skipped=True))
    remaining = ~Q(state=Pair.State.LEFT_OUT)
    counts = Pair.objects.filter(contest=verdict.contest_id).aggregate(
        scored=Count("pk", filter=scored),
        blocks=Count("block", distinct=True),
        remaining=Count("block", distinct=True, filter=remaining),
    )
    return counts["scored"] + counts["blocks"] - counts["remaining"]
