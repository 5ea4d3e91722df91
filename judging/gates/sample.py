"""The answers that the gates rest on: both arms' to the sample."""

from django.db.models import QuerySet

from judging.models import Gate, Status, Verdict
from reviews.acceptance.sample import sample_answers
from reviews.models import Answer


def both_sides(verdict: Verdict) -> QuerySet[Answer]:
    evaluation = verdict.evaluation
    return sample_answers(evaluation, verdict.contest.run_id, evaluation.incumbent_run_id)


def awaiting_sample(verdict: Verdict) -> Gate | None:
    """A pending gate while either side still owes answers to the sample."""
    owed = both_sides(verdict).filter(outcome="").count()
    if not owed:
        return None
    total = 2 * verdict.evaluation.order.sample * verdict.evaluation.frozen_policy.repeats
    return Gate(Status.PENDING, f"{total - owed:,} of the sample's {total:,} answers are in.")


def no_data(verdict: Verdict, lack: str) -> Gate | None:
    """A skipped gate if either arm takes no test calls. `lack` ends the sentence that says so."""
    for arm in (verdict.challenger, verdict.incumbent):
        if not arm.capabilities.takes_test_calls:
            return Gate(Status.SKIPPED, f"The answers of {arm} were uploaded, so it {lack}.")
    return None
