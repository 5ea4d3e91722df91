"""The rules of a contest. A workload holds them, and each evaluation freezes a copy."""

from typing import Annotated, Any, Literal, Self

import pydantic
from django.core.exceptions import ValidationError
from pydantic import Field

MOST_IN_A_BLOCK = 64
MOST_VOTES = 10_000_000

Share = Annotated[float, Field(ge=0, le=1)]
Milliseconds = Annotated[float, Field(ge=0, le=3_600_000)]
Ratio = Annotated[float, Field(ge=1, le=1000)]


class Policy(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    bar: float = Field(0.55, gt=0, lt=1)
    """A challenger whose win rate is at or under this should not win."""
    target: float = Field(0.60, gt=0, lt=1)
    """A challenger whose win rate is at or over this should not be turned down."""
    alpha: float = Field(0.05, ge=0.0001, lt=0.5)
    """The chance of either mistake."""
    decided_by: Literal["humans", "judge"] = "humans"
    """Whose votes decide. The judge alone needs no reviewers, and the verdict says so."""
    valid_days: float = Field(90, gt=0, le=3650)
    """Days until a verdict is stale."""

    repeats: int = Field(3, ge=1, le=10)
    """Answers for each arm and prompt."""
    vote_each_repeat: bool = Field(False, title="Vote on each repeat")
    """Have every repeat of a prompt voted on. It takes more votes, and decides more small sets."""
    sample: int = Field(500, ge=1, le=100_000)
    """Prompts that get every repeat and feed the gates."""
    stop_early: bool = True
    """Make only the calls that the verdict needs, instead of answering the whole set."""
    race: bool = True
    """With three or more challengers, give the votes to the likeliest and set the others aside."""
    max_block: int = Field(8, ge=1, le=MOST_IN_A_BLOCK)
    """The most prompts judged for each human vote."""
    overlap_share: Share = 0.10
    """Pairs that also go to a second reviewer."""
    attention_share: float = Field(0.03, ge=0, le=0.5)
    """Attention checks among the pairs that a reviewer sees."""
    spend_cap_usd: float | None = Field(None, ge=0, le=1e9, title="Spend cap, USD")
    """Pause before spending more than this."""
    vote_cap: int | None = Field(None, ge=1, le=MOST_VOTES)
    """Ask people for no more votes than this. What is undecided by then is inconclusive."""

    failure_tolerance: Share = 0.02
    """How far the challenger's share of failed answers may exceed the incumbent's."""
    category_failure_tolerance: Share = 0.20
    """The same within any one category, with refusals in words added."""
    acceptance_tolerance: Share = 0.05
    """How far its share of answers that are not accepted may exceed the incumbent's."""
    probes: bool = True
    """Run the built-in failure probes once the preference is won."""
    probe_tolerance: Share = 0.05
    """How far its failure rate on any probe may exceed the incumbent's."""

    latency_days: float = Field(7, ge=0, le=90)
    """Days of latency samples. With 0, the run's own timings are used."""
    latency_vetoes: bool = True
    """Let the latency gate veto. Otherwise what it finds is only a warning."""
    latency_concurrency: int = Field(8, ge=1, le=256)
    """Calls to each arm in one latency burst."""
    ttft_tolerance_ms: Milliseconds = Field(200, title="First-token tolerance, ms")
    """How far its p95 time to first token may exceed the incumbent's."""
    total_time_ratio: Ratio = 1.5
    """How many times the incumbent's p95 total time it may take."""
    total_time_tolerance_ms: Milliseconds = Field(200, title="Total-time tolerance, ms")
    """An excess in p95 total time that never fails, whatever the ratio."""
    first_attempt_tolerance: Share = 0.05
    """How far its share of calls that fail at the first attempt may exceed the incumbent's."""

    cost_ratio: Ratio = 1.5
    """How many times the incumbent's cost per accepted answer it may cost."""
    cost_route: bool = False
    """Also promote a challenger that is no worse and clearly cheaper."""
    cost_route_ratio: float = Field(0.7, gt=0, le=1)
    """The cost ratio under which a challenger is clearly cheaper."""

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
            raise ValueError(f"target ({self.target}) must be above bar ({self.bar})")
        return self


def parse_policy(fields: dict[str, Any]) -> Policy:
    """A policy from the fields that differ from the defaults, or an error naming each bad one."""
    try:
        return Policy.model_validate(fields)
    except pydantic.ValidationError as error:
        raise ValidationError({"policy": [_describe(e) for e in error.errors()]}) from None


def _describe(error: Any) -> str:
    message = "no such field" if error["type"] == "extra_forbidden" else error["msg"]
    return ": ".join([*map(str, error["loc"]), message.removeprefix("Value error, ")])
