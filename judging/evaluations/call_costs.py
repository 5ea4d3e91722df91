"""What one call of each kind is expected to cost, before any is made."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from django.db.models import Avg, Count, F, Sum

from judging.evaluations.proposal import Proposal
from judging.stats.stages import foretells_veto
from models_registry.models import Arm, Price, Spend
from models_registry.prices import TIER_STEP, cost, expected_prices, for_each_call
from models_registry.wire.text import BYTES_PER_TOKEN
from models_registry.wire.types import Usage
from reviews.models import Answer

UNKNOWN_ANSWER_TOKENS = 500
SCORING_OVERHEAD = Usage(input_tokens=250, output_tokens=100)


@dataclass(frozen=True)
class Line:
    """Calls of one purpose to one arm, and the tokens of each."""

    purpose: str
    arm: Arm
    calls: int
    each: Usage


class CallCosts:
    def __init__(self, proposal: Proposal) -> None:
        self.proposal = proposal
        self.prices = (
            expected_prices({*proposal.arms, *proposal.called_arms}) | self._upload_prices()
        )

    def _upload_prices(self) -> dict[int, Price]:
        """The mean of what uploaded answers state, to compare with the other arms' costs."""
        uploads = [self.proposal.reused_run(arm) for arm in self.proposal.uploaded_repeats]
        stated = Answer.objects.filter(run__in=uploads, calls_with_cost__gt=0)
        means = stated.values_list("run__arm").annotate(Avg("cost_usd"))
        return {arm_id: for_each_call(usd) for arm_id, usd in means}

    def usd(self, lines: list[Line]) -> float | None:
        if any(line.calls and line.arm.pk not in self.prices for line in lines):
            return None
        return sum(line.calls * self.usd_each(line) for line in lines if line.calls)

    def usd_each(self, line: Line) -> float:
        """The mean over the set's prompts, since the long ones may be in a dearer price tier."""
        price = self.prices[line.arm.pk]
        if line.purpose == "probes" or not price.tiers:
            return cost(line.each, price)
        added = line.each.input_tokens - self.prompt_tokens
        return sum(
            share * cost(replace(line.each, input_tokens=tokens + added), price)
            for tokens, share in self._prompt_lengths
        )

    @cached_property
    def _prompt_lengths(self) -> list[tuple[int, float]]:
        """The mean tokens of each group of prompts of about one length, and the group's share."""
        prompts = self.proposal.workload.replay_set.prompts
        groups = prompts.values(step=F("size") / (TIER_STEP * BYTES_PER_TOKEN))
        rows = list(groups.annotate(mean=Avg("size"), n=Count("pk")).values_list("mean", "n"))
        total = sum(n for _, n in rows)
        return [(math.ceil(mean / BYTES_PER_TOKEN), n / total) for mean, n in rows]

    @property
    def prompt_tokens(self) -> int:
        return self.proposal.prompt_tokens

    @cached_property
    def _answer_tokens(self) -> dict[int, int]:
        """By arm id, for the arms that have answered for this workload before."""
        rows = Spend.objects.filter(
            job__evaluation__workload=self.proposal.workload, purpose="answer", calls__gt=0
        )
        totals = rows.values_list("arm").annotate(Sum("output_tokens"), Sum("calls"))
        return {arm_id: output // calls for arm_id, output, calls in totals}

    def answer(self, arm: Arm) -> Usage:
        known = self._answer_tokens
        output = known.get(arm.pk) or known.get(self.proposal.workload.incumbent_id)
        return Usage(
            input_tokens=self.prompt_tokens + len(arm.system_prompt) // BYTES_PER_TOKEN,
            output_tokens=min(output or UNKNOWN_ANSWER_TOKENS, arm.budget),
            calls_without_cost=1,
        )

    def scoring(self, answers_shown: int, besides: int = 0) -> Usage:
        answer = self.answer(self.proposal.workload.incumbent)
        shown = answer.input_tokens + answers_shown * answer.output_tokens + besides
        return Usage(
            input_tokens=shown + SCORING_OVERHEAD.input_tokens,
            output_tokens=SCORING_OVERHEAD.output_tokens,
        )

    @cached_property
    def ratios(self) -> dict[Arm, float]:
        """The cost of each priced challenger's answer, over that of the incumbent's."""
        each = {
            arm: self.usd_each(Line("answers", arm, 1, self.answer(arm)))
            for arm in self.proposal.arms
            if arm.pk in self.prices
        }
        if (old := each.pop(self.proposal.workload.incumbent, None)) is None:
            return {}
        return {arm: new / old if old else math.inf if new else 1 for arm, new in each.items()}

    @property
    def cheaper(self) -> list[Arm]:
        """The challengers that look cheap enough for the cost route."""
        limit = self.proposal.frozen_policy.cost_route_ratio
        return [arm for arm, ratio in self.ratios.items() if round(ratio, 9) <= limit]

    @property
    def priced_out(self) -> list[Arm]:
        """The challengers whose price makes a cost veto all but certain."""
        limit = self.proposal.frozen_policy.cost_ratio
        return [arm for arm, ratio in self.ratios.items() if foretells_veto(ratio, limit)]
