"""What a plan says of the judge: what it costs, and what it saves."""

from collections.abc import Iterator

from pydantic import BaseModel

from common.phrases import counted_as
from judging.judge.record import Record
from judging.stats.rule import FEWEST_FOR_BLOCKS
from reviews.policy import Policy
from unseat.shared.money import dollars

VOTE_WORTH_USD = 0.5  # half a minute of a reviewer's time, at $60 an hour


class JudgeTrade(BaseModel):
    """For a close contest, going by the judge's record on the workload if it has one."""

    calls: int
    usd: float | None
    further_answers_usd: float | None
    """For the pairs that only the judge sees."""
    votes_saved: int


def notes_on_judge(
    trade: JudgeTrade, record: Record, policy: Policy, prompts: int, screens_a_race: bool
) -> Iterator[str]:
    """Where people decide."""
    costs = f"The judge costs {counted_as(trade.calls, 'call')}"
    if trade.usd is not None:
        costs += f" ({dollars(trade.usd)})"
    why = _why_it_cannot_save(policy, prompts)
    if screens_a_race and not trade.votes_saved:
        beyond = f" After that it saves no votes, because {why}." if why else ""
        yield (
            f"{costs}. It screens the challengers, so that people start with the likeliest"
            f" winner.{beyond}"
        )
        return
    if why and not screens_a_race:
        yield (
            f"{costs} and saves no votes, because {why}. Leave it out, unless you want its early"
            " opinion or to check it against people."
        )
        return
    if trade.further_answers_usd:
        costs += f", plus {dollars(trade.further_answers_usd)} for answers that only it sees,"
    saves = f"about {counted_as(trade.votes_saved, 'vote')}" if trade.votes_saved else "no votes"
    basis = "That assumes that it follows people fairly well."
    if record.pairs:
        basis = (
            f"Going by {record.pairs:,} earlier votes, its correlation with people is about"
            f" {record.correlation:.1f}."
        )
    dropping = " It is dropped if it proves no help." if policy.stop_early else ""
    yield f"{costs} and saves {saves} in a close contest. {basis}{dropping}"
    total = (trade.usd or 0) + (trade.further_answers_usd or 0)
    if trade.votes_saved and total > VOTE_WORTH_USD * trade.votes_saved:
        yield (
            f"Each vote that the judge saves costs {dollars(total / trade.votes_saved)}, and half"
            f" a minute of a reviewer's time about {dollars(VOTE_WORTH_USD)}. Leave the judge out,"
            " unless reviewers are scarce."
        )


def _why_it_cannot_save(policy: Policy, prompts: int) -> str:
    if not policy.judge_can_save_votes:
        return "each repeat is voted on"
    if policy.max_block == 1:
        return "max_block is 1"
    return f"the set has under {FEWEST_FOR_BLOCKS:,} prompts" if prompts < FEWEST_FOR_BLOCKS else ""
