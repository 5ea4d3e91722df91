"""How much more a verdict needs."""

from collections import Counter

from judging.explain.memo import recalled
from judging.models import Verdict
from judging.stats import planning
from judging.verdicts import evidence


def votes_remaining(verdict: Verdict) -> int | None:
    """About how many more votes an open contest will take."""
    if not verdict.undecided:
        return None
    return recalled("remaining", [verdict], lambda: _outlook(verdict, verdict.cost_route_open))


def votes_by_cost_route(verdict: Verdict) -> int:
    return _outlook(verdict, cost_route=True)


def _outlook(verdict: Verdict, cost_route: bool) -> int:
    seen = evidence.gather(verdict)
    left = list(Counter(verdict.evaluation.order.blocks[seen.reached :]).values())
    terms = evidence.terms(verdict) | {"cost_route": cost_route}
    return planning.outlook(seen.observations, left, **terms).votes


def prompts_to_settle(verdict: Verdict) -> int | None:
    """About how many more prompts would decide a contest that ran out of them."""
    if verdict.preference != Verdict.Preference.EXHAUSTED:
        return None
    observations = evidence.gather(verdict).observations
    return planning.prompts_to_settle(observations, **evidence.terms(verdict))
