"""How much the judge will read for a pair besides the conversation and the answers."""

from collections.abc import Iterator
from functools import cached_property
from statistics import fmean
from typing import Any

from django.db.models import Avg, JSONField, Value
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast, Coalesce, Least, Length

from judging.evaluations.proposal import Proposal
from models_registry.models import Arm
from models_registry.wire.text import BYTES_PER_TOKEN
from reviews import facts
from reviews.models import Answer

ANSWERS_MEASURED = 20  # of each arm


class FactSizes:
    def __init__(self, proposal: Proposal) -> None:
        self.workload, self.challengers = proposal.workload, proposal.challengers
        self.answers = {
            arm: _latest_answers(arm) for arm in proposal.arms if not arm.capabilities.counts_tokens
        }
        self.own_answers = [self.answers.get(arm, []) for arm in proposal.arms]
        if self.workload.incumbent not in self.answers or len(self.answers) == 1:
            self.answers = {}  # a model gives no sources or steps, so no pair will show any

    @cached_property
    def tokens(self) -> int:
        """The mean for a pair. Sources and steps are taken to be as in the arms' latest answers."""
        workings = fmean(self._workings(arm) for arm in self.challengers)
        return round((self._prompts_facts() + workings) / BYTES_PER_TOKEN)

    @cached_property
    def tokens_for_rubric(self) -> int:
        """The mean for one answer, which is shown with its own sources and steps."""
        workings = fmean(fmean([_length([a]) for a in its] or [0]) for its in self.own_answers)
        return round((self._prompts_facts() + workings) / BYTES_PER_TOKEN)

    def notes(self) -> Iterator[str]:
        if not all(self.answers.values()):
            most = 2 * (facts.SOURCES_LENGTH + facts.STEPS_LENGTH) // BYTES_PER_TOKEN
            yield (
                "The judge also reads the answers' sources and steps, if both sides give them."
                f" Their size is not known yet, and can add up to {most:,} tokens to each call."
            )

    def _prompts_facts(self) -> float:
        stored = Cast("metadata", JSONField())
        values = (KeyTextTransform(name, stored) for name in self.workload.shown_metadata)
        metadata = sum((Coalesce(Length(value), 0) for value in values), start=Value(0))
        size = Least(Length("reference"), facts.REFERENCE_LENGTH) + Least(
            metadata, facts.METADATA_LENGTH
        )
        return self.workload.replay_set.prompts.aggregate(mean=Avg(size, default=0))["mean"]

    def _workings(self, challenger: Arm) -> float:
        sides = (self.answers.get(arm, []) for arm in (challenger, self.workload.incumbent))
        return fmean([_length(list(pair)) for pair in zip(*sides, strict=False)] or [0])


def _length(answers: list[Any]) -> int:
    return sum(len(text) for side in facts.workings_of(answers) for text in side.texts())


def _latest_answers(arm: Arm) -> list[Any]:
    answers = Answer.objects.filter(run__arm=arm, run__replay_set__internal=False, outcome="ok")
    return list(
        answers.order_by("-pk").values_list("sources", "steps", named=True)[:ANSWERS_MEASURED]
    )
