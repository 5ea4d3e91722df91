"""What a plan says in words, beside its figures."""

import math
from collections.abc import Iterator

from common.phrases import counted_as, listed
from judging.evaluations import missing_metadata
from judging.evaluations.call_costs import Line
from judging.evaluations.call_forecast import (
    ApplicationCalls,
    CallForecast,
    Scenario,
)
from judging.evaluations.judge_trade import JudgeTrade, notes_on_judge
from judging.evaluations.vote_forecast import EachRepeat
from judging.gates import growth
from judging.gates.limits import times
from judging.judge.families import same_family_warning
from judging.models import Recheck, RecheckSchedule
from models_registry.models import Arm
from models_registry.wire import budgets
from reviews.arm_requests import NEEDS
from unseat.shared.money import dollars

UNASKED_TESTS = {"probes": "the probes", "latency_days": "the days of latency samples"}


class PlanNotes:
    def __init__(self, calls: CallForecast) -> None:
        self.calls, self.votes = calls, calls.votes
        self.proposal, self.policy = calls.proposal, calls.policy
        self.unpriced = [a for a in self.proposal.called_arms if a.pk not in calls.costs.prices]

    def on_applications(self, calls: dict[Arm, ApplicationCalls]) -> Iterator[str]:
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
                f"Because an application takes part, no model is sent {skipped}. To ask for that,"
                f" set {listed(list(unasked))} in the policy, or choose the full audit."
            )

    def on_votes(self, close: Scenario, each_repeat: EachRepeat | None) -> Iterator[str]:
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
        if self.votes.prompts > len(proposal.traffic):
            yield (
                f"Prompts count as often as they came, so the {len(proposal.traffic):,} prompts"
                f" make {self.votes.prompts:,} draws, each with its own answers."
            )
        if each_repeat:
            votes = f" That one takes {each_repeat.votes:,} votes instead of {close.votes:,}."
            yield (
                "The set is small. A vote on each repeat makes the chance of a decision"
                f" {min(each_repeat.chance_if_clear, 0.99):.0%} in a clear contest, and"
                f" {min(each_repeat.chance_of_decision, 0.99):.0%} in a close one."
                f"{votes if self.votes.by_people else ''}"
            )
        if self.votes.is_race:
            yield (
                "It is a race: the votes go to the likeliest winner. The figures are for one good"
                " challenger among rivals that are level with the default."
            )
        categories = proposal.replay_set.prompts.values("category").distinct()
        if self.votes.by_people and len(categories[:2]) > 1:
            yield "A winner gets about 10 more votes, to check that it loses no large category."

    def on_the_rest(self, close: Scenario, judge: JudgeTrade | None) -> list[str]:
        notes = []
        if self.proposal.workload.replay_set.unread:
            notes.append(
                "Nobody has read a sample of the scrubbed prompts yet. See the set's page."
            )
        if close.chance_of_decision < 0.5 and (self.votes.most or math.inf) >= self.votes.prompts:
            notes.append(
                f"With {self.votes.prompts:,} prompts, a close contest will probably end"
                " inconclusive. You can add prompts then, and keep the votes"
                f"{', if your application states its version' * bool(self.proposal.applications)}."
            )
        if judge and self.votes.by_people:
            screens = bool(self.calls.counts.order.screened)
            notes += notes_on_judge(
                judge, self.votes.judge_record, self.policy, self.votes.prompts, screens
            )
        if judge:
            notes += self.calls.facts.notes()
        notes += missing_metadata.notes(self.proposal.applications, self.proposal.replay_set)
        if self.proposal.judge and (
            warning := same_family_warning(self.proposal.judge, self.proposal.arms)
        ):
            notes.append(warning)
        if unknown := [str(arm) for arm in self.unpriced if arm.capabilities.is_application]:
            notes.append(
                f"No cost is known yet for {listed(unknown)}. The spend cap and the cost gate use"
                " the cost_usd in an application's answers, or else its price for each call."
            )
        if unpriced := [arm for arm in self.unpriced if not arm.capabilities.is_application]:
            notes.append(
                f"Unpriced: {', '.join(map(str, unpriced))}. A spend cap needs a price for"
                " every model that is called, and the cost gate for both sides. It may be zero."
            )
        notes += self._on_prices()
        if (cheaper := self.calls.costs.cheaper) and not self.policy.cost_route:
            notes.append(
                f"Clearly cheaper than the default: {', '.join(map(str, cheaper))}."
                " With the cost route on, being no worse is enough for a promotion."
            )
        notes += self._abilities_needed()
        notes += self._on_budgets()
        notes += self._on_rechecks()
        if close.votes:
            notes.append(f"Days assume {self.votes.a_day:,.0f} votes a day.")
        return notes

    def _on_prices(self) -> Iterator[str]:
        for arm in self.calls.costs.priced_out:
            ratio, limit = self.calls.costs.ratios[arm], self.policy.cost_ratio
            price = (
                f"costs about {times(ratio)} as much as" if ratio < math.inf else "is paid, unlike"
            )
            answers = min(growth.PRICED_OUT_DRAWS, self.votes.prompts) * self.policy.repeats
            soon = f", within about {answers:,} answers" if self.policy.stop_early else ""
            yield (
                f"{arm} {price} the default, and the limit is {times(limit)}. The cost gate is"
                f" all but certain to veto it{soon}. If it may cost that much, raise cost_ratio."
            )

    def _on_rechecks(self) -> Iterator[str]:
        """For the default, and on the same terms for a challenger that takes its place."""
        costs, arms = self.calls.costs, self.proposal.rechecked_arms
        known = RecheckSchedule.objects.in_bulk([arm.pk for arm in arms])
        schedules = {arm: known.get(arm.pk) or RecheckSchedule() for arm in arms}
        if not (arm := next((arm for arm in arms if schedules[arm].cap_usd), None)):
            return
        usd = costs.usd([Line("rechecks", arm, Recheck.CALLS, costs.answer(arm))])
        price = ", once it has a price" if usd is None else f", about {dollars(usd)} for {arm}"
        yield (
            "From now on the default is rechecked about daily, in case its model changes:"
            f" {Recheck.CALLS} calls a check{price}, under a cap of"
            f" {dollars(schedules[arm].cap_usd)} in any 30 days. Set that cap, or turn this off,"
            " under Rechecks on the model's page."
        )

    def _on_budgets(self) -> Iterator[str]:
        """An account's limit on tokens a minute is known only once a call has met it."""
        untried = []
        for arm in self.proposal.called_arms:
            if arm.budget < arm.max_tokens:
                yield f"{arm} accepts a completion budget of only {arm.budget:,} tokens."
            limit = arm.tokens_per_minute
            if not budgets.crowds_out_calls(arm.budget, limit):
                continue
            if limit:
                pace = max(limit // (arm.budget + self.calls.costs.prompt_tokens), 1)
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
                    " model is sent them, and loses those that its provider rejects and the other"
                    " side answers."
                )
