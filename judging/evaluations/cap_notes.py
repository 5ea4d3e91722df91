"""What a plan's caps allow and what they don't, in words."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from common.phrases import counted_as
from judging.evaluations.proposal import Proposal
from unseat.shared.money import dollars


class Decidable(BaseModel):
    """The true win rates that are decided within the vote cap four times in five."""

    wins_from: float | None = Field(description="Null if not even a clean sweep would be.")
    turned_down_up_to: float | None = Field(
        description="Null in a race, which only finds a winner."
    )


def on_spend_cap(proposal: Proposal, clear: float | None, close: float | None) -> Iterator[str]:
    """`clear` and `close` are what such contests cost."""
    cap = proposal.frozen_policy.spend_cap_usd
    if cap is None or clear is None or close is None:
        return
    if proposal.given_up:
        yield f"For the budget of {dollars(cap)}, it gives up: {'; '.join(proposal.given_up)}."
    if close <= cap:
        yield f"It fits the spend cap of {dollars(cap)}. An unusually long contest may pause there."
        return
    kind, usd = ("even a clear", clear) if clear > cap else ("a close", close)
    remedy = "raise the cap" if proposal.given_up else "raise the cap, or fit the plan to it"
    yield (
        f"It exceeds the spend cap of {dollars(cap)}: {kind} contest costs about {dollars(usd)},"
        f" and would pause before a decision. To finish it, {remedy}."
    )


def on_vote_cap(cap: int, decidable: Decidable, is_race: bool) -> Iterator[str]:
    votes, wins, loses = counted_as(cap, "vote"), decidable.wins_from, decidable.turned_down_up_to
    if wins is None:
        yield f"{votes} can't show that any challenger wins, however good it is."
    elif is_race:
        yield (
            f"{votes} can find a winner whose true win rate is {wins:.0%} or more, four times in"
            " five. A weaker one may be missed."
        )
    elif loses is None:
        yield f"{votes} can show a win at a true win rate of {wins:.0%} or more, but no defeat."
    else:
        yield (
            f"{votes} can decide a true win rate of {wins:.0%} or more, or of {loses:.0%} or less,"
            " four times in five. Between those, it may well end inconclusive."
        )
    yield "An admin can raise the vote cap later, and keep the votes."
