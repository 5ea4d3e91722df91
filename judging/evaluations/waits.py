"""What an evaluation is waiting for, besides a worker and its own calls."""

from collections.abc import Iterator

from django.db.models import Q, QuerySet

from judging.evaluations.advance import KIND
from judging.gates import growth
from judging.models import Status, Verdict
from models_registry import functions, waiting
from models_registry.models import Call, Job, Provider
from models_registry.waiting import Wait
from reviews.acceptance import grading
from reviews.acceptance.missing_scores import is_getting_missing_scores, to_try_again
from reviews.acceptance.scoring import rubric
from reviews.models import Evaluation
from reviews.pairs import awaiting_votes


def _pending(evaluation: Evaluation, gate: str) -> bool:
    """Whether a verdict that is still open has this gate pending."""
    return evaluation.verdicts.filter(
        ~Q(preference=Verdict.Preference.SET_ASIDE),
        decision__in=[Verdict.Decision.PENDING, Verdict.Decision.INCONCLUSIVE],
        gates__contains=[{"name": gate, "status": Status.PENDING}],
    ).exists()


def _lacks_scores(evaluation: Evaluation) -> bool:
    verdicts = evaluation.verdicts.select_related("contest")
    return any(growth.awaits_scores(verdict) for verdict in verdicts if not verdict.eliminated)


@waiting.explains(KIND, never_trouble=True)
def _reviewers(job: Job) -> Iterator[Wait]:
    if awaiting_votes(job.evaluation).exists():
        yield Wait("reviewers to vote.")


@waiting.explains(KIND)
def _shared_calls(job: Job) -> Iterator[Wait]:
    """A call that two jobs need is made once, by the first to ask."""
    evaluation = job.evaluation
    rules, needed = evaluation.frozen_rules.rules, {}
    if evaluation.answers_done < evaluation.answers_total:
        needed["answers"] = Q(answer__run__in=grading.run_ids(evaluation))
    if evaluation.frozen_policy.probes:
        needed["probe answers"] = Q(answer__probe_runs__evaluation=evaluation)
    if rules.criteria:
        runs = grading.run_ids(evaluation)
        needed["rubric scores"] = Q(grades__rules=rules, grades__answer__run__in=runs)
    of_others = Call.objects.filter(outcome="", job__status=Job.Status.RUNNING).exclude(job=job)
    for replies, its in needed.items():
        if of_others.filter(its).exists():
            yield Wait(f"{replies} that it shares with another job, which is asking for them.")
            yield from _unserved(of_others.filter(its))


def _unserved(calls: QuerySet[Call]) -> Iterator[Wait]:
    to_functions = calls.filter(provider__kind=Provider.Kind.FUNCTION)
    for call in to_functions.distinct("job", "provider").select_related("job", "provider"):
        if call.job and (trouble := functions.why_unserved(call.job, call.provider)):
            yield Wait(trouble, is_trouble=True)


@waiting.explains(KIND)
def _the_scorer(job: Job) -> Iterator[Wait]:
    evaluation = job.evaluation
    rules = evaluation.frozen_rules.rules
    if not rules.scorer:
        return
    worst = to_try_again(evaluation).order_by("-failed_tries").first()
    if rules.criteria:  # its calls speak for themselves, until they are given up
        if worst and worst.failed_tries >= rubric.TRIES:
            again = "an admin to ask for scores again, from the comparison table."
            yield Wait(f"{again} {worst.remark}", is_trouble=True)
    elif worst:
        yield Wait(f"scores from the workload's endpoint. {worst.remark}", is_trouble=True)
    elif _lacks_scores(evaluation) or is_getting_missing_scores(evaluation):
        yield Wait("scores from the workload's endpoint.")


@waiting.explains(KIND, never_trouble=True)
def _latency_days(job: Job) -> Iterator[Wait]:
    days = job.evaluation.frozen_policy.latency_days
    if days and _pending(job.evaluation, "latency"):
        yield Wait(f"latency samples, which are spread over {days:g} day{'s' * (days != 1)}.")


@waiting.explains(KIND, never_trouble=True)
def _an_admin(job: Job) -> Iterator[Wait]:
    for verdict in job.evaluation.verdicts.filter(awaits_admin=True).select_related("challenger"):
        yield Wait(f"an admin to resume it for {verdict.challenger}, which is no longer ruled out.")
