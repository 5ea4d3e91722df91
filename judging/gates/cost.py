"""Does an accepted answer cost clearly more from the challenger? Or clearly less?"""

import math
from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from judging.gates.gate import Gate, Status, awaiting_sample, both_sides
from judging.models import Verdict
from judging.stats import costs
from judging.stats.numbers import Interval
from models_registry.models import Price
from models_registry.money import dollars
from models_registry.prices import cost, current_prices
from models_registry.wire.types import Usage
from reviews.checks import acceptance
from reviews.policy import Policy

TOKENS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens")


@dataclass(frozen=True)
class Billed:
    """One answer: what all its attempts used, and whether it was accepted."""

    used: Usage
    accepted: bool


Side = list[list[Billed]]  # each prompt's repeats


def assess(verdict: Verdict) -> Gate:
    evaluation, arms = verdict.evaluation, (verdict.challenger, verdict.incumbent)
    prices = current_prices(arm.pk for arm in arms)
    pending = _pending(verdict)  # first, so that a complete gate has complete figures
    sides = _billed(verdict)
    figures: dict[str, Any] = {
        "complete": not pending,
        "price_ids": price_ids(verdict),
        "challenger": _totals(sides[0]),
        "incumbent": _totals(sides[1]),
    }
    if unpriced := [str(arm) for arm in arms if arm.pk not in prices]:
        verb = "is" if len(unpriced) == 1 else "are"
        return Gate(Status.SKIPPED, f"{' and '.join(unpriced)} {verb} unpriced.", figures)
    for arm, side in zip(arms, ("challenger", "incumbent"), strict=True):
        if figures[side]["accepted"] and not any(figures[side]["tokens"].values()):
            return Gate(Status.SKIPPED, f"The answers of {arm} have no token counts.", figures)
    new, old = (_spending(side, prices[arm.pk]) for side, arm in zip(sides, arms, strict=True))
    if sides[0]:
        ratio = costs.ratio(new, old)
        figures["challenger"] |= _finite(costs.per_accepted(new))
        figures["incumbent"] |= _finite(costs.per_accepted(old))
        figures["ratio"] = _finite(ratio)
        figures["clearly_cheaper"] = ratio.upper < evaluation.rules.cost_route_ratio
        figures["break_even"] = _break_even(prices[verdict.challenger_id], ratio.estimate)
    if pending:
        return Gate(Status.PENDING, pending, figures)
    return Gate(_status(ratio, evaluation.rules), _detail(verdict, figures), figures)


def _pending(verdict: Verdict) -> str:
    if gate := awaiting_sample(verdict):
        return gate.detail
    return acceptance.unscored(verdict.evaluation, both_sides(verdict))


def price_ids(verdict: Verdict) -> list[int]:
    prices = current_prices([verdict.challenger_id, verdict.incumbent_id])
    return sorted(price.pk for price in prices.values())


def _billed(verdict: Verdict) -> tuple[Side, Side]:
    """Both sides' answers, over the sample's prompts that both have finished."""
    rows = both_sides(verdict).annotate(accepted=acceptance.accepted(verdict.evaluation))
    answers: dict[int, dict[int, list[Billed]]] = defaultdict(lambda: defaultdict(list))
    unfinished = set()
    for prompt, run, accepted, estimated, *tokens in rows.order_by("prompt").values_list(
        "prompt", "run", "accepted", "call__estimated", *(f"call__{name}" for name in TOKENS)
    ):
        answers[prompt][run].append(Billed(Usage(*tokens, estimated=estimated), accepted))  # type: ignore[misc]
        if accepted is None:
            unfinished.add(prompt)
    whole = [runs for prompt, runs in answers.items() if prompt not in unfinished]
    new, old = verdict.contest.run_id, verdict.evaluation.incumbent_run_id
    return [runs[new] for runs in whole], [runs[old] for runs in whole]


def _totals(side: Side) -> dict[str, Any]:
    answers = [answer for repeats in side for answer in repeats]
    return {
        "answers": len(answers),
        "accepted": sum(answer.accepted for answer in answers),
        "tokens": {name: sum(getattr(answer.used, name) for answer in answers) for name in TOKENS},
        "tokens_estimated": any(answer.used.estimated for answer in answers),
    }


def _spending(side: Side, price: Price) -> costs.Spending:
    return costs.Spending(
        [sum(cost(answer.used, price) for answer in repeats) for repeats in side],
        [sum(answer.accepted for answer in repeats) for repeats in side],
    )


def _finite(interval: Interval) -> dict[str, float | None]:
    return {k: v if math.isfinite(v) else None for k, v in asdict(interval).items() if k != "n"}


def _break_even(price: Price, ratio: float) -> dict[str, float] | None:
    """The challenger's price at which an accepted answer costs the same from both."""
    if not 0 < ratio < math.inf:
        return None
    return {"input": price.input / ratio, "output": price.output / ratio}


def _status(ratio: Interval, rules: Policy) -> Status:
    return Status.FAIL if ratio.estimate > rules.cost_ratio and ratio.lower > 1 else Status.PASS


def _detail(verdict: Verdict, figures: dict[str, Any]) -> str:
    new, old = (
        "no finite sum, as none was accepted" if usd is None else dollars(usd)
        for usd in (figures["challenger"]["estimate"], figures["incumbent"]["estimate"])
    )
    sentences = [f"An accepted answer costs {new}, against the incumbent's {old}."]
    if even := figures["break_even"]:
        sentences.append(
            f"It breaks even at {dollars(even['input'])} for a million tokens in and"
            f" {dollars(even['output'])} out."
        )
    if figures["challenger"]["tokens_estimated"] or figures["incumbent"]["tokens_estimated"]:
        sentences.append("Some token counts are estimated.")
    return " ".join(sentences)
