"""The numbers behind each gate's result. REST shows those that the gate set, as `figures`."""

from dataclasses import dataclass

from pydantic import BaseModel

from judging.stats.categories import Finding
from judging.stats.paired import Excess


class Figures(BaseModel, extra="forbid"):
    complete: bool = False
    """Says of a skipped gate that all its data is in, so that it is not assessed again."""
    stage: int | None = None
    """Of a pending gate: the last stage of the sample, if it has read all of that."""
    clear: bool = False
    """Whether that stage would be enough for it to pass."""
    would_veto: bool = False
    """Whether it would fail, if that stage were the whole sample."""


class FailureFigures(Figures):
    overall: Excess | None = None
    failed_categories: dict[str, Excess] = {}
    challenger: dict[str, int] = {}
    """Its answers, counted by how they ended."""
    incumbent: dict[str, int] = {}


class AcceptedAnswers(BaseModel):
    answers: int
    accepted: int


class AcceptanceFigures(Figures):
    unaccepted: Excess | None = None
    challenger: AcceptedAnswers | None = None
    incumbent: AcceptedAnswers | None = None


class CategoryStanding(BaseModel):
    name: str
    finding: Finding
    pairs: int
    losses: int
    skipped: int
    win_rate: float
    clearly_worse: bool
    watched: bool
    """Whether it is large, or looks bad to the judge, so that it gets votes of its own."""
    wanted: list[int]
    """The ids of the pairs to vote on next."""
    awaits_answers: bool
    needs_pairs: bool
    """Whether it has used up the pairs that were made so far."""

    @property
    def pending(self) -> bool:
        return bool(self.wanted) or self.awaits_answers or self.needs_pairs

    @property
    def label(self) -> str:
        return f"“{self.name}”" if self.name else "prompts with no category"

    @property
    def record(self) -> str:
        return f"{self.losses:,} of {self.pairs:,} pairs in {self.label}"


class CategoryFigures(Figures):
    categories: list[CategoryStanding] = []
    lost: list[str] = []
    """The names of those that veto it."""


@dataclass(frozen=True)
class ProbeComparison(Excess):
    probe: str
    errors: int
    fails: bool


class ProbeFigures(Figures):
    probes: list[ProbeComparison] = []
    challenger_run: int | None = None
    incumbent_run: int | None = None
    wanted: dict[str, float] = {}
    """For each probe that is not clear yet: the share of its prompts to go on to."""


class Milliseconds(BaseModel):
    challenger: float
    incumbent: float


class FailedFirstAttempts(BaseModel):
    challenger: float | None
    incumbent: float | None
    fails: bool


class LatencyFigures(Figures):
    p95_ttft_ms: Milliseconds | None = None
    p95_total_ms: Milliseconds | None = None
    failed_first_attempts: FailedFirstAttempts | None = None


class Estimate(BaseModel):
    """A figure is None where it is infinite, as when no answer was accepted."""

    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None


class ArmCost(Estimate):
    """The estimate is of dollars for an accepted answer."""

    answers: int = 0
    accepted: int = 0
    uncounted: int = 0
    """Answers that came with neither a cost nor token counts."""
    cost_usd: float = 0
    """What its answers stated. This and the next two are as in `Usage`."""
    calls_with_cost: int = 0
    calls_without_cost: int = 0
    tokens: dict[str, int] = {}
    tokens_by_prompt_size: dict[int, dict[str, int]] = {}
    """The same tokens, kept apart so that a later price's tiers can be applied."""
    tokens_estimated: bool = False


class BreakEven(BaseModel):
    """The challenger's price at which an accepted answer costs the same from both."""

    input: float
    output: float
    per_call: float | None = None


class CostFigures(Figures):
    price_ids: list[int] | None = None
    """The prices that these figures rest on."""
    challenger: ArmCost = ArmCost()
    incumbent: ArmCost = ArmCost()
    ratio: Estimate | None = None
    clearly_cheaper: bool = False
    break_even: BreakEven | None = None


FIGURES_OF: dict[str, type[Figures]] = {
    "failures": FailureFigures,
    "acceptance": AcceptanceFigures,
    "categories": CategoryFigures,
    "probes": ProbeFigures,
    "latency": LatencyFigures,
    "cost": CostFigures,
}
