"""The sample's answers, each with how it ended and how it scored."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import JSONArray

from models_registry.wire.types import REJECTED, Outcome
from replay_sets.purging import PURGED
from reviews.acceptance.grading import graded
from reviews.acceptance.rules import frozen
from reviews.acceptance.sample import sample_answers
from reviews.arm_requests import UNSUPPORTED
from reviews.models import Answer, Evaluation

REFUSAL = "refusal"

# How an answer can fail. Beside the outcomes: rejected and unsent prompts, and refusals in words.
MODES = {
    Outcome.EMPTY.value: "Empty",
    Outcome.REFUSED.value: "Refused by the provider",
    REFUSAL: "Refused in words",
    Outcome.CONTEXT_OVERFLOW.value: "Context overflow",
    Outcome.BUDGET.value: "Out of budget",
    Outcome.ERROR.value: "Error",
    REJECTED: "Can't take the prompt",
    UNSUPPORTED: "Not sent",
}


class Repeat(NamedTuple):
    run: int
    prompt: int
    category: str
    repeat: int
    state: str
    """`ok`, one of MODES, or empty while it is awaited."""
    graded: bool
    accepted: bool | None
    score: float | None
    """The rubric's or the endpoint's, or else 1 if accepted. A failure has none, and an answer
    that fails a check has the lowest: 0, unless an endpoint scores below that."""
    faults: str
    model_version: str
    repeats_per_draw: int

    @property
    def draw(self) -> tuple[int, int]:
        """A common prompt can be drawn into the sample many times, each with its own repeats."""
        return self.prompt, self.repeat // self.repeats_per_draw

    @property
    def place_in_draw(self) -> int:
        return self.repeat % self.repeats_per_draw

    @property
    def failed_checks(self) -> list[str]:
        return self.faults.splitlines()

    @property
    def failure(self) -> str:
        return MODES.get(self.state, "")


def state_of(outcome: str, finish_reason: str) -> str:
    """The outcome, with the errors that are a rejected or unsent prompt told apart."""
    told_apart = outcome == Outcome.ERROR and finish_reason in (REJECTED, UNSUPPORTED)
    return finish_reason if told_apart else outcome


def sample_repeats(
    evaluation: Evaluation, run_ids: list[int], *, with_purged: bool = False, **only: Any
) -> list[Repeat]:
    answers = sample_answers(evaluation, *run_ids).filter(**only)
    return repeats_of(evaluation, answers, with_purged=with_purged)


def repeats_of(
    evaluation: Evaluation, answers: QuerySet[Answer], *, with_purged: bool = False
) -> list[Repeat]:
    """`with_purged` keeps the figures of answers that were finished before a purge erased them."""
    kept = ~Q(finish_reason=PURGED) if with_purged else Q(prompt__purged=False)
    grade = graded(evaluation, JSONArray("refusal", "accepted", "score", "awaiting", "faults"))
    rows = answers.filter(kept).order_by("prompt", "repeat").values_list(
        "run", "prompt", "prompt__category", "repeat",
        "outcome", "finish_reason", "model_version", grade,
    )  # fmt: skip
    found = []
    for *slot, outcome, finish_reason, version, fields in rows:
        refusal, accepted, score, awaiting, faults = fields or (False, None, None, True, "")
        state = REFUSAL if refusal else state_of(outcome, finish_reason)
        if state != Outcome.OK:
            score = None
        elif score is None and not awaiting:
            score = float(bool(accepted))
        result = [state, bool(fields), accepted, score, faults, version]
        found.append(Repeat._make([*slot, *result, evaluation.frozen_policy.repeats]))
    lowest = min([0, *(repeat.score for repeat in found if repeat.score is not None)])
    return [
        repeat._replace(score=lowest) if repeat.faults and repeat.score is not None else repeat
        for repeat in found
    ]


def group_by(field: str, repeats: Iterable[Repeat]) -> defaultdict[Any, list[Repeat]]:
    groups = defaultdict(list)
    for repeat in repeats:
        groups[getattr(repeat, field)].append(repeat)
    return groups


def swing(repeats: list[Repeat], scale: float) -> float:
    """How far one arm's repeats of one prompt differ, from 0 to 1, in its most erratic draw."""
    return _swing_of_draw(most_erratic_draw(repeats, scale), scale)


def most_erratic_draw(repeats: list[Repeat], scale: float) -> list[Repeat]:
    draws = group_by("draw", repeats).values()
    return max(draws, key=lambda draw: _swing_of_draw(draw, scale), default=[])


def _swing_of_draw(repeats: list[Repeat], scale: float) -> float:
    """It is 1 when only some of them fail, or fail a check."""
    if len({r.state == Outcome.OK and not r.faults for r in repeats if r.graded}) > 1:
        return 1
    scores = [repeat.score for repeat in repeats if repeat.score is not None]
    return (max(scores) - min(scores)) / scale if scores else 0


def score_scale(evaluation: Evaluation, repeats: list[Repeat]) -> float:
    """The widest that two scores can differ; for an endpoint, the widest seen."""
    scores = [0, *(repeat.score for repeat in repeats if repeat.score is not None)]
    return frozen(evaluation).points or max(scores) - min(scores) or 1
