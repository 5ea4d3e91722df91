"""Does the challenger fail to answer more often than the incumbent, overall or in one category?"""

from collections import Counter, defaultdict
from dataclasses import replace

from django.db.models import QuerySet

from judging.gates.draws import NOTHING_SENT, Draw, sample_draws, shares
from judging.gates.limits import Reading, conclude, points
from judging.gates.provider_words import commonest_error
from judging.gates.sample import awaiting_sample, both_sides
from judging.models import Gate, Status, Verdict
from judging.models.gate_figures import FailureFigures, Figures
from judging.stats import vetoes
from judging.stats.vetoes import Finding, Ruling
from reviews.acceptance import grading
from reviews.acceptance.comparison.repeats import MODES, REFUSAL
from reviews.models import Answer

CATEGORIES_NAMED = 3
OUTCOMES = MODES.keys() - {REFUSAL}


def assess(verdict: Verdict) -> Gate:
    if pending := awaiting_sample(verdict):
        return pending
    policy, draws = verdict.evaluation.frozen_policy, sample_draws(verdict)
    if not draws:
        return Gate(Status.SKIPPED, NOTHING_SENT, Figures(complete=True))
    failed = shares(draws, lambda repeat: repeat.state in OUTCOMES)
    overall = vetoes.failures(failed, policy.failure_tolerance)
    repeats = [repeat for draw in draws for repeat in draw.repeats]
    graded = all(repeat.graded for repeat in repeats)  # or refusals are yet to be found
    categories = _troubled_categories(draws, policy.category_failure_tolerance) if graded else {}
    ours = Counter(repeat.state for draw in draws for repeat in draw.challenger)
    theirs = Counter(repeat.state for draw in draws for repeat in draw.incumbent)
    failed_categories = {
        name: ruling.gap for name, ruling in categories.items() if ruling.finding is Finding.VETO
    }
    figures = FailureFigures(
        overall=overall.gap, failed_categories=failed_categories, challenger=ours, incumbent=theirs
    )
    answers = both_sides(verdict).filter(run=verdict.contest.run_id)
    readings = [_with_cause(_overall_reading(overall, policy.failure_tolerance), answers)]
    readings += [
        _with_cause(
            _category_reading(name, ruling, policy.category_failure_tolerance),
            answers.filter(prompt__category=name),
        )
        for name, ruling in list(categories.items())[:CATEGORIES_NAMED]
    ]
    remarks = []
    if (more := len(failed_categories) - CATEGORIES_NAMED) > 0:
        remarks.append(f"Other categories that fail: {more:,}.")
    if ours[REFUSAL] or theirs[REFUSAL]:
        remarks.append(f"Refusals in words: {ours[REFUSAL]:,} against {theirs[REFUSAL]:,}.")
    gate = conclude(readings, figures, remarks)
    if gate.status == Status.PASS and any(repeat.accepted is None for repeat in repeats):
        unscored = grading.unscored(verdict.evaluation, both_sides(verdict))
        return Gate(Status.PENDING, unscored, figures)
    return gate


def _with_cause(reading: Reading, answers: QuerySet[Answer]) -> Reading:
    if reading.finding is not Finding.VETO:
        return reading
    return replace(reading, cause=commonest_error(answers.filter(prompt__purged=False), "detail"))


def _troubled_categories(draws: list[Draw], tolerance: float) -> dict[str, Ruling]:
    """Worst first. Here a refusal in words is a failure too."""
    grouped = defaultdict(list)
    for draw in draws:
        grouped[draw.challenger[0].category].append(draw)
    failed = {
        name: shares(grouped[name], lambda repeat: repeat.state in MODES)
        for name in sorted(grouped)
    }
    rulings = vetoes.category_failures(failed, tolerance)
    return {name: ruling for name, ruling in rulings.items() if ruling.finding >= Finding.UNPROVEN}


def _overall_reading(ruling: Ruling, tolerance: float) -> Reading:
    ours, theirs = f"{ruling.gap.challenger:.1%}", f"{ruling.gap.incumbent:.1%}"
    return Reading(
        ruling.finding,
        measured=f"After any retries, it gave no answer {ours} of the time, against the"
        f" incumbent's {theirs}.",
        limit=f"{points(tolerance)} more",
        complaint=f"it fails to answer {ours} of the time",
        compared=f"against {theirs}",
    )


def _category_reading(name: str, ruling: Ruling, tolerance: float) -> Reading:
    where = f"“{name}”" if name else "prompts with no category"
    ours, theirs = f"{ruling.gap.challenger:.0%}", f"{ruling.gap.incumbent:.0%}"
    return Reading(
        ruling.finding,
        measured=f"In {where}, it refused or gave no answer {ours} of the time, against the"
        f" incumbent's {theirs}.",
        limit=f"{points(tolerance)} more",
        complaint=f"it refuses or gives no answer {ours} of the time in {where}",
        compared=f"against {theirs}",
    )
