"""The evaluations that can follow one with several challengers.

A run-off has no gates and promotes nothing.
"""

from dataclasses import replace

from common.errors import Conflict
from judging.evaluations.proposal import Proposal, rematch
from judging.models import Verdict
from judging.reports.choice import Choice
from unseat.shared.policy_presets import QUICK

# Evenly placed around a half, so that neither winner has the benefit of the doubt. Both have passed
# the gates, which need no further sample.
RUN_OFF = QUICK | {"bar": 0.45, "target": 0.55, "cost_route": False, "sample": 1}


def run_off(choice: Choice) -> Proposal:
    """The two winners that can't be told apart, head to head."""
    if not (choice.best.verdict and choice.level_with):
        raise Conflict("A run-off is for two winners that can't be told apart, and it has none.")
    if choice.run_off and choice.run_off.sealed:
        raise Conflict(f"They have had their run-off. {choice.run_off.headline}")
    again = rematch(choice.best.verdict)
    return replace(
        again,
        challengers=[choice.best.verdict.challenger],
        incumbent=choice.level_with.challenger,
        policy=again.policy | RUN_OFF | {"stop_early": True},
        is_run_off=True,
    )


def confirmation(verdict: Verdict) -> Proposal:
    """The same contest, decided by people. `continuing.py` keeps its answers and its share."""
    if verdict.evaluation.frozen_policy.decided_by != "judge":
        raise Conflict("People decide this contest already.")
    if verdict.challenger_id == verdict.evaluation.workload.incumbent_id:
        raise Conflict(
            f"{verdict.challenger} is the default now. Roll it back to have it confirmed."
        )
    again = rematch(verdict)
    return replace(again, policy=again.policy | {"decided_by": "humans"})
