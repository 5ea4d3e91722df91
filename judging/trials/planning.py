"""What a trial will ask for, and what that will cost."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import Sum
from pydantic import BaseModel

from common.errors import Conflict
from common.phrases import counted_as
from judging.judge import services as judge_services
from judging.judge.services import plain
from judging.trials import judgments, suggesting
from judging.trials.judgments import Needs, Setup
from judging.trials.voted_pairs import Parts, parts_of
from models_registry import spend
from models_registry.models import Arm, Spend
from models_registry.wire.messages import estimate_input
from models_registry.wire.types import Usage
from reviews.models import Workload

USUAL_PAIRS, FEWEST_PAIRS, MOST_PAIRS = 200, 10, 2_000
MOST_TO_LEARN_FROM = 100
REQUESTS_MEASURED = 30
RULING_TOKENS = 100  # until a judge has shown how much it writes
INSTRUCTION_TOKENS = 600


class TrialPlan(BaseModel):
    pairs: int
    """Those that it is scored on, each in both orders."""
    pairs_to_learn_from: int
    calls: int
    reused: int
    """Stored judgments, which cost nothing."""
    usd: float | None
    """Null if an arm that it calls has no price."""
    spend_cap_usd: float | None
    """The cap that it gets if none is given: twice the cost, and room for calls in flight."""


class Line(NamedTuple):
    arm: Arm
    calls: int
    each: Usage


@dataclass(frozen=True)
class Wanted:
    """What an admin asks to try. Whatever is left out is as the workload has it."""

    workload: Workload
    judge: Arm | None = None
    instructions: str | None = None
    writer: Arm | None = None
    pairs: int = USUAL_PAIRS

    @cached_property
    def current(self) -> Setup | None:
        judge = judge_services.judge_of(self.workload)
        return self._setup(judge, None) if judge else None

    @cached_property
    def tried(self) -> Setup:
        """For a suggestion, what its writer starts from."""
        judge = self.judge or (self.current.judge if self.current else None)
        if judge is None:
            raise ValidationError({"judge": "The workload has no judge yet, so choose one to try."})
        return self._setup(judge, self.instructions)

    @property
    def against(self) -> Setup | None:
        return self.current if self.writer or self.current != self.tried else None

    def _setup(self, judge: Arm, instructions: str | None) -> Setup:
        text = plain(instructions or "") or plain(judge_services.instructions_of(self.workload))
        return Setup(judge, text, plain(self.workload.guidelines), self.workload.shown_metadata)

    @cached_property
    def parts(self) -> Parts:
        found = parts_of(self.workload, suggests=bool(self.writer))
        if len(found.to_score) < FEWEST_PAIRS:
            besides = ", besides those kept for learning" * bool(found.to_learn or self.writer)
            raise Conflict(
                f"A trial needs people's votes on {FEWEST_PAIRS} pairs{besides}, and this workload"
                f" has {counted_as(len(found.to_score), 'such pair')}."
            )
        if self.writer and not found.to_learn:
            raise Conflict(
                "A suggestion learns only from contests whose review has ended, and none has votes"
                " to learn from yet. Wait for a verdict, or cancel the evaluation."
            )
        to_learn = found.to_learn[:MOST_TO_LEARN_FROM] if self.writer else []
        return Parts(found.to_score[: self.pairs], to_learn)

    def check(self) -> None:
        for field, arm in {"judge": self.judge, "writer": self.writer}.items():
            if arm and not arm.capabilities.can_judge:
                raise ValidationError({field: f"{arm} is not a model that follows instructions."})


def plan(wanted: Wanted) -> TrialPlan:
    wanted.check()
    tried, parts = wanted.tried, wanted.parts
    asked = [(setup, judgments.needs(setup, parts.to_score)) for setup in [wanted.against] if setup]
    lines = []
    if wanted.writer:
        asked.append((tried, judgments.needs(tried, parts.to_learn, both_orders=False)))
        every = [(pair.pk, first) for pair in parts.to_score for first in (True, False)]
        longer = _line(tried, Needs({}, every), INSTRUCTION_TOKENS)
        examples = suggesting.most_examples(wanted.writer)
        shown = examples * min(longer.each.input_tokens, suggesting.TOKENS_AN_EXAMPLE)
        lines += [longer, Line(wanted.writer, 1, Usage(shown, output_tokens=INSTRUCTION_TOKENS))]
    else:
        asked.append((tried, judgments.needs(tried, parts.to_score)))
    lines += [_line(setup, needs) for setup, needs in asked if needs.missing]
    usd, cap = spend.cost_and_cap(lines)
    return TrialPlan(
        pairs=len(parts.to_score),
        pairs_to_learn_from=len(parts.to_learn),
        calls=sum(line.calls for line in lines),
        reused=sum(len(needs.stored) for _, needs in asked),
        usd=usd,
        spend_cap_usd=cap,
    )


def _line(setup: Setup, needs: Needs, more_tokens: int = 0) -> Line:
    measured = needs.missing[:: math.ceil(len(needs.missing) / REQUESTS_MEASURED)]
    sent = fmean(map(estimate_input, judgments.requests_for(setup, measured))) + more_tokens
    bills = Spend.objects.filter(
        arm=setup.judge, purpose__in=[judge_services.PURPOSE, judgments.PURPOSE]
    ).aggregate(tokens=Sum("output_tokens"), calls=Sum("calls"))
    written = bills["tokens"] / bills["calls"] if bills["calls"] else RULING_TOKENS
    return Line(setup.judge, len(needs.missing), Usage(round(sent), output_tokens=round(written)))
