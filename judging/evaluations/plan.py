"""What an evaluation will take, before it starts: votes, calls, days and dollars."""

from pydantic import BaseModel

from judging.evaluations import cap_notes
from judging.evaluations.call_forecast import (
    ApplicationCalls,
    CallForecast,
    Scenario,
    calls_by_purpose,
)
from judging.evaluations.cap_notes import Decidable
from judging.evaluations.judge_trade import JudgeTrade
from judging.evaluations.plan_notes import PlanNotes
from judging.evaluations.proposal import Proposal
from judging.evaluations.vote_forecast import EachRepeat
from unseat.shared.plan_table import plan_table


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


def plan(proposal: Proposal) -> Plan:
    proposal.check()
    calls = CallForecast(proposal)
    policy, votes, notes = calls.policy, calls.votes, PlanNotes(calls)
    forecasts = votes.both(judged=proposal.judge is not None)
    clear, close = calls.scenario(forecasts.clear), calls.scenario(forecasts.close)
    each_repeat, decidable = votes.each_repeat(), votes.decidable()
    judge = calls.judge_trade(forecasts.close)
    at_once = calls_by_purpose(calls.lines_at_start())
    applications = calls.for_applications(forecasts)
    limits = list(cap_notes.on_spend_cap(proposal, clear.usd, close.usd))
    if decidable and policy.vote_cap:
        limits += cap_notes.on_vote_cap(policy.vote_cap, decidable, votes.is_race)
    return Plan(
        limits=limits,
        given_up=proposal.given_up,
        exceeds_cap=policy.spend_cap_usd is not None and (close.usd or 0) > policy.spend_cap_usd,
        decidable=decidable,
        prompts=len(proposal.traffic),
        draws=votes.prompts,
        calls_at_once=sum(at_once.values()),
        calls_at_once_by_purpose=at_once,
        answers_reused=calls.answers_reused,
        applications=list(applications.values()),
        clear=clear,
        close=close,
        judge=judge,
        proposed_cap_usd=None if close.usd is None else calls.cap(close.usd),
        offers_cost_route=bool(calls.costs.cheaper) and not policy.cost_route,
        each_repeat=each_repeat,
        notes=[
            *notes.on_applications(applications),
            *notes.on_votes(close, each_repeat),
            *notes.on_the_rest(close, judge),
        ],
    )
