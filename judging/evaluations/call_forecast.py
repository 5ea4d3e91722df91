"""The calls and dollars that go with a forecast of votes."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from pydantic import BaseModel

from judging.evaluations.advance import blocks_ahead
from judging.evaluations.call_costs import CallCosts, Line
from judging.evaluations.call_counts import CallCounts, Ends
from judging.evaluations.fact_sizes import FactSizes
from judging.evaluations.judge_trade import JudgeTrade
from judging.evaluations.proposal import Proposal
from judging.evaluations.vote_forecast import VoteForecast
from judging.latency.bursts import planned_bursts
from judging.models import Verdict
from judging.probes import planning as probe_planning
from judging.stats import planning
from models_registry.models import Arm
from models_registry.prices import cost
from models_registry.wire.types import Usage
from reviews.acceptance import rules as acceptance_rules

CAP_MARGIN = 2


class Scenario(BaseModel):
    win_rate: float
    votes: int
    calls: int
    calls_by_purpose: dict[str, int]
    usd: float | None
    """Null while an arm is unpriced."""
    days: float
    chance_of_decision: float


class ApplicationCalls(BaseModel):
    """How often an application will be called, should it never fail. Reused answers lower it."""

    arm: int
    at_once: int
    clear: int
    close: int
    most: int
    """If the contest takes every prompt."""


def calls_by_purpose(lines: list[Line]) -> dict[str, int]:
    calls: Counter[str] = Counter()
    for line in lines:
        calls[line.purpose] += line.calls
    return dict(+calls)


class CallForecast:
    def __init__(self, proposal: Proposal) -> None:
        self.proposal, self.policy = proposal, proposal.frozen_policy
        self.called = [arm for arm in proposal.arms if arm.capabilities.can_be_called]
        self.rubric = acceptance_rules.current(proposal.workload)
        self.costs = CallCosts(proposal)
        priced_out = self.costs.priced_out if self.policy.stop_early else []
        others = (arm for arm in proposal.challengers if arm not in priced_out)
        # The dearest first. A race's plan has it win, so as not to count too little.
        contenders = sorted(others, key=lambda arm: -self.costs.ratios.get(arm, 1))
        self.counts = CallCounts(proposal, priced_out, contenders)
        self.finalists = contenders[:1] if self.counts.is_race else contenders
        self.votes = VoteForecast(proposal, self.counts, contenders)

    @property
    def close_usd(self) -> float | None:
        close = self.votes.at(self.policy.target, judged=self.proposal.judge is not None)
        return self.costs.usd(self.lines(close))

    @property
    def judge_saves_votes(self) -> bool:
        """By screening a race, or in blocks of several prompts."""
        order = self.counts.order
        return bool(order.screened) or order.end_of(1) > self.policy.votes_each

    @property
    def answers_reused(self) -> int:
        ends = self.counts.ends_at_start
        return sum(self.counts.answers(arm, ends, self.finalists).reused for arm in self.called)

    def scenario(self, forecast: planning.Forecast) -> Scenario:
        lines = self.lines(forecast)
        votes = self.votes.left(forecast)
        by_purpose = calls_by_purpose(lines)
        return Scenario(
            win_rate=forecast.win_rate,
            votes=votes,
            calls=sum(by_purpose.values()),
            calls_by_purpose=by_purpose,
            usd=self.costs.usd(lines),
            days=round(max(self.latency_days, votes / self.votes.a_day), 1),
            chance_of_decision=forecast.decided,
        )

    def lines(self, forecast: planning.Forecast) -> list[Line]:
        """The calls of a whole contest."""
        ends, judged = self._ends_after(forecast), dict[Arm, int]()
        for arm, end in ends.items():
            reviewed = self.counts.order.screened + self.votes.part_of(arm, forecast).judged
            judged |= self.counts.judged({arm: end}, reviewed)
        lines = self._lines_until(ends, planned_bursts(self.policy), judged, self.finalists)
        return lines + self._probes_of(self.finalists)

    def lines_at_start(self) -> list[Line]:
        """The calls that wait for no vote, and for no later hour."""
        winners = [arm for arm in self.votes.settled if self.proposal.earlier[arm].preferred]
        ends = self.counts.ends_at_start
        tested = winners if self.counts.is_race else self.votes.contenders
        lines = self._lines_until(ends, 1, self.counts.judged(ends), tested)
        return lines + self._probes_of(winners)

    def for_applications(self, forecasts: planning.Plan) -> dict[Arm, ApplicationCalls]:
        if not self.proposal.applications:
            return {}
        whole = dict.fromkeys(self.proposal.challengers, self.counts.order.length)
        cases = {
            "at_once": self.lines_at_start(),
            "clear": self.lines(forecasts.clear),
            "close": self.lines(forecasts.close),
            "most": self._lines_until(
                whole, planned_bursts(self.policy), whole, self.proposal.challengers
            )
            + self._probes,
        }
        return {
            arm: ApplicationCalls(
                arm=arm.pk,
                **{
                    case: sum(line.calls for line in lines if line.arm == arm)
                    for case, lines in cases.items()
                },
            )
            for arm in self.proposal.applications
        }

    def cap(self, usd: float) -> float:
        """Room for a long contest, and for the worst case that is set aside for a call."""
        worst_cases = (
            cost(Usage(output_tokens=a.budget), self.costs.prices[a.pk], self.costs.prompt_tokens)
            for a in self.called
            if a.pk in self.costs.prices
        )
        return max(math.ceil(CAP_MARGIN * usd + max(worst_cases, default=0)), 1)

    def judge_trade(self, close: planning.Forecast) -> JudgeTrade | None:
        if self.proposal.judge is None:
            return None
        lines = self.lines(close)
        judging = [line for line in lines if line.purpose == "judge"]
        alone = self.votes.both(judged=False).close
        saved = sum(
            max(
                self.votes.part_of(arm, alone).votes
                - self.votes.by_people * self.votes.part_of(arm, close).votes,
                0,
            )
            for arm in self.votes.open
            if not self.proposal.judge_dropped_at(arm)
        )
        unaided = self._ends_after(alone)
        further = [
            replace(
                line,
                calls=max(
                    line.calls - self.counts.answers(line.arm, unaided, self.finalists).new, 0
                ),
            )
            for line in lines
            if line.purpose == "answers" and close.prompts > close.votes
        ]
        return JudgeTrade(
            calls=judging[0].calls,
            usd=self.costs.usd(judging),
            further_answers_usd=self.costs.usd(further),
            votes_saved=saved,
        )

    @cached_property
    def facts(self) -> FactSizes:
        return FactSizes(self.proposal)

    @property
    def latency_days(self) -> float:
        return self.policy.latency_days if self._both_called else 0

    def _ends_after(self, forecast: planning.Forecast) -> dict[Arm, int]:
        ends, order = dict(self.counts.ends_at_start), self.counts.order
        for arm in self.votes.open:
            own, place = self.votes.part_of(arm, forecast), Verdict.Place.FULL_TEST
            if self.counts.is_race:
                place = Verdict.Place.LEADING if own is forecast else Verdict.Place.NEXT
            each = self.policy.votes_each
            ahead = blocks_ahead(self.policy, place) * each * own.prompts // max(own.votes, 1)
            reach = order.screened + (own.prompts + ahead) * each
            ends[arm] = max(ends[arm], min(reach, order.length))
        return ends

    def _lines_until(
        self, ends: Ends, bursts: int, judged: Ends, tested: Collection[Arm]
    ) -> list[Line]:
        """For each challenger, `ends` says how many positions are answered, and `judged` judged.

        Those that are `tested` get the whole sample.
        """
        counts, judge = self.counts, self.proposal.judge
        timed = {*self.finalists, *tested}
        timed |= {self.proposal.workload.incumbent} if timed else set()
        lines = []
        for arm in self.called:
            each = self.costs.answer(arm)
            lines.append(Line("answers", arm, counts.answers(arm, ends, tested).new, each))
            own = bursts if arm in timed else not counts.is_race
            samples = own * self.policy.latency_concurrency if self.latency_days else 0
            lines.append(Line("latency", arm, samples, each))
        if judge:
            each = self.costs.scoring(answers_shown=2, besides=self.facts.tokens)
            lines.append(Line("judge", judge, counts.judgments(judged), each))
        if self.rubric.criteria and self.rubric.judge:
            each = self.costs.scoring(answers_shown=1, besides=self.facts.tokens_for_rubric)
            lines.append(Line("rubric", self.rubric.judge, counts.rubric_scores(tested), each))
        return lines

    def _probes_of(self, winners: Collection[Arm]) -> list[Line]:
        probed = [self.proposal.workload.incumbent, *winners] if winners else []
        return [line for line in self._probes if line.arm in probed]

    @cached_property
    def _probes(self) -> list[Line]:
        return [
            Line(
                "probes",
                arm,
                size.calls,
                Usage(
                    size.input_tokens // size.calls,
                    output_tokens=size.output_tokens // size.calls,
                    calls_without_cost=1,
                ),
            )
            for arm in (self.called if self.policy.probes and self._both_called else [])
            for size in probe_planning.plan(self.proposal.workload, [arm])
            if size.calls
        ]

    @property
    def _both_called(self) -> bool:
        return self.proposal.workload.incumbent in self.called and len(self.called) > 1
