"""All that a verdict's page tells."""

from typing import Any, NamedTuple

from django.db.models import Avg, Count

from judging.judge.health import count_replies
from judging.models import Judgment, Verdict
from judging.reports import regression
from judging.reports.breakdown import breakdown, win_rate_chart
from judging.reports.doubts import doubts
from judging.reports.glance import glance
from judging.stats.strengths import gap
from judging.verdicts import wording

QUESTIONS = {
    "failures": "Does it answer as reliably?",
    "acceptance": "Does it pass your checks?",
    "categories": "Does it hold up in every category?",
    "probes": "Does it pass the built-in stress tests?",
    "latency": "Is it fast enough?",
    "cost": "Is it cheap enough?",
}


class Heading(NamedTuple):
    label: str
    tone: str
    decision: str
    reason: str


def page_context(verdict: Verdict) -> dict[str, Any]:
    evaluation = verdict.evaluation
    tiles, details = glance(verdict), breakdown(verdict)
    other = "Old default" if verdict.promoted else "Rival" if evaluation.is_run_off else "Default"
    sides = [
        ("Challenger", verdict.challenger, verdict.contest.run, verdict.costs.challenger),
        (other, verdict.incumbent, evaluation.incumbent_run, verdict.costs.incumbent),
    ]
    return {
        "verdict": verdict,
        "evaluation": evaluation,
        "policy": evaluation.frozen_policy,
        "draws": evaluation.order.length // evaluation.frozen_policy.votes_each,
        "chart": win_rate_chart(verdict),
        "breakdown": details,
        "doubts": doubts(verdict, details),
        "has_weak_slice": verdict.slices.filter(figures__clearly_worse=True).exists(),
        "strength_gap": gap(verdict.estimate, verdict.observations),
        "heading": _heading(verdict),
        "tiles": {title: tile for title, tile in tiles.items() if tile},
        "unmeasured": [title for title, tile in tiles.items() if not tile],
        "gates": [(gate, QUESTIONS.get(gate.name, "")) for gate in verdict.gates],
        "judge": _judge(verdict) if evaluation.judge_id else None,
        "promotion": verdict.promotions.select_related("actor").first(),
        "sides": [
            {"label": label, "arm": arm, "run": run, "cost": cost}
            for label, arm, run, cost in sides
        ],
    }


def _heading(verdict: Verdict) -> Heading:
    """A check can pass with no clear winner, so it leads with what its command printed."""
    check = getattr(verdict.evaluation, "as_check", None)
    if check and not verdict.stale_reason:
        outcome = regression.outcome_of(check)
        if outcome in ("passed", "too_few_prompts"):
            *lines, _link = regression.regression_report(verdict, check.max_drop)["summary"].split(
                "\n"
            )
            decision, _, reason = " ".join(lines).partition(". ")
            return Heading(*regression.OUTCOMES[outcome], f"{decision}.", reason)
    return Heading(verdict.label, verdict.tone, *wording.parts(verdict))


def _judge(verdict: Verdict) -> dict[str, Any]:
    return {
        "replies": count_replies(Judgment.objects.filter(pair__contest=verdict.contest_id)),
        "briefing": verdict.evaluation.briefings.first(),
        **verdict.contest.pairs.aggregate(estimate=Avg("judge_score"), pairs=Count("judge_score")),
    }
