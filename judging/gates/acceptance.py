"""Are clearly fewer of the challenger's answers accepted, whatever reviewers prefer?

With no check, rubric or scorer, it adds only refusals in words to what `failures` counts.
"""

from judging.gates.draws import Draw, nothing_sent, sample_draws, shares
from judging.gates.limits import Reading, conclude, points
from judging.gates.sample import awaiting_sample, both_sides, so_far
from judging.models import Gate, Status, Verdict
from judging.models.gate_figures import AcceptanceFigures, AcceptedAnswers
from judging.stats import stages, vetoes
from reviews.acceptance import grading

UNCHECKED = "With no check or rubric, this adds only refusals in words to the failures gate."


def assess(verdict: Verdict) -> Gate:
    if pending := awaiting_sample(verdict):
        return pending
    evaluation, draws = verdict.evaluation, sample_draws(verdict)
    if not draws:
        return nothing_sent(verdict)
    gate = _rule(verdict, draws)
    if all(repeat.accepted is not None for draw in draws for repeat in draw.repeats):
        return gate
    # A veto stops the scoring, so scores that are on their way are awaited. A scorer that fails
    # does not hold up a veto that its scores could not lift.
    if gate.status == Status.FAIL and grading.failed_scorings(evaluation).exists():
        return gate
    return Gate(Status.PENDING, grading.unscored(evaluation, both_sides(verdict)))


def _rule(verdict: Verdict, draws: list[Draw]) -> Gate:
    """Each missing score is taken to go the challenger's way."""
    tolerance = verdict.evaluation.frozen_policy.acceptance_tolerance
    ours, _ = shares(draws, lambda repeat: repeat.accepted is False)
    _, theirs = shares(draws, lambda repeat: not repeat.accepted)
    ruling = vetoes.acceptance((ours, theirs), tolerance)

    new = [repeat.accepted for draw in draws for repeat in draw.challenger]
    old = [repeat.accepted for draw in draws for repeat in draw.incumbent]
    figures = AcceptanceFigures(
        unaccepted=ruling.gap,
        challenger=AcceptedAnswers(answers=len(new), accepted=new.count(True)),
        incumbent=AcceptedAnswers(answers=len(old), accepted=old.count(True)),
    )
    unchecked = grading.is_unconditional(verdict.evaluation)
    passing = "neither fail nor refuse" if unchecked else "pass the team's checks"
    counted = f"{len(new) - new.count(False):,} of its {len(new):,} answers {passing}"
    against = f"{'at least ' if None in old else ''}{old.count(True):,}"
    reading = Reading(
        ruling.finding,
        measured=f"{'At most ' if None in new else ''}{counted}, against {against} of the"
        " default's.",
        limit=f"{points(tolerance)} fewer",
        complaint=f"{'at most' if None in new else 'only'} {counted}",
        compared=f"against {against}",
    )
    gate = conclude([reading], figures, [UNCHECKED] if unchecked else [])
    return so_far(verdict, gate, lambda stage: stages.more_often((ours, theirs), tolerance, stage))
