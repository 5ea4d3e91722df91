"""What a watch's screening of a new model has found."""

from common.phrases import counted_as, lower_bound
from judging.models import Status, Verdict
from judging.stats import screening
from judging.verdicts.tally import Tally

TOO_FEW_PAIRS = 10
NOTABLE_SHARE = 0.05  # of the pairs
SAME_COST = 1.1  # a ratio


def promise_of(verdict: Verdict) -> screening.Promise:
    if verdict.gates_that(Status.FAIL):
        return ""
    is_cheaper = verdict.costs.clearly_cheaper
    if verdict.observations < TOO_FEW_PAIRS and not verdict.preferred:
        return ""
    policy = verdict.evaluation.frozen_policy
    cutoff = round((policy.bar + policy.target) / 2, 2)
    found = screening.promise(verdict.estimate, cutoff, clearly_cheaper=is_cheaper)
    return found or ("cheaper" if is_cheaper and verdict.preferred else "")


def finding(verdict: Verdict, counted: Tally) -> str:
    """With any doubt about a promising model, such as slowness, since admins get only this."""
    doubts = [gate.warning for gate in verdict.gates if gate.warning and promise_of(verdict)]
    return " ".join([_standing(verdict, counted), *doubts])


def _standing(verdict: Verdict, counted: Tally) -> str:
    new, old = verdict.challenger, verdict.incumbent
    says = f"the judge says {verdict.estimate:.0%}"
    if verdict.is_lowered_for_length:
        says = f"the judge says {counted.mean:.0%}, or {verdict.estimate:.0%} at equal length"
    if vetoes := verdict.gates_that(Status.FAIL):
        return f"{new} is ruled out: {vetoes[0].veto}."
    if verdict.identical and not verdict.differing:
        return f"{new} gave the same answers as {old}{_cost(verdict, 'and')}."
    promise = promise_of(verdict)
    if not promise and verdict.observations < TOO_FEW_PAIRS:
        pairs = counted_as(verdict.observations, "pair")
        return f"{new} could be compared with {old} in only {pairs}, too few to tell."
    if not promise:
        fares = (
            "looks worse than" if verdict.estimate < 0.45 else "does not look clearly better than"
        )
        return f"{new} {fares} {old} ({says})."
    if verdict.is_lowered_for_length and not verdict.preferred:
        return (
            f"{new} may be better than {old}{_cost(verdict, 'but')}: the judge says"
            f" {counted.mean:.0%}, but that can't be told from a liking for longer answers."
        )
    if promise == "cheaper" and verdict.estimate >= 0.5:
        return f"{new} looks no worse than {old} ({says}){_cost(verdict, 'but')}."
    if verdict.estimate >= 0.55:
        return f"{new} looks better than {old} ({says}){_cost(verdict, 'but')}."
    return (
        f"{new} may be as good as {old} or better{_cost(verdict, 'but')}: {says}, which is not"
        " low enough to rule that out."
    )


def _cost(verdict: Verdict, if_dearer: str) -> str:
    """A further clause. Costs are for an accepted answer."""
    ratio = verdict.costs.ratio.estimate if verdict.costs.ratio else None
    if ratio is None:
        return ""
    if ratio >= SAME_COST:
        return f" {if_dearer} costs {ratio - 1:.0%} more"
    if ratio <= 1 / SAME_COST:
        return f" and costs {lower_bound(1 - ratio)} less"
    return " and costs about the same"
