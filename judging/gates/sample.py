"""The answers that the gates rest on: both arms' to the sample, as far as it has grown."""

from collections.abc import Callable
from dataclasses import replace

from django.db.models import QuerySet

from judging.models import Gate, Status, Verdict
from judging.stats.stages import Early, Stage
from reviews.acceptance.sample import contest_answers
from reviews.models import Answer


def both_sides(verdict: Verdict) -> QuerySet[Answer]:
    return contest_answers(verdict.evaluation, verdict.contest)


def draws_asked(verdict: Verdict) -> int:
    return verdict.evaluation.order.at_stage(verdict.contest.stage).sample


def early_stage(verdict: Verdict) -> Stage | None:
    """None once the sample will grow no more."""
    if not verdict.contest.sample_can_grow:
        return None
    return Stage(draws_asked(verdict), verdict.evaluation.order.sample)


def awaiting_sample(verdict: Verdict) -> Gate | None:
    """A pending gate while either side still owes answers to the sample."""
    owed = both_sides(verdict).filter(outcome="").count()
    if not owed:
        return None
    total = 2 * draws_asked(verdict) * verdict.evaluation.frozen_policy.repeats
    of = "the sample's first" if verdict.contest.sample_can_grow else "the sample's"
    return Gate(Status.PENDING, f"{total - owed:,} of {of} {total:,} answers are in.")


def so_far(verdict: Verdict, gate: Gate, early_test: Callable[[Stage], Early]) -> Gate:
    """What becomes of `gate`, which takes the answers in hand for all that there will be.

    While the sample can grow, only a veto that passes `early_test` stands.
    """
    if verdict.contest.stage is None or gate.status == Status.PENDING:
        return gate
    draws = (
        f"the first {draws_asked(verdict):,} of the sample's {verdict.evaluation.order.sample:,}"
    )
    ended = replace(gate, detail=f"{gate.detail} That was clear from {draws} prompts.")
    if (stage := early_stage(verdict)) is None:
        return gate if gate.status == Status.SKIPPED else ended
    found = early_test(stage)
    if found is Early.VETO and gate.status == Status.FAIL:
        return ended
    seen = {"complete": False, "stage": verdict.contest.stage, "clear": found is Early.CLEAR}
    figures = gate.figures.model_copy(update=seen | {"would_veto": gate.status == Status.FAIL})
    return Gate(Status.PENDING, f"It is too early to tell from {draws} prompts.", figures)


def no_data(verdict: Verdict, lack: str) -> Gate | None:
    """A skipped gate if either arm takes no test calls. `lack` ends the sentence that says so."""
    for arm in (verdict.challenger, verdict.incumbent):
        if not arm.capabilities.takes_test_calls:
            return Gate(Status.SKIPPED, f"The answers of {arm} were uploaded, so it {lack}.")
    return None
