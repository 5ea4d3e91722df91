"""How much more a verdict needs."""

from collections import Counter

from judging.models import Verdict
from judging.stats import planning, rule
from judging.verdicts import evidence
from judging.verdicts.figure_cache import cached_if_large, simulated

FEWEST_TO_ADD = 10


def votes_remaining(verdict: Verdict) -> int | None:
    """About how many more votes an open contest will take."""
    return votes_to_settle(verdict) if verdict.undecided else None


def votes_to_settle(verdict: Verdict) -> int:
    return cached_if_large(
        "remaining", [verdict], lambda: _outlook(verdict, verdict.cost_route_open)
    )


def votes_by_cost_route(verdict: Verdict) -> int:
    return _outlook(verdict, cost_route=True)


def _outlook(verdict: Verdict, cost_route: bool) -> int:
    seen = evidence.read(verdict)
    policy = verdict.evaluation.frozen_policy
    order = verdict.evaluation.order.as_cut_for(verdict.contest)
    left = list(Counter(order.blocks[seen.scored_until :]).values())
    # Blocks of identical answers need no vote.
    sizes = [size // policy.votes_each for size in left[: round(len(left) * seen.share_observed)]]
    terms = evidence.terms(verdict) | {"cost_route": cost_route}
    return simulated(planning.outlook, seen.observations, sizes, policy.votes_each, **terms).votes


def prompts_to_settle(verdict: Verdict) -> int | None:
    """About how many more prompts would decide a contest that ran out of them.

    None also where only length control holds the win back, which more prompts seldom change.
    """
    if verdict.preference != Verdict.Preference.EXHAUSTED or not verdict.observations:
        return None
    seen, votes_each = evidence.read(verdict), verdict.evaluation.frozen_policy.votes_each
    if seen.lengths and not rule.soonest_crossing(seen.observations, **evidence.terms(verdict)):
        return None
    terms = evidence.terms(verdict)
    more = simulated(planning.prompts_to_settle, seen.observations, votes_each, **terms)
    return max(int(float(f"{more / seen.share_observed:.2g}")), FEWEST_TO_ADD)  # two digits
