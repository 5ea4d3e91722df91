"""Does the challenger lose heavily in one category, though it wins overall?

A clear win rests on a few votes from each category. So once the preference is settled, each large
category gets further votes until it is plainly sound or plainly lost. Only this gate reads them.
"""

from dataclasses import replace
from statistics import fmean
from typing import Any

from common.phrases import listed
from judging.gates.category_scores import CategoryScores, by_category
from judging.models import Gate, Status, Verdict
from judging.models.gate_figures import CategoryFigures, CategoryStanding
from judging.stats import categories as rule
from judging.stats.paired import proportion
from models_registry.models import Job

NAME = "categories"
ACCEPTED = "accepted_losses"  # among the waivers: each has `by`, `reason` and `categories`
OFFERED = 8  # pairs of each open category, so that several reviewers can work at once
FEWEST_JUDGED = 5  # for the judge to point people to a small category
ALWAYS_IDENTICAL = 10  # draws, after which no more answers are bought to find some that differ
MOST_NAMED = 3
MOSTLY_SKIPPED = "Reviewers skipped most pairs in"


def assess(verdict: Verdict) -> Gate:
    if len(verdict.evaluation.order.categories) < 2:
        return Gate(Status.SKIPPED, "The prompts are not divided into categories.")
    if not (verdict.preferred or verdict.preference == Verdict.Preference.EXHAUSTED):
        return Gate(Status.PENDING, "Each category is checked once the challenger is preferred.")
    standings = _standings(verdict)
    acceptances = verdict.waivers.get(ACCEPTED, [])
    accepted = {name for acceptance in acceptances for name in acceptance["categories"]}
    lost = [s for s in standings if s.finding == "collapsed" and s.name not in accepted]
    figures = CategoryFigures(
        categories=[s for s in standings if s.watched or s.finding == "collapsed"],
        lost=[each.name for each in lost],
    )
    if lost:
        veto = (
            f"it loses {_some([each.record for each in lost])} (the limit is a win rate of"
            f" {rule.FAR_UNDER:.0%} in any category)"
        )
        return Gate(Status.FAIL, f"{veto[0].upper()}{veto[1:]}.", figures, veto=veto)
    others = [each for each in standings if each.name not in accepted]
    if pending := [each.label for each in others if each.pending]:
        gate = Gate(Status.PENDING, f"A few more votes are needed in {_some(pending)}.", figures)
    else:
        gate = _passing(others, figures)
    return _with_acceptances(gate, acceptances, standings) if acceptances else gate


def _with_acceptances(
    gate: Gate, acceptances: list[dict[str, Any]], standings: list[CategoryStanding]
) -> Gate:
    said = " ".join(
        f"It loses {_some([s.record for s in standings if s.name in each['categories']])}."
        f" {each['by']} accepted that: “{each['reason']}”"
        for each in acceptances
    )
    return replace(
        gate,
        status=gate.status if gate.status == Status.PENDING else Status.SKIPPED,
        detail=f"{said} {gate.detail}",
        warning=f"{said} {gate.warning}".strip(),
        waived=gate.status != Status.PENDING,
    )


def wanted_pairs(verdict: Verdict) -> list[int]:
    """The ids of the pairs that the gate is waiting to have scored."""
    return [pair for category in _pending(verdict) for pair in category.wanted]


def awaits_answers(verdict: Verdict) -> bool:
    return any(category.awaits_answers for category in _pending(verdict))


def needs_pairs(verdict: Verdict) -> bool:
    """Whether an open category has used up the pairs that were made so far."""
    return any(category.needs_pairs for category in _pending(verdict))


def _pending(verdict: Verdict) -> list[CategoryStanding]:
    gate = verdict.gate(NAME)
    asking = gate is not None and gate.status == Status.PENDING and not verdict.eliminated
    return verdict.figures(CategoryFigures).categories if asking else []


def _standings(verdict: Verdict) -> list[CategoryStanding]:
    """Worst first."""
    order = verdict.evaluation.order
    large = [name for name, share in order.categories.items() if share >= rule.LEAST_SHARE]
    found = {name: CategoryScores() for name in large} | by_category(verdict)
    # After a promotion or a cancellation, nobody is asked for more.
    asking = verdict.evaluation.job.status != Job.Status.CANCELLED
    asking = asking and verdict.preferred and not verdict.promoted
    standings = []
    for name, category in found.items():
        voted = category.voted
        finding = rule.weigh(category.scores, len(large) if name in large else len(found))
        watched = name in large or _looks_bad(category.judge_scores)
        unsettled = finding == "open" and len(category.scores) < rule.MOST_VOTES
        wants = asking and watched and unsettled
        differs = bool(category.scores or category.unscored) or category.draws < ALWAYS_IDENTICAL
        more_to_draw = (
            verdict.contest.paired_until < order.length and category.draws < rule.MOST_VOTES
        )
        used_up = wants and not (category.unscored or category.awaited)
        standings.append(
            CategoryStanding(
                name=name,
                finding=finding,
                pairs=len(voted),
                losses=sum(score < 0.5 for score in voted),
                skipped=len(category.scores) - len(voted),
                win_rate=fmean(voted) if voted else 0.5,
                clearly_worse=proportion(sum(voted), len(voted)).upper < 0.5,
                watched=watched,
                wanted=category.unscored[:OFFERED] if wants else [],
                awaits_answers=wants and category.awaited > 0,
                needs_pairs=used_up and name in large and more_to_draw and differs,
            )
        )
    return sorted(standings, key=lambda each: (each.win_rate, each.name))


def _looks_bad(judge_scores: list[float]) -> bool:
    return len(judge_scores) >= FEWEST_JUDGED and fmean(judge_scores) <= rule.FAR_UNDER


def _passing(standings: list[CategoryStanding], figures: CategoryFigures) -> Gate:
    sound = [each for each in standings if each.finding == "sound"]
    unsettled = [each for each in standings if each.watched and each.finding == "open"]
    behind = [
        each
        for each in standings
        if each.clearly_worse or (each in unsettled and each.win_rate <= rule.FAR_UNDER)
    ]
    said = [f"It does not lose heavily in {_some([s.label for s in sound])}."] if sound else []
    if unsettled:
        said.append(f"Too few pairs or votes to tell in {_some([s.label for s in unsettled])}.")
    warnings = []
    if behind:
        lost = _some([each.record for each in behind])
        warnings.append(f"It loses {lost}, which is not enough for a veto.")
    if skipped := [each.label for each in unsettled if each.skipped > each.pairs]:
        warnings.append(f"{MOSTLY_SKIPPED} {_some(skipped)}, so it is untested there.")
    warning = " ".join(warnings)
    detail = " ".join(said) or "No category is large enough to check."
    return Gate(Status.PASS if sound else Status.SKIPPED, detail, figures, warning=warning)


def _some(names: list[str]) -> str:
    if len(names) > MOST_NAMED + 1:
        names = [*names[:MOST_NAMED], f"{len(names) - MOST_NAMED} more categories"]
    return listed(names)
