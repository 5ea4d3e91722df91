"""One step of an evaluation: take in what has finished, then ask for what the verdicts need."""

from django.db.models import Count, Q

from judging.gates import panel
from judging.judge import health
from judging.judge import services as judge
from judging.models import Verdict
from judging.verdicts.refresh import refresh
from models_registry import jobs
from models_registry.models import Job
from reviews import pairs
from reviews.answers import note_version
from reviews.checks import acceptance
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
    # Read first: a call that lands during this step is taken in by the next one.
    calls_were_open = jobs.open_calls(job).exists()
    for run in (evaluation.incumbent_run, *(c.run for c in evaluation.contests.all())):
        note_version(run)
    pairs.settle(evaluation)
    judge.read_replies(evaluation)
    _grade(evaluation)
    if job.status == Job.Status.RUNNING and (fault := health.fault_of_sole_judge(evaluation)):
        jobs.pause(job, fault)
    verdict_ids = evaluation.verdicts.order_by("pk").values_list("pk", flat=True)
    verdicts = [refresh(verdict_id) for verdict_id in verdict_ids]
    follow_verdicts(evaluation, verdicts)
    if any(verdict.decision == Verdict.Decision.PENDING for verdict in verdicts):
        if job.status == Job.Status.FINISHED:
            jobs.reopen(job)
    elif not calls_were_open and evaluation.answers_done == evaluation.answers_total:
        jobs.finish(job)


def _grade(evaluation: Evaluation) -> None:
    live = [v.contest.run_id for v in evaluation.verdicts.select_related("contest") if not v.out]
    live += [evaluation.incumbent_run_id] if live else []
    acceptance.grade(evaluation, pairs.asked_answers(evaluation), live)


def follow_verdicts(evaluation: Evaluation, verdicts: list[Verdict]) -> None:
    """Ask for the answers, judgments and samples that are needed, and park the others."""
    order, job = evaluation.order, evaluation.job
    contests = {contest.pk: contest for contest in evaluation.contests.all()}
    needs = {}
    for verdict in verdicts:
        contest = contests[verdict.contest_id]
        compared, needs[contest.run_id] = _needs(evaluation, verdict)
        if compared and job.status in jobs.SENDING:
            # The sample's answers are paid for anyway, so its pairs are ready in advance.
            sampled = order.end_of(order.blocks[order.repeated - 1])
            asked = contest.asked
            pairs.ask_pairs(evaluation, contest, max(compared, sampled))
            if contest.asked > asked:
                jobs.nudge(job.pk)  # answers that exist already bring no news by themselves
        judge.follow_needs(evaluation, contest, compared)
    needs[evaluation.incumbent_run_id] = max(needs.values())
    panel.follow_needs(evaluation, verdicts)
    evaluation.answers_done, evaluation.answers_total = pairs.follow_needs(
        evaluation, list(contests.values()), needs
    )
    evaluation.save(update_fields=["answers_done", "answers_total"])


def _needs(evaluation: Evaluation, verdict: Verdict) -> tuple[int, int]:
    """How many positions of the order should be compared, and how many answered."""
    order = evaluation.order
    if evaluation.job.status == Job.Status.CANCELLED or verdict.stale_reason:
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
