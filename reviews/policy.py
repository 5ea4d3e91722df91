"""The rules of a contest. A workload holds them, and each evaluation freezes a copy.

Give a new field a title in words. Forms, REST and the commands take it from here. Then run
`python -m config.workload_schema`.
"""

from typing import Annotated, Any, Literal, Self

import pydantic
from django.core.exceptions import ValidationError
from pydantic import Field

from common.wording import plainly

MOST_IN_A_BLOCK = 64
MOST_VOTES = 10_000_000

Share = Annotated[float, Field(ge=0, le=1)]
Milliseconds = Annotated[float, Field(ge=0, le=3_600_000)]
Ratio = Annotated[float, Field(ge=1, le=1000)]


class Policy(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    bar: float = Field(0.55, gt=0, lt=1, title="Win rate that is not enough")
    """A challenger that truly wins this share of the pairs, or less, should not be promoted."""
    target: float = Field(0.60, gt=0, lt=1, title="Win rate that is enough")
    """A challenger that truly wins this share, or more, should not be turned down."""
    alpha: float = Field(0.05, ge=0.0001, lt=0.5, title="Chance of a wrong decision")
    """The most for either of those mistakes. 0.05 is one in twenty."""
    decided_by: Literal["humans", "judge"] = Field("humans", title="Who decides")
    """The judge alone needs no reviewers, and the verdict says so."""
    valid_days: float = Field(90, gt=0, le=3650, title="Days that a verdict holds")
    """After that it is stale."""

    repeats: int = Field(3, ge=1, le=10, title="Answers to each prompt")
    """How often each model is asked the same thing, to show erratic answers."""
    vote_each_repeat: bool = Field(False, title="Vote on each repeat")
    """Have all of a prompt's answers voted on. It takes more votes, and decides more small sets."""
    sample: int = Field(500, ge=1, le=100_000, title="Prompts to measure on")
    """These get every repeat. Failures, checks and cost are measured on them."""
    stop_early: bool = Field(True, title="Stop once it is decided")
    """Make only the calls that the verdict needs, instead of answering the whole set."""
    race: bool = Field(True, title="Race the challengers")
    """With three or more challengers, give the votes to the likeliest and set the others aside."""
    max_block: int = Field(8, ge=1, le=MOST_IN_A_BLOCK, title="Judged prompts for each vote")
    """The most prompts that the judge compares for each vote by a person."""
    overlap_share: Share = Field(0.10, title="Share reviewed twice")
    """Pairs that also go to a second reviewer. 0.1 is one in ten."""
    attention_share: float = Field(0.03, ge=0, le=0.5, title="Share of attention checks")
    """Pairs with a known answer, among those that a reviewer sees."""
    spend_cap_usd: float | None = Field(None, ge=0, le=1e9, title="Spend cap, USD")
    """Pause before spending more than this."""
    vote_cap: int | None = Field(None, ge=1, le=MOST_VOTES, title="Vote cap")
    """Ask people for no more votes than this. What is undecided by then is inconclusive."""

    failure_tolerance: Share = Field(0.02, title="Extra failures allowed")
    """How far a challenger's share of failed answers may exceed the default's. 0.02 is 2 points."""
    category_failure_tolerance: Share = Field(0.20, title="Extra failures in one category")
    """The same within any one category, with refusals in words added."""
    acceptance_tolerance: Share = Field(0.05, title="Extra rejected answers allowed")
    """How far its share of answers that are not accepted may exceed the default's."""
    probes: bool = Field(True, title="Run the probes")
    """Once a challenger is preferred, test it for known faults, such as losing facts."""
    probe_tolerance: Share = Field(0.05, title="Extra failures on a probe")
    """How far its failure rate on any probe may exceed the default's."""

    latency_days: float = Field(7, ge=0, le=90, title="Days of timing")
    """How long to sample both models' speed. With 0, the answers' own timings are used."""
    latency_vetoes: bool = Field(True, title="Turn down a slower model")
    """Otherwise being too slow is only a warning."""
    latency_concurrency: int = Field(8, ge=1, le=256, title="Calls at once when timing")
    """Calls to each model in one burst of samples."""
    ttft_tolerance_ms: Milliseconds = Field(200, title="Later first word allowed, ms")
    """How far its time to first token may exceed the default's, at the 95th percentile."""
    total_time_ratio: Ratio = Field(1.5, title="Times slower allowed")
    """How many times the default's total time it may take, at the 95th percentile."""
    total_time_tolerance_ms: Milliseconds = Field(200, title="Delay that never counts, ms")
    """An excess in that total time which never fails, whatever the ratio."""
    first_attempt_tolerance: Share = Field(0.05, title="Extra retries allowed")
    """How far its share of calls that fail at the first attempt may exceed the default's."""

    cost_ratio: Ratio = Field(1.5, title="Times dearer allowed")
    """How many times the default's cost per accepted answer it may cost."""
    cost_route: bool = Field(False, title="Promote for being cheaper")
    """Also promote a challenger that is no worse and clearly cheaper: the cost route."""
    cost_route_ratio: float = Field(0.7, gt=0, le=1, title="Clearly cheaper means")
    """The share of the default's cost under which a challenger is clearly cheaper."""

    @property
    def votes_each(self) -> int:
        """How many pairs of a prompt are compared."""
        return self.repeats if self.vote_each_repeat else 1

    @property
    def judge_can_save_votes(self) -> bool:
        """Whether a judge, if there is one, scores the prompts around those that people review."""
        return self.decided_by == "humans" and self.votes_each == 1

    @pydantic.model_validator(mode="after")
    def _target_above_bar(self) -> Self:
        if self.target <= self.bar:
            raise ValueError(f"`target` ({self.target}) must be above `bar` ({self.bar})")
        return self


LABELS = {name: str(info.title) for name, info in Policy.model_fields.items()}


def parse_policy(fields: dict[str, Any]) -> Policy:
    """A policy from the fields that differ from the defaults, or an error naming each bad one."""
    try:
        return Policy.model_validate(fields)
    except pydantic.ValidationError as error:
        raise ValidationError({"policy": [_describe(e) for e in error.errors()]}) from None


def _describe(error: Any) -> str:
    return ": ".join([*map(str, error["loc"]), plainly(error)])
