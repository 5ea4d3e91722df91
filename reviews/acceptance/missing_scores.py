"""Scores that failed, or were not asked for because a contest ended early, and getting them."""

from dataclasses import dataclass

from django.db.models import QuerySet

from accounts import audit
from accounts.models import User
from common import locks
from common.errors import Conflict
from common.locks import Lock
from common.signals import ask
from models_registry import jobs
from models_registry.models import Job
from reviews.acceptance.grading import failed_scorings, run_ids
from reviews.acceptance.rules import frozen
from reviews.acceptance.sample import awaiting
from reviews.acceptance.scoring.rubric import TRIES
from reviews.models import Evaluation, FrozenRules, Grade
from reviews.signals import eliminations_wanted


@dataclass(frozen=True)
class MissingScores:
    calls: int
    """One for each answer, to the rubric's judge or the endpoint. Retries come on top."""
    reasons: dict[int, str]
    """Why scoring stopped, by run."""


def missing_scores(evaluation: Evaluation) -> MissingScores:
    reasons = _why_stopped(evaluation) if frozen(evaluation).scorer else {}
    return MissingScores(_unscored(evaluation, list(reasons)).count() if reasons else 0, reasons)


def _unscored(evaluation: Evaluation, runs: list[int]) -> QuerySet[Grade]:
    return awaiting(evaluation, frozen(evaluation), runs)


def _why_stopped(evaluation: Evaluation) -> dict[int, str]:
    if evaluation.job.status == Job.Status.CANCELLED:
        return dict.fromkeys(run_ids(evaluation), "the evaluation was cancelled")
    if evaluation.frozen_rules.score_every_arm:
        return {}
    (reasons,) = ask(eliminations_wanted, evaluation=evaluation)
    if len(reasons) == evaluation.challenger_count:
        reasons[evaluation.incumbent_run_id] = "no challenger was left"
    return reasons


@locks.administering()
def ask_for_missing_scores(evaluation: Evaluation, actor: User) -> int:
    """Have every arm's answers to the sample scored. Returns how many calls that adds."""
    _lock(evaluation)
    if evaluation.job.status == Job.Status.CANCELLED:
        raise Conflict("It was cancelled, so it makes no more calls.")
    missing = missing_scores(evaluation)
    if missing.calls:
        _unscored(evaluation, list(missing.reasons)).update(failed_tries=0, not_before=None)
        FrozenRules.objects.filter(evaluation=evaluation).update(score_every_arm=True)
        jobs.reopen(evaluation.job)
        audit.record(actor, "evaluation.missing_scores_asked", evaluation, calls=missing.calls)
    return missing.calls


def _lock(evaluation: Evaluation) -> None:
    """Grades are shared between evaluations, and their advances and scorers write them."""
    locks.hold(Lock.ADVANCING)
    locks.hold(Lock.WRITING_EVIDENCE)
    evaluation.refresh_from_db()


def to_try_again(evaluation: Evaluation) -> QuerySet[Grade]:
    """The failed scorings of the arms that are still being scored."""
    return failed_scorings(evaluation).exclude(answer__run__in=list(_why_stopped(evaluation)))


@locks.administering()
def score_again(evaluation: Evaluation, actor: User) -> int:
    """Ask at once for the scores that could not be had. Returns how many there are."""
    _lock(evaluation)
    count = to_try_again(evaluation).update(failed_tries=0, not_before=None)
    if not count and failed_scorings(evaluation).exists():
        why = next(iter(_why_stopped(evaluation).values()))
        raise Conflict(f"Nothing was asked again. Scoring has stopped, because {why}.")
    if count and evaluation.job.status == Job.Status.PAUSED:
        raise Conflict("The evaluation is paused. Resume it to ask again.")
    if count:
        jobs.reopen(evaluation.job)
        audit.record(actor, "evaluation.scored_again", evaluation, answers=count)
    return count


def is_getting_missing_scores(evaluation: Evaluation) -> bool:
    return (
        evaluation.frozen_rules.score_every_arm
        and _unscored(evaluation, run_ids(evaluation)).filter(failed_tries__lt=TRIES).exists()
    )
