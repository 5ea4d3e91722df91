import math
from bisect import bisect_left
from copy import copy
from functools import cached_property

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Q

from common.constraints import constrained
from reviews.models.evaluations import Contest, Evaluation

Span = tuple[int, int]  # of positions: the first, and the one after the last


@constrained(
    lists_cover_each_position=Q(
        prompts__len=F("length"), repeats__len=F("length"), blocks__len=F("length")
    )
)
class Order(models.Model):
    """An evaluation's random order, by position: the prompt, the repeat to compare and its block.

    A prompt is drawn as often as the traffic held it, and each draw has answers of its own: with
    three repeats, the first draw has the repeats 0 to 2, and the second 3 to 5. A draw takes one
    position or, where each repeat is voted on, one for each.

    Prompts come in batches: those of the start, and any that were added since.

    Several counters say how far along the order things are. They keep these relations:

        verdict.last_position < verdict.scored_until <= contest.paired_until <= order.length
        evaluation.graded <= contest.paired_until, for each of its contests

    `last_position` is that of the last pair behind the win rate. The others count the first
    positions that are scored with no gap, that have a pair, and whose answers are all graded.
    A withdrawn vote can put `scored_until` behind `last_position` until the verdict is refreshed.
    """

    evaluation = models.OneToOneField(Evaluation, models.CASCADE, primary_key=True)
    prompts = ArrayField(models.BigIntegerField(), default=list)
    repeats = ArrayField(models.IntegerField(), default=list)
    blocks = ArrayField(models.IntegerField(), default=list)
    length = models.PositiveIntegerField(default=0, help_text="How many positions it has.")
    screened = models.PositiveIntegerField(
        default=0, help_text="In a race, the positions before this one only screen the challengers."
    )
    samples = models.JSONField(
        default=list,
        help_text="For each batch, the span of its first positions: the gates' sample.",
    )
    deadlines = ArrayField(
        models.IntegerField(),
        default=list,
        help_text="For each batch, the block after its last. On a small set, the statistics aim"
        " to decide before then.",
    )
    categories = models.JSONField(
        default=dict, help_text="The largest categories, each with its share of the traffic."
    )

    @property
    def sample(self) -> int:
        """How many draws the gates rest on."""
        return (
            sum(end - start for start, end in self.samples)
            // self.evaluation.frozen_policy.votes_each
        )

    @property
    def first_sample(self) -> int:
        """Those of them that are in the first batch."""
        return self.samples[0][1] // self.evaluation.frozen_policy.votes_each

    def at_stage(self, stage: int | None) -> "Order":
        """With only so many draws of the first batch's sample, and as large a part of any other's.

        Never store it.
        """
        if stage is None:
            return self
        own, step = copy(self), self.evaluation.frozen_policy.votes_each
        own.samples = [
            [start, start + step * math.ceil((end - start) // step * stage / self.first_sample)]
            for start, end in self.samples
        ]
        return own

    @property
    def repeated(self) -> list[Span]:
        """The positions whose draws get every repeat. Others get only the one to compare."""
        return self.samples if self.evaluation.frozen_policy.stop_early else [(0, self.length)]

    @property
    def end_of_first_sample(self) -> int:
        """How many positions the blocks hold that the first batch's sample reaches into."""
        return self.end_of(self.blocks[self.samples[0][1] - 1] + 1)

    def in_sample(self, position: int) -> bool:
        return any(start <= position < end for start, end in self.samples)

    def repeats_at(self, position: int) -> range:
        policy, compared = self.evaluation.frozen_policy, self.repeats[position]
        if policy.votes_each == 1 and any(start <= position < end for start, end in self.repeated):
            first = compared - compared % policy.repeats
            return range(first, first + policy.repeats)
        return range(compared, compared + 1)

    def position_of(self, prompt: int, repeat: int) -> int | None:
        """Where this answer is asked for, if it is."""
        policy = self.evaluation.frozen_policy
        first = self._draws.get((prompt, repeat // policy.repeats))
        if first is None:
            return None
        position = first + repeat % policy.votes_each
        return position if repeat in self.repeats_at(position) else None

    @cached_property
    def _draws(self) -> dict[tuple[int, int], int]:
        policy = self.evaluation.frozen_policy
        return {
            (self.prompts[position], self.repeats[position] // policy.repeats): position
            for position in range(0, self.length, policy.votes_each)
        }

    def answer_count(self, end: int) -> int:
        """The answers that one arm gives to the sample and to the positions before `end`."""
        policy = self.evaluation.frozen_policy
        later = sum(max(0, stop - max(start, end)) for start, stop in self.samples)
        repeated = sum(max(0, min(stop, end) - start) for start, stop in self.repeated)
        return end + later + (repeated + later) * (policy.repeats // policy.votes_each - 1)

    def as_cut_for(self, contest: Contest) -> "Order":
        """With this contest's blocks, which differ once its judge is dropped. Never store it."""
        if (end := contest.judge_dropped_at) is None:
            return self
        own, first = copy(self), self.blocks[end - 1] + 1
        own.blocks = [*self.blocks[:end], *range(first, first + self.length - end)]
        return own

    def end_of(self, blocks: int) -> int:
        """How many positions the first `blocks` blocks hold."""
        return bisect_left(self.blocks, blocks)


def stages_by_run(evaluation: Evaluation) -> dict[int, int | None]:
    """How far each run's sample is asked for. The incumbent's goes as far as any challenger's."""
    stages = {contest.run_id: contest.stage for contest in evaluation.contests.all()}
    furthest = max(stages.values(), key=lambda stage: stage or math.inf)
    return stages | {evaluation.incumbent_run_id: furthest}
