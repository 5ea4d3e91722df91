"""What an evaluation will take, before it starts: votes, calls, days and dollars."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import timedelta
from functools import cached_property, partial
from typing import Any

from django.db.models import Count
from django.db.models.functions import TruncDate
from django.utils import timezone
from pydantic import BaseModel

from common.phrases import counted_as, listed
from judging.evaluations import cap_notes, continuing, missing_metadata, ordering
from judging.evaluations.advance import blocks_ahead
from judging.evaluations.call_costs import CallCosts, Line
from judging.evaluations.call_counts import CallCounts, Ends
from judging.evaluations.cap_notes import Decidable
from judging.evaluations.fact_sizes import FactSizes
from judging.evaluations.judge_trade import JudgeTrade, notes_on_judge
from judging.evaluations.proposal import Proposal
from judging.gates import growth
from judging.gates.limits import times
from judging.judge.families import same_family_warning
from judging.judge.record import Record, record_on
from judging.latency.bursts import planned_bursts
from judging.models import Verdict
from judging.probes import planning as probe_planning
from judging.stats import planning, race_planning
from judging.stats.betting import SMALL_SET
from judging.stats.rule import COST_BAR
from models_registry.models import Arm
from models_registry.prices import cost
from models_registry.wire import budgets
from models_registry.wire.types import Usage
from reviews.acceptance import rules as acceptance_rules
from reviews.arm_requests import NEEDS
from reviews.models import Vote
from unseat.shared.plan_table import plan_table

UNKNOWN_VOTES_A_DAY = 100
CAP_MARGIN = 2
UNASKED_TESTS = {"probes": "the probes", "latency_days": "the days of latency samples"}
WORTHWHILE_GAIN = 0.02  # in the chance of a decision


class Scenario(BaseModel):
    win_rate: float
    votes: int
    calls: int
    calls_by_purpose: dict[str, int]
    usd: float | None
    """Null while an arm is unpriced."""
    days: float
    chance_of_decision: float


class EachRepeat(BaseModel):
    """For a close contest on a small set, with `vote_each_repeat` on."""

    votes: int
    chance_of_decision: float
    chance_if_clear: float


class ApplicationCalls(BaseModel):
    """How often an application will be called, should it never fail. Reused answers lower it."""

    arm: int
    at_once: int
    clear: int
    close: int
    most: int
    """If the contest takes every prompt."""


class Plan(BaseModel):
    prompts: int
    draws: int
    """A prompt that the traffic holds many times is drawn many times, each with its own answers."""
    calls_at_once: int
    """Those that wait for no vote: answers, the judge, the rubric and the first latency burst."""
    calls_at_once_by_purpose: dict[str, int]
    answers_reused: int
    applications: list[ApplicationCalls]
    clear: Scenario
    close: Scenario
    judge: JudgeTrade | None
    proposed_cap_usd: float | None
    offers_cost_route: bool
    each_repeat: EachRepeat | None
    given_up: list[str]
    """To fit the budget."""
    exceeds_cap: bool
    """Whether a close contest costs more than the spend cap."""
    decidable: Decidable | None
    limits: list[str]
    """The last three in words."""
    notes: list[str]

    def table(self) -> list[tuple[str, str, str]]:
        return plan_table(self.model_dump())


def _calls_by_purpose(lines: list[Line]) -> dict[str, int]:
    calls: Counter[str] = Counter()
    for line in lines:
        calls[line.purpose] += line.calls
    return dict(+calls)


def plan(proposal: Proposal) -> Plan:
    proposal.check()
    return Planner(proposal).plan()


class Planner:
    def __init__(self, proposal: Proposal) -> None:
        self.proposal, self.policy = proposal, proposal.frozen_policy
        self.prompts = ordering.draw_count(proposal.traffic)
        self.by_people = self.policy.decided_by == "humans"
        self.called = [arm for arm in proposal.arms if arm.capabilities.can_be_called]
        self.rubric = acceptance_rules.current(proposal.workload)
        self.costs = CallCosts(proposal)
        priced_out = self.costs.priced_out if self.policy.stop_early else []
        others = (arm for arm in proposal.challengers if arm not in priced_out)
        # The dearest first. A race's plan has it win, so as not to count too little.
        self.contenders = sorted(others, key=lambda arm: -self.costs.ratios.get(arm, 1))
        self.counts = CallCounts(proposal, priced_out, self.contenders)
        self.finalists = self.contenders[:1] if self.counts.is_race else self.contenders
        self.unpriced = [arm for arm in proposal.called_arms if arm.pk not in self.costs.prices]

    def plan(self) -> Plan:
        forecasts = self._forecasts(judged=self.proposal.judge is not None)
        clear, close = self._scenario(forecasts.clear), self._scenario(forecasts.close)
        each_repeat = self._each_repeat()
        judge = self._judge_trade(forecasts.close)
        at_once = _calls_by_purpose(self._lines_at_start())
        ends = self.counts.ends_at_start
        applications = self._application_calls(forecasts)
        cap, decidable = self.policy.spend_cap_usd, self._decidable()
        limits = list(cap_notes.on_spend_cap(self.proposal, clear.usd, close.usd))
        if decidable and self.policy.vote_cap:
            limits += cap_notes.on_vote_cap(self.policy.vote_cap, decidable, self._is_race)
        return Plan(
            limits=limits,
            given_up=self.proposal.given_up,
            exceeds_cap=cap is not None and (close.usd or 0) > cap,
            decidable=decidable,
            prompts=len(self.proposal.traffic),
            draws=self.prompts,
            calls_at_once=sum(at_once.values()),
            calls_at_once_by_purpose=at_once,
            answers_reused=sum(
                self.counts.answers(arm, ends, self.finalists).reused for arm in self.called
            ),
            applications=list(applications.values()),
            clear=clear,
            close=close,
            judge=judge,
            proposed_cap_usd=None if close.usd is None else self._cap(close.usd),
            offers_cost_route=bool(self.costs.cheaper) and not self.policy.cost_route,
            each_repeat=each_repeat,
            notes=[
                *self._notes_on_applications(applications),
                *self._notes_on_votes(close, each_repeat),
                *self._notes(close, judge),
            ],
        )

    @property
    def close_usd(self) -> float | None:
        close = self._forecast(self.policy.target, judged=self.proposal.judge is not None)
        return self.costs.usd(self._lines(close))

    @property
    def judge_saves_votes(self) -> bool:
        """By screening a race, or in blocks of several prompts."""
        order = self.counts.order
        return bool(order.screened) or order.end_of(1) > self.policy.votes_each

    def _decidable(self) -> Decidable | None:
        if self._most_votes is None:
            return None
        at = partial(self._forecast, judged=self.proposal.judge is not None)
        return Decidable(
            wins_from=planning.nearest_decided(at, self.policy.target, 1),
            turned_down_up_to=None
            if self._is_race
            else planning.nearest_decided(at, self._highest_loser, 0),
        )

    @property
    def _highest_loser(self) -> float:
        return COST_BAR if self.policy.cost_route else self.policy.bar

    def _application_calls(self, forecasts: planning.Plan) -> dict[Arm, ApplicationCalls]:
        if not self.proposal.applications:
            return {}
        whole = dict.fromkeys(self.proposal.challengers, self.counts.order.length)
        cases = {
            "at_once": self._lines_at_start(),
            "clear": self._lines(forecasts.clear),
            "close": self._lines(forecasts.close),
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

    def _notes_on_applications(self, calls: dict[Arm, ApplicationCalls]) -> Iterator[str]:
        for arm, its in calls.items():
            later = f" at once, and at most {its.most:,} in all" if its.most > its.at_once else ""
            note = f"{arm} will get {counted_as(its.at_once, 'call')}{later}."
            if earlier := self.proposal.run_to_check(arm):
                note += (
                    f" If its first answer still states version {earlier.model_version}, its"
                    " stored answers are reused instead."
                )
            yield note
        if calls:
            yield (
                "An application's calls are real, with any side effects that they have. One is"
                " sent again only if it was turned away or cut off, or after an outage."
            )
        if unasked := self.proposal.unasked_tests:
            skipped = listed([UNASKED_TESTS[name] for name in unasked])
            yield (
                f"Because an application takes part, no arm is sent {skipped}. To ask for that,"
                f" set {listed(list(unasked))} in the policy, or choose the full audit."
            )

    def _forecasts(self, judged: bool, votes_each: int = 0) -> planning.Plan:
        at = partial(self._forecast, judged=judged, votes_each=votes_each)
        return planning.plan(at, self.policy.target)

    def _forecast(self, rate: float, judged: bool, votes_each: int = 0) -> planning.Forecast:
        policy, screened = self.policy, self.counts.order.screened // self.policy.votes_each
        settings: dict[str, Any] = {
            "bar": policy.bar,
            "target": policy.target,
            "alpha": policy.alpha,
            "max_block": policy.max_block,
            "judged": judged and policy.judge_can_save_votes,
            "votes_each": votes_each or policy.votes_each,
            "correlation": self._judge_record.correlation if judged else 0,
            "most_votes": self._most_votes,
        }
        prompts = self.prompts - screened
        if self._is_race:
            settings |= {"screened": screened * judged, "challengers": len(self._open)}
            return race_planning.forecast(rate, prompts, **settings)
        kept_shares = [each.contest.alpha_share or 1 for each in self.proposal.earlier.values()]
        among = max(len(self.proposal.challengers), 1 / min(kept_shares, default=1))
        settings |= {"challengers": among, "cost_route": policy.cost_route}
        return planning.forecast(rate, prompts, **settings)

    @property
    def _is_race(self) -> bool:
        return self.counts.is_race and len(self._open) > 1

    @cached_property
    def _open(self) -> list[Arm]:
        """The challengers that will need votes."""
        return [arm for arm in self.contenders if arm not in self._settled]

    @property
    def _asked_for_each_vote(self) -> float:
        """With second reviews and attention checks."""
        return 1 + self.policy.overlap_share + self.policy.attention_share

    @cached_property
    def _most_votes(self) -> int | None:
        """The first votes that the cap leaves a race or, otherwise, each contest."""
        if not (self.policy.vote_cap and self.by_people and self._open):
            return None
        cast = sum(self._cast(arm) for arm in self._open)
        total = cast + int(self.policy.vote_cap / self._asked_for_each_vote)
        return max(1, total if self._is_race else total // len(self._open))

    def _cast(self, challenger: Arm) -> int:
        earlier = self.proposal.earlier.get(challenger)
        return earlier.human_votes if earlier else 0

    def _part_of(self, challenger: Arm, forecast: planning.Forecast) -> planning.Forecast:
        return forecast.rival if forecast.rival and challenger != self._open[0] else forecast

    @cached_property
    def _judge_record(self) -> Record:
        return record_on(self.proposal.workload, self.proposal.judge)

    def _each_repeat(self) -> EachRepeat | None:
        continued = self.proposal.continued
        may_choose = not (self.policy.vote_each_repeat or (continued and continued.has_evidence))
        if not (may_choose and self.policy.repeats > 1 and self.prompts <= SMALL_SET):
            return None
        each = self._forecasts(judged=False, votes_each=self.policy.repeats)
        if each.close.decided < self._forecasts(judged=False).close.decided + WORTHWHILE_GAIN:
            return None
        return EachRepeat(
            votes=self._votes(each.close),
            chance_of_decision=each.close.decided,
            chance_if_clear=each.clear.decided,
        )

    @cached_property
    def _settled(self) -> set[Arm]:
        """The challengers whose earlier votes have decided the preference."""
        return {
            arm
            for arm, verdict in self.proposal.earlier.items()
            if verdict.preference != "open" and continuing.keeps_answers(verdict)
        }

    def _votes(self, forecast: planning.Forecast) -> int:
        """Those still to be cast, with second reviews and attention checks."""
        left = (self._part_of(arm, forecast).votes - self._cast(arm) for arm in self._open)
        votes = round(sum(max(each, 0) for each in left) * self._asked_for_each_vote)
        return min(votes, self.policy.vote_cap or votes) * self.by_people

    def _scenario(self, forecast: planning.Forecast) -> Scenario:
        lines = self._lines(forecast)
        votes = self._votes(forecast)
        by_purpose = _calls_by_purpose(lines)
        return Scenario(
            win_rate=forecast.win_rate,
            votes=votes,
            calls=sum(by_purpose.values()),
            calls_by_purpose=by_purpose,
            usd=self.costs.usd(lines),
            days=round(max(self._latency_days, votes / self._votes_a_day), 1),
            chance_of_decision=forecast.decided,
        )

    def _lines(self, forecast: planning.Forecast) -> list[Line]:
        """The calls of a whole contest."""
        ends, judged = self._ends_after(forecast), dict[Arm, int]()
        for arm, end in ends.items():
            reviewed = self.counts.order.screened + self._part_of(arm, forecast).judged
            judged |= self.counts.judged({arm: end}, reviewed)
        lines = self._lines_until(ends, planned_bursts(self.policy), judged, self.finalists)
        return lines + self._probes_of(self.finalists)

    def _ends_after(self, forecast: planning.Forecast) -> dict[Arm, int]:
        ends, order = dict(self.counts.ends_at_start), self.counts.order
        for arm in self._open:
            own, place = self._part_of(arm, forecast), Verdict.Place.FULL_TEST
            if self.counts.is_race:
                place = Verdict.Place.LEADING if own is forecast else Verdict.Place.NEXT
            each = self.policy.votes_each
            ahead = blocks_ahead(self.policy, place) * each * own.prompts // max(own.votes, 1)
            reach = order.screened + (own.prompts + ahead) * each
            ends[arm] = max(ends[arm], min(reach, order.length))
        return ends

    def _lines_at_start(self) -> list[Line]:
        """The calls that wait for no vote, and for no later hour."""
        winners = [arm for arm in self._settled if self.proposal.earlier[arm].preferred]
        ends = self.counts.ends_at_start
        tested = winners if self.counts.is_race else self.contenders
        lines = self._lines_until(ends, 1, self.counts.judged(ends), tested)
        return lines + self._probes_of(winners)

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
            samples = own * self.policy.latency_concurrency if self._latency_days else 0
            lines.append(Line("latency", arm, samples, each))
        if judge:
            each = self.costs.scoring(answers_shown=2, besides=self._facts.tokens)
            lines.append(Line("judge", judge, counts.judgments(judged), each))
        if self.rubric.criteria and self.rubric.judge:
            each = self.costs.scoring(answers_shown=1, besides=self._facts.tokens_for_rubric)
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

    def _cap(self, usd: float) -> float:
        """Room for a long contest, and for the worst case that is set aside for a call."""
        worst_cases = (
            cost(Usage(output_tokens=a.budget), self.costs.prices[a.pk], self.costs.prompt_tokens)
            for a in self.called
            if a.pk in self.costs.prices
        )
        return max(math.ceil(CAP_MARGIN * usd + max(worst_cases, default=0)), 1)

    def _judge_trade(self, close: planning.Forecast) -> JudgeTrade | None:
        if self.proposal.judge is None:
            return None
        lines = self._lines(close)
        judging = [line for line in lines if line.purpose == "judge"]
        alone = self._forecasts(judged=False).close
        saved = sum(
            max(
                self._part_of(arm, alone).votes - self.by_people * self._part_of(arm, close).votes,
                0,
            )
            for arm in self._open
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
    def _facts(self) -> FactSizes:
        return FactSizes(self.proposal)

    @property
    def _latency_days(self) -> float:
        return self.policy.latency_days if self._both_called else 0

    @property
    def _both_called(self) -> bool:
        return self.proposal.workload.incumbent in self.called and len(self.called) > 1

    @cached_property
    def _votes_a_day(self) -> float:
        """The team's pace on the days that it reviewed in the last month."""
        recent = Vote.objects.filter(
            created_at__gt=timezone.now() - timedelta(days=30),
            reviewer__simulated=False,
            original=None,
        )
        seen = recent.aggregate(
            votes=Count("pk"), days=Count(TruncDate("created_at"), distinct=True)
        )
        return seen["votes"] / seen["days"] if seen["days"] >= 3 else UNKNOWN_VOTES_A_DAY

    def _notes_on_votes(self, close: Scenario, each_repeat: EachRepeat | None) -> Iterator[str]:
        proposal = self.proposal
        for arm, earlier in proposal.earlier.items():
            votes = " and those votes" if earlier.has_evidence else ""
            yield (
                f"{arm} has met {earlier.incumbent} on these prompts, in {earlier.evaluation}. It"
                f" goes on from that order{votes}, since fresh tries would let any"
                " challenger win sooner or later."
            )
        if self.policy.votes_each != 1 and not proposal.wanted_policy.vote_each_repeat:
            yield "Each repeat is voted on, as it was then."
        elif proposal.wanted_policy.vote_each_repeat and not self.policy.vote_each_repeat:
            yield "So only one repeat of each prompt is voted on, as it was then."
        if self.prompts > len(proposal.traffic):
            yield (
                f"Prompts count as often as they came, so the {len(proposal.traffic):,} prompts"
                f" make {self.prompts:,} draws, each with its own answers."
            )
        if each_repeat:
            votes = f" That one takes {each_repeat.votes:,} votes instead of {close.votes:,}."
            yield (
                "The set is small. A vote on each repeat raises the chance of a decision to"
                f" {min(each_repeat.chance_if_clear, 0.99):.0%} in a clear contest, and"
                f" {min(each_repeat.chance_of_decision, 0.99):.0%} in a close one."
                f"{votes if self.by_people else ''}"
            )
        if self._is_race:
            yield (
                "It is a race: the votes go to the likeliest winner. The figures are for one good"
                " challenger among rivals that are level with the incumbent."
            )
        categories = proposal.replay_set.prompts.values("category").distinct()
        if self.by_people and len(categories[:2]) > 1:
            yield "A winner gets about 10 more votes, to check that it loses no large category."

    def _notes(self, close: Scenario, judge: JudgeTrade | None) -> list[str]:
        notes = []
        if self.proposal.workload.replay_set.unread:
            notes.append(
                "Nobody has read a sample of the scrubbed prompts yet. See the set's page."
            )
        if close.chance_of_decision < 0.5 and (self._most_votes or math.inf) >= self.prompts:
            notes.append(
                f"With {self.prompts:,} prompts, a close contest will probably end inconclusive."
                " You can add prompts then, and keep the votes."
            )
        if judge and self.by_people:
            screens = bool(self.counts.order.screened)
            notes += notes_on_judge(judge, self._judge_record, self.policy, self.prompts, screens)
        if judge:
            notes += self._facts.notes()
        notes += missing_metadata.notes(self.proposal.applications, self.proposal.replay_set)
        if self.proposal.judge and (
            warning := same_family_warning(self.proposal.judge, self.proposal.arms)
        ):
            notes.append(warning)
        if unknown := [str(arm) for arm in self.unpriced if arm.capabilities.is_application]:
            notes.append(
                f"No cost is known yet for {listed(unknown)}. The spend cap and the cost gate use"
                " the cost_usd in an application's answers, or else its arm's price for each call."
            )
        if unpriced := [arm for arm in self.unpriced if not arm.capabilities.is_application]:
            notes.append(
                f"Unpriced: {', '.join(map(str, unpriced))}. A spend cap needs a price for"
                " every arm that is called, and the cost gate for both sides. It may be zero."
            )
        notes += self._notes_on_prices()
        if self.costs.cheaper and not self.policy.cost_route:
            notes.append(
                f"Clearly cheaper than the incumbent: {', '.join(map(str, self.costs.cheaper))}."
                " With the cost route on, being no worse is enough for a promotion."
            )
        notes += self._abilities_needed()
        notes += self._notes_on_budgets()
        if close.votes:
            notes.append(f"Days assume {self._votes_a_day:,.0f} votes a day.")
        return notes

    def _notes_on_prices(self) -> Iterator[str]:
        for arm in self.costs.priced_out:
            ratio, limit = self.costs.ratios[arm], self.policy.cost_ratio
            price = (
                f"costs about {times(ratio)} as much as" if ratio < math.inf else "is paid, unlike"
            )
            answers = min(growth.PRICED_OUT_DRAWS, self.prompts) * self.policy.repeats
            soon = f", within about {answers:,} answers" if self.policy.stop_early else ""
            yield (
                f"{arm} {price} the incumbent, and the limit is {times(limit)}. The cost gate is"
                f" all but certain to veto it{soon}. If it may cost that much, raise cost_ratio."
            )

    def _notes_on_budgets(self) -> Iterator[str]:
        """An account's limit on tokens a minute is known only once a call has met it."""
        untried = []
        for arm in self.proposal.called_arms:
            if arm.budget < arm.max_tokens:
                yield f"{arm} accepts a completion budget of only {arm.budget:,} tokens."
            limit = arm.tokens_per_minute
            if not budgets.crowds_out_calls(arm.budget, limit):
                continue
            if limit:
                pace = max(limit // (arm.budget + self.costs.prompt_tokens), 1)
                yield (
                    f"{arm} will get about {counted_as(pace, 'call')} a minute."
                    f" {budgets.token_rate_advice(arm.budget, limit)}"
                )
            elif (
                arm.provider.kind in budgets.KINDS_THAT_COUNT_BUDGETS and not arm.versions.exists()
            ):
                untried.append(f"{arm} ({arm.budget:,})")
        if untried:
            yield (
                "OpenAI and Azure count a call's whole completion budget against an account's"
                " limit on tokens a minute. If yours is low, lower max_tokens for"
                f" {', '.join(untried)}, or few calls will get through."
            )

    def _abilities_needed(self) -> Iterator[str]:
        for ability, needed in NEEDS.items():
            if count := self.proposal.workload.replay_set.prompts.filter(needed).count():
                yield (
                    f"{count:,} {'prompt has' if count == 1 else 'prompts have'} {ability}. Every"
                    " arm is sent them, and loses those that its provider rejects and the other"
                    " side answers."
                )
