"""All that a verdict's page tells."""

from typing import Any

from django.db.models import Avg, Count

from judging.judge.health import count_replies
from judging.models import Judgment, Verdict
from judging.models.gate_figures import AcceptanceFigures
from judging.reports.breakdown import breakdown, win_rate_chart
from judging.reports.choice import choice_of
from judging.reports.costs import monthly_bill
from judging.stats.strengths import gap


def page_context(verdict: Verdict) -> dict[str, Any]:
    evaluation = verdict.evaluation
    costs, accepted = verdict.costs, verdict.figures(AcceptanceFigures)
    sides = [
        (
            "challenger",
            verdict.challenger,
            verdict.contest.run,
            costs.challenger,
            accepted.challenger,
        ),
        (
            "incumbent",
            verdict.incumbent,
            evaluation.incumbent_run,
            costs.incumbent,
            accepted.incumbent,
        ),
    ]
    several = evaluation.challenger_count > 1
    return {
        "verdict": verdict,
        "evaluation": evaluation,
        "policy": evaluation.frozen_policy,
        "draws": evaluation.order.length // evaluation.frozen_policy.votes_each,
        "chart": win_rate_chart(verdict),
        "breakdown": breakdown(verdict),
        "strength_gap": gap(verdict.estimate, verdict.observations),
        "choice": choice_of(evaluation) if several else None,
        "judge": _judge(verdict) if evaluation.judge_id else None,
        "promotion": verdict.promotions.select_related("actor").first(),
        "sides": [
            {
                "label": label,
                "arm": arm,
                "run": run,
                "cost": cost,
                "answers": answers,
                "monthly": monthly_bill(cost.estimate, evaluation.workload),
            }
            for label, arm, run, cost, answers in sides
        ],
    }


def _judge(verdict: Verdict) -> dict[str, Any]:
    return {
        "replies": count_replies(Judgment.objects.filter(pair__contest=verdict.contest_id)),
        "briefing": verdict.evaluation.briefings.first(),
        **verdict.contest.pairs.aggregate(estimate=Avg("judge_score"), pairs=Count("judge_score")),
    }
