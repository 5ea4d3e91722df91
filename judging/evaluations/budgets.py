"""Fitting a proposal to a budget, by giving up what matters least."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from judging.evaluations.call_forecast import CallForecast
from judging.evaluations.proposal import Proposal


class Saving(NamedTuple):
    field: str
    """Of the policy, or `judge`."""
    value: Any
    loss: str
    """What is given up, and what follows from that."""


NO_JUDGE = Saving("judge", None, "the judge, so only people compare the answers")
# From the least harm to the most. The promise against wrong decisions is never among them.
SAVINGS = [
    Saving("stop_early", True, "answers that the verdict does not need"),
    Saving("latency_days", 2, "all but 2 days of latency samples"),
    Saving("max_block", 3, "some of the judge's calls, so it saves fewer votes"),
    Saving("sample", 250, "all but 250 prompts of the gates' sample, so rare faults can pass"),
    Saving("repeats", 1, "the repeats, so erratic answers don't show"),
    Saving("latency_days", 0, "the latency samples, so the run's own timings are used"),
    Saving("probes", False, "the built-in probes"),
    NO_JUDGE,
    Saving("sample", 100, "all but 100 prompts of the gates' sample, so only plain faults veto"),
    Saving("sample", 50, "all but 50 prompts of the gates' sample, so only gross faults veto"),
]


def fit(wanted: Proposal, budget: float | None = None, votes: int | None = None) -> Proposal:
    """With these as its caps, and cut down until a close contest fits the budget, if it can."""
    caps = {"spend_cap_usd": budget, "vote_cap": votes}
    given = {name: cap for name, cap in caps.items() if cap is not None}
    wanted = replace(wanted, policy=wanted.policy | given)
    if budget is None:
        return wanted
    wanted.check()
    forecast = CallForecast(wanted)
    usd, made = forecast.close_usd or 0, list[Saving]()
    for saving in SAVINGS if forecast.judge_saves_votes else [NO_JUDGE, *SAVINGS]:
        if usd <= budget:
            break
        if _applies(saving, _with(wanted, made)) and (less := _usd(wanted, [*made, saving])) < usd:
            usd, made = less, [*made, saving]
    # The last saving may have been so large that some of the earlier ones are not needed.
    for saving in made[-2::-1] if usd <= budget else []:
        if _usd(wanted, others := [each for each in made if each != saving]) <= budget:
            made = others
    return _with(wanted, made)


def _applies(saving: Saving, proposal: Proposal) -> bool:
    policy = proposal.frozen_policy
    if saving is NO_JUDGE:
        return proposal.judge is not None and policy.decided_by == "humans"
    if saving.field == "stop_early":
        return not policy.stop_early
    return bool(getattr(policy, saving.field) > saving.value)


def _with(wanted: Proposal, made: Sequence[Saving]) -> Proposal:
    last = {saving.field: saving for saving in made}
    values = {field: saving.value for field, saving in last.items()}
    return wanted.cut_down(
        judge=values.pop("judge", wanted.judge),
        policy=wanted.policy | values,
        given_up=[saving.loss for saving in last.values()],
    )


def _usd(wanted: Proposal, made: Sequence[Saving]) -> float:
    return CallForecast(_with(wanted, made)).close_usd or 0
