"""Does the challenger fail to answer more often than the incumbent, overall or in one category?"""

from collections import Counter
from collections.abc import Collection
from dataclasses import asdict
from statistics import fmean

from judging.gates.gate import Gate, Status, awaiting_sample, both_sides
from judging.models import Verdict
from judging.stats.paired import Excess, excess
from reviews.checks import acceptance
from reviews.checks.comparison.repeats import MODES, REFUSAL, Repeat, by, sample_repeats
from reviews.requests import UNSUPPORTED

CATEGORY_CONFIDENCE = 0.99
CATEGORIES_NAMED = 3
OUTCOMES = MODES.keys() - {REFUSAL}


def assess(verdict: Verdict) -> Gate:
    if pending := awaiting_sample(verdict):
        return pending
    evaluation, rules = verdict.evaluation, verdict.evaluation.rules
    runs = [verdict.contest.run_id, evaluation.incumbent_run_id]
    repeats = sample_repeats(evaluation, runs)
    overall = _gap(repeats, runs, OUTCOMES, 0.95)
    categories = _failed_categories(repeats, runs, rules.category_failure_tolerance)
    ours, theirs = (Counter(r.state for r in repeats if r.run == run) for run in runs)
    figures = {
        "overall": asdict(overall),
        "failed_categories": {name: asdict(gap) for name, gap in categories.items()},
        "challenger": dict(ours),
        "incumbent": dict(theirs),
    }
    said = [_overall_sentence(overall, ours, theirs)]
    if beyond(overall, rules.failure_tolerance):
        return Gate(Status.FAIL, said[0], figures)
    if categories and all(repeat.graded for repeat in repeats):  # or refusals are yet to be found
        return Gate(Status.FAIL, _category_sentences(categories), figures)
    if any(repeat.accepted is None for repeat in repeats):
        return Gate(Status.PENDING, acceptance.unscored(evaluation, both_sides(verdict)), figures)
    if ours[REFUSAL] or theirs[REFUSAL]:
        said.append(f"Refusals in words: {ours[REFUSAL]:,} against {theirs[REFUSAL]:,}.")
    return Gate(Status.PASS, " ".join(said), figures)


def beyond(gap: Excess, tolerance: float) -> bool:
    """Over the tolerance, by more than rounding, and beyond chance."""
    return round(gap.difference, 9) > tolerance and gap.lower > 0


def _gap(
    repeats: list[Repeat], runs: list[int], failures: Collection[str], confidence: float
) -> Excess:
    ours, theirs = (by("prompt", (r for r in repeats if r.run == run)) for run in runs)
    both = ours.keys() & theirs.keys()
    shares = (
        [fmean([r.state in failures for r in side[p]]) for p in both] for side in (ours, theirs)
    )
    return excess(next(shares), next(shares), confidence)


def _failed_categories(
    repeats: list[Repeat], runs: list[int], tolerance: float
) -> dict[str, Excess]:
    """Worst first."""
    troubled = {r.category for r in repeats if r.run == runs[0] and r.state in MODES}
    grouped = by("category", repeats)
    gaps = {
        name: _gap(grouped[name], runs, MODES, CATEGORY_CONFIDENCE) for name in sorted(troubled)
    }
    ranked = sorted(gaps.items(), key=lambda entry: -entry[1].difference)
    return {name: gap for name, gap in ranked if beyond(gap, tolerance)}


def _overall_sentence(gap: Excess, ours: Counter[str], theirs: Counter[str]) -> str:
    failed = f"{gap.challenger:.1%} of its answers"
    if not (ours[UNSUPPORTED] or theirs[UNSUPPORTED]):
        return f"{failed} failed, against the incumbent's {gap.incumbent:.1%}."
    unsent = [side[UNSUPPORTED] / max(1, side.total()) for side in (ours, theirs)]
    return (
        f"{failed} are missing, against the incumbent's {gap.incumbent:.1%}. That includes prompts"
        f" not sent because the arm lacks vision or tools: {unsent[0]:.1%} against {unsent[1]:.1%}."
    )


def _category_sentences(categories: dict[str, Excess]) -> str:
    said = [
        f"In {f'“{name}”' if name else 'prompts with no category'}, it refused or gave no answer"
        f" {gap.challenger:.0%} of the time, against the incumbent's {gap.incumbent:.0%}."
        for name, gap in list(categories.items())[:CATEGORIES_NAMED]
    ]
    if (more := len(categories) - CATEGORIES_NAMED) > 0:
        said.append(f"So it is in {more} more.")
    return " ".join(said)
