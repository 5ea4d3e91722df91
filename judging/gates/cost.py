"""Does an accepted answer cost clearly more from the challenger? Or clearly less?

Every billed token of every attempt counts, and each call is priced in its own tier.
"""

import math
from collections import defaultdict
from dataclasses import asdict, fields

from common.prepared_sql import fetch
from judging.gates.draws import NOT_TAKEN
from judging.gates.limits import Reading, conclude, times
from judging.gates.repeat_hits import TOKENS, usage_without_repeat_hits
from judging.gates.sample import awaiting_sample, both_sides, draws_asked, so_far
from judging.gates.sample_bill import CHALLENGER, INCUMBENT, Bill, Billed, Side
from judging.models import Gate, SampleBill, Status, Verdict
from judging.models.gate_figures import ArmCost, BreakEven, CostFigures, Estimate
from judging.stats import costs, stages, vetoes
from judging.stats.numbers import Interval
from judging.stats.stages import Early
from judging.stats.vetoes import Finding
from models_registry.models import Arm, Price
from models_registry.prices import current_prices, price_for, prompt_size
from models_registry.wire.types import Outcome, Usage
from reviews.acceptance import grading
from reviews.acceptance.comparison.repeats import state_of
from unseat.shared.money import dollars

STORED_BILL = "SELECT packed FROM judging_samplebill WHERE verdict_id = %(verdict)s"

USAGE = [field.name for field in fields(Usage)]
# Up to this share of an arm's answers can state no cost, and be counted at the mean of the rest.
MOST_UNCOUNTED = 0.5


def assess(verdict: Verdict) -> Gate:
    pending = _pending(verdict)  # first, so that a complete gate has complete figures
    sides = _billed(verdict)
    bill = Bill.of(*sides)
    if not (pending or verdict.contest.sample_can_grow):
        SampleBill(verdict=verdict, packed=bill.pack()).save()
    return _priced(verdict, bill, _totals(sides[0]), _totals(sides[1]), pending)


def reprice(verdict: Verdict) -> Gate:
    """What `assess` gives, where only prices can have changed."""
    known = verdict.costs
    stored = fetch(STORED_BILL, verdict=verdict.pk) if known.complete else []
    if not (bill := Bill.unpack(stored[0].packed) if stored else None):
        return assess(verdict)
    new, old = (
        ArmCost(**side.model_dump(exclude=set(Estimate.model_fields)))
        for side in (known.challenger, known.incumbent)
    )
    return _priced(verdict, bill, new, old, pending="")


def _priced(
    verdict: Verdict, bill: Bill, challenger: ArmCost, incumbent: ArmCost, pending: str
) -> Gate:
    policy, arms = verdict.evaluation.frozen_policy, (verdict.challenger, verdict.incumbent)
    prices = current_prices(arm.pk for arm in arms)
    can_grow = verdict.contest.sample_can_grow
    figures = CostFigures(
        complete=not (pending or can_grow),
        price_ids=sorted(price.pk for price in prices.values()),
        challenger=challenger,
        incumbent=incumbent,
    )
    if unpriced := [str(a) for a in arms if a.pk not in prices and a.capabilities.counts_tokens]:
        verb = "is" if len(unpriced) == 1 else "are"
        return Gate(Status.SKIPPED, f"{' and '.join(unpriced)} {verb} unpriced.", figures)
    totals = (challenger, incumbent)
    used_prices = []
    for arm, its in zip(arms, totals, strict=True):
        if price := price_of_sample(its, prices.get(arm.pk)):
            used_prices.append(price)
        elif pending:  # the answers that are yet to come may state their costs
            return Gate(Status.PENDING, pending, figures)
        else:
            unknown = Gate(Status.SKIPPED, _why_unknown(arm, its, prices.get(arm.pk)), figures)
            return so_far(verdict, unknown, lambda _: Early.CLEAR)
    new, old = map(bill.spending, (CHALLENGER, INCUMBENT), used_prices)
    if not bill.is_empty:
        _add_rates(figures, new, old, used_prices[0])
        figures.clearly_cheaper = (
            stages.is_cheaper(new, old, policy.cost_route_ratio)
            if can_grow
            else not pending and costs.ratio(new, old).upper < policy.cost_route_ratio
        )
    if pending:
        return Gate(Status.PENDING, pending, figures)
    if bill.is_empty:
        empty = Gate(Status.SKIPPED, "No prompt of the sample was taken by both models.", figures)
        return so_far(verdict, empty, lambda _: Early.OPEN)
    reading = _reading(vetoes.dearer(new, old, policy.cost_ratio), figures, policy.cost_ratio)
    remarks = _remarks(verdict, figures)
    remarks += [
        f"The calls to {arm} that stated no cost ({its.calls_without_cost:,}) are counted at the"
        " mean of its others."
        for arm, its, price in zip(arms, totals, used_prices, strict=True)
        if its.calls_without_cost and price is not prices.get(arm.pk)
    ]
    if bill.had_repeat_hits:
        remarks.append("Cache hits that came only from repeating a prompt are billed as misses.")
    limits, foretold = (policy.cost_ratio, policy.cost_route_ratio), verdict.contest.priced_out
    return so_far(
        verdict,
        conclude([reading], figures, remarks),
        lambda stage: stages.dearer(new, old, *limits, stage, foretold),
    )


def _add_rates(
    figures: CostFigures, new: costs.Spending, old: costs.Spending, challengers_price: Price
) -> None:
    ratio = costs.ratio(new, old)
    figures.challenger = figures.challenger.model_copy(update=_finite(costs.per_accepted(new)))
    figures.incumbent = figures.incumbent.model_copy(update=_finite(costs.per_accepted(old)))
    figures.ratio = Estimate(**_finite(ratio))
    if not figures.challenger.calls_with_cost:  # no price sets a cost that is stated
        figures.break_even = _break_even(challengers_price, ratio.estimate)


def price_of_sample(totals: ArmCost, entered: Price | None) -> Price | None:
    """The price for those of these answers that state no cost. None if nothing can tell it."""
    stated = Usage(cost_usd=totals.cost_usd, calls_with_cost=totals.calls_with_cost)
    price = price_for(entered, stated, lacks_tokens=totals.uncounted > 0)
    few_state_it = totals.calls_with_cost < (1 - MOST_UNCOUNTED) * totals.answers
    return None if price is not entered and few_state_it else price


def _why_unknown(arm: Arm, totals: ArmCost, price: Price | None) -> str:
    if price is None and not totals.calls_with_cost:
        return f"{arm} is unpriced, and its answers state no cost in `cost_usd`."
    count = totals.uncounted if price else totals.answers - totals.calls_with_cost
    lacking = f"{count:,} of the {totals.answers:,} answers of {arm}"
    if price is None:
        return f"{lacking} state no cost, and it has no price for each call."
    return f"{lacking} have no token counts, in or out, and state no cost."


def _pending(verdict: Verdict) -> str:
    if gate := awaiting_sample(verdict):
        return gate.detail
    return grading.unscored(verdict.evaluation, both_sides(verdict))


def _billed(verdict: Verdict) -> tuple[Side, Side]:
    """Both sides' answers, over the sample's draws that both have taken and finished."""
    evaluation = verdict.evaluation
    new, old = verdict.contest.run_id, evaluation.incumbent_run_id
    able = {new: verdict.challenger.capabilities, old: verdict.incumbent.capabilities}
    rows = both_sides(verdict).annotate(accepted=grading.accepted(evaluation))
    corrected = usage_without_repeat_hits(both_sides(verdict))
    columns = ("pk", "call__prompt_tokens", "outcome", "finish_reason", *USAGE)
    answers: dict[tuple[int, int], dict[int, list[Billed]]] = defaultdict(lambda: defaultdict(list))
    left_out = set()
    for prompt, repeat, run, accepted, pk, length, outcome, finish_reason, *usage in rows.order_by(
        "prompt", "repeat"
    ).values_list("prompt", "repeat", "run", "accepted", *columns):
        draw, used = (prompt, repeat // evaluation.frozen_policy.repeats), Usage(*usage)
        has_tokens = (used.input_tokens or used.cached_tokens) and used.output_tokens
        counted = has_tokens or used.calls_with_cost
        uncounted = not able[run].counts_tokens and outcome == Outcome.OK and not counted
        used, length = corrected.get(pk, used.as_billed()), length or used.prompt_tokens
        answers[draw][run].append(Billed(used, length, pk in corrected, accepted, uncounted))
        if accepted is None or state_of(outcome, finish_reason) in NOT_TAKEN:
            left_out.add(draw)
    whole = [runs for draw, runs in answers.items() if draw not in left_out]
    return [runs[new] for runs in whole], [runs[old] for runs in whole]


def _totals(side: Side) -> ArmCost:
    answers = [answer for repeats in side for answer in repeats]
    by_size = defaultdict(list)
    for answer in answers:
        by_size[prompt_size(answer.prompt_tokens)].append(answer)
    return ArmCost(
        answers=len(answers),
        accepted=sum(answer.accepted for answer in answers),
        uncounted=sum(answer.uncounted for answer in answers),
        cost_usd=sum(answer.used.cost_usd for answer in answers),
        calls_with_cost=sum(answer.used.calls_with_cost for answer in answers),
        calls_without_cost=sum(answer.used.calls_without_cost for answer in answers),
        tokens=_tokens(answers),
        tokens_by_prompt_size={size: _tokens(alike) for size, alike in by_size.items()},
        tokens_estimated=any(answer.used.estimated for answer in answers),
    )


def _tokens(answers: list[Billed]) -> dict[str, int]:
    return {name: sum(getattr(answer.used, name) for answer in answers) for name in TOKENS}


def _finite(interval: Interval) -> dict[str, float | None]:
    return {k: v if math.isfinite(v) else None for k, v in asdict(interval).items() if k != "n"}


def _break_even(price: Price, ratio: float) -> BreakEven | None:
    if not 0 < ratio < math.inf:
        return None
    even = BreakEven(input=price.input / ratio, output=price.output / ratio)
    if price.per_call:
        even.per_call = price.per_call / ratio
    return even


def _reading(finding: Finding, figures: CostFigures, limit: float) -> Reading:
    new, old = (
        "no finite sum, as none was accepted" if usd is None else dollars(usd)
        for usd in (figures.challenger.estimate, figures.incumbent.estimate)
    )
    ratio = figures.ratio.estimate if figures.ratio else None
    complaint = "it costs more" if ratio is None else f"it costs {times(ratio)} as much"
    compared = f"{new} against {old} for an accepted answer"
    if not figures.challenger.accepted:
        complaint, compared = "it is paid for with no answer accepted", f"against {old} for each"
    return Reading(
        finding,
        measured=f"An accepted answer costs {new}, against the default's {old}.",
        limit=f"{times(limit)} as much",
        complaint=complaint,
        compared=compared,
    )


def _remarks(verdict: Verdict, figures: CostFigures) -> list[str]:
    remarks = []
    if even := figures.break_even:
        rates = [f"{dollars(even.per_call)} for each call"] if even.per_call else []
        if even.input or even.output:
            rates.append(
                f"{dollars(even.input)} for a million tokens in and {dollars(even.output)} out"
            )
        remarks.append(f"It breaks even at {', with '.join(rates) or 'no price'}.")
    sampled = draws_asked(verdict) * verdict.evaluation.frozen_policy.repeats
    if (left_out := sampled - figures.challenger.answers) > 0:
        remarks.append(
            f"It leaves out {left_out:,} answers of each, to prompts that one could not take."
        )
    if figures.challenger.tokens_estimated or figures.incumbent.tokens_estimated:
        remarks.append("Some token counts are estimated.")
    return remarks
