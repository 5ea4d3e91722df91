from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from django.db.models import QuerySet

from judging.models import Verdict
from reviews.acceptance.sample import sample_answers
from reviews.models import Answer


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    PENDING = "pending"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Gate:
    status: Status
    detail: str
    """One or two plain sentences with the figures, or with why it is pending or skipped."""
    figures: dict[str, Any] = field(default_factory=dict)
    """The numbers behind it, as JSON, for pages and scripts."""
    veto: str = ""
    """Why it fails, as a clause about the challenger that names the limit: "it costs 3 times as
    much ($0.03 against $0.01 an accepted answer; the limit is 1.5 times)"."""
    warning: str = ""
    """A sentence for the top of the verdict, where the gate does not fail but saw trouble."""
    waived: bool = False


def both_sides(verdict: Verdict) -> QuerySet[Answer]:
    evaluation = verdict.evaluation
    return sample_answers(evaluation, verdict.contest.run_id, evaluation.incumbent_run_id)


def awaiting_sample(verdict: Verdict) -> Gate | None:
    """A pending gate while either side still owes answers to the sample."""
    owed = both_sides(verdict).filter(call__outcome="").count()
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
