"""How many calls a proposal needs, counted along the order that it would get.

Where that order is yet to be drawn at random, a stand-in meets about as many stored answers.

The count at the start is exact, unless answers fail or are identical, the sample ends early, or
only some answers are stored and the order is new.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from django.db.models import Q

from judging.evaluations import continuing
from judging.evaluations.advance import blocks_ahead
from judging.evaluations.judge_pace import judged_until
from judging.evaluations.proposal import Proposal
from judging.gates import growth
from judging.judge.services import instructions_of
from judging.models import Verdict
from models_registry.models import Arm
from models_registry.wire.types import Outcome
from replay_sets.models import Prompt
from reviews.acceptance import rules as acceptance_rules
from reviews.answers import Slot
from reviews.models import Contest, Evaluation, Grade, Order, Pair

Ends = Mapping[Arm, int]  # how many positions of the order each challenger is compared on


class Answers(NamedTuple):
    new: int
    reused: int


class CallCounts:
    def __init__(
        self, proposal: Proposal, priced_out: Sequence[Arm], by_cost: Sequence[Arm]
    ) -> None:
        """`by_cost` are the other challengers, which a race is taken to favour in this order."""
        self.priced_out, self._by_cost = priced_out, by_cost
        self.proposal, self.policy = proposal, proposal.frozen_policy
        draft = Evaluation(
            policy=self.policy.model_dump(),
            judge=proposal.judge,
            challenger_count=len(proposal.challengers),
        )
        self.is_race = draft.is_race
        seed = None if self.policy.decided_by == "judge" else 0  # so that a plan stays the same
        self.order = proposal.draw_order(draft, seed)
        self.runs = proposal.reused_runs
        self._wanted_so_far: dict[tuple[int, int], set[Slot]] = {}

    @cached_property
    def ends_at_start(self) -> dict[Arm, int]:
        """How far each challenger gets before anyone casts a new vote."""
        return {arm: self._end_at_start(arm) for arm in self.proposal.challengers}

    def _end_at_start(self, challenger: Arm) -> int:
        order, earlier = self._order_of(challenger), self._counted(challenger)
        if not self.policy.stop_early:
            return order.length
        if earlier and earlier.sealed:
            return order.end_of(order.blocks[earlier.last_position] + 1)
        if challenger in self.priced_out:
            return 0
        ahead = blocks_ahead(self.policy, self._place(challenger))
        return order.end_of(self._blocks_behind(challenger) + ahead)

    def _place(self, challenger: Arm) -> str:
        if not self.is_race:
            return Verdict.Place.FULL_TEST
        first = dict(zip(self._by_cost, [Verdict.Place.LEADING, Verdict.Place.NEXT], strict=False))
        return first.get(challenger, Verdict.Place.WAITING)

    def judged(self, ends: Ends, reviewed: int = 0) -> dict[Arm, int]:
        """How much of `ends` the judge sees, once it has had a part in so many prompts' blocks."""
        if not self.policy.stop_early:
            return dict(ends)
        blocks = self.order.blocks[min(reviewed, self.order.length) - 1] + 1 if reviewed else 0
        return {
            arm: min(
                end,
                self.proposal.judge_dropped_at(arm) or end,
                judged_until(self.order, max(blocks, self._blocks_behind(arm))),
            )
            for arm, end in ends.items()
        }

    def _counted(self, challenger: Arm) -> Verdict | None:
        """The earlier verdict, if its votes will count."""
        earlier = self.proposal.earlier.get(challenger)
        counts = earlier and continuing.keeps_answers(earlier) and earlier.scored_until
        return earlier if counts else None

    def _blocks_behind(self, challenger: Arm) -> int:
        earlier = self._counted(challenger)
        start = max(earlier.scored_until if earlier else 0, self.order.screened)
        return self._order_of(challenger).blocks[start - 1] + 1 if start else 0

    def _order_of(self, challenger: Arm) -> Order:
        dropped_at = self.proposal.judge_dropped_at(challenger)
        return self.order.as_cut_for(Contest(judge_dropped_at=dropped_at))

    def answers(self, arm: Arm, ends: Ends, tested: Collection[Arm]) -> Answers:
        """`tested` are the challengers that get the whole sample."""
        order = self._at_its_stage(arm, tested)
        end = ends.get(arm, max(ends.values()))
        wanted = self._wanted(order, max(end, order.end_of_first_sample) if end else 0)
        reused = len(wanted.intersection(self.proposal.stored_outcomes[arm]))
        return Answers(len(wanted) - reused, reused)

    def _at_its_stage(self, arm: Arm, tested: Collection[Arm]) -> Order:
        """One that is priced out may well end at its first stage, but is counted to its second."""
        own = {arm} if arm in self.proposal.challengers else set(self.proposal.challengers)
        stage = growth.first_stage(self.order, makes_calls=bool(self.proposal.called_arms))
        if stage and own & set(self.priced_out):
            stage = growth.stage_after(stage, self.order)
        return self.order.at_stage(None if own & set(tested) else stage)

    def judgments(self, ends: Ends) -> int:
        """One for each pair, and a second for each that is judged in both orders."""
        order, calls = self.order, 0
        for challenger, end in ends.items():
            settled = self._needing_no_judge(challenger)
            for _, positions in groupby(range(end), order.blocks.__getitem__):
                block = [(order.prompts[at], order.repeats[at]) for at in positions]
                unjudged = [s not in settled for s in block if s[0] not in self._purged]
                calls += sum(unjudged)
                if self.policy.decided_by == "judge":
                    calls += sum(unjudged)
                elif self.policy.judge_can_save_votes and len(block) > 1:
                    calls += sum(unjudged[:1])
        return calls

    def _needing_no_judge(self, challenger: Arm) -> set[Slot]:
        """The earlier pairs that had nothing to compare, or that this judge has scored."""
        proposal, earlier = self.proposal, self.proposal.earlier.get(challenger)
        if earlier is None:
            return set()
        alike = Q(
            contest__evaluation__judge=proposal.judge,
            contest__evaluation__briefings__instructions=instructions_of(proposal.workload),
        )
        first = earlier.contest.continues_id or earlier.contest_id
        pairs = Pair.objects.filter(
            Q(contest=first) | Q(contest__continues=first),
            ~Q(state__in=[Pair.State.WAITING, Pair.State.TO_COMPARE]) | (alike & Q(judged=True)),
            challenger__run=self.runs[challenger],
            incumbent__run=self.runs[proposal.workload.incumbent],
        )
        return set(pairs.values_list("prompt", "challenger__repeat"))

    def rubric_scores(self, tested: Collection[Arm]) -> int:
        """One for each complete answer to the sample that the same rubric has not scored."""
        rules, calls = acceptance_rules.current(self.proposal.workload), 0
        alike = rules.with_same_rubric(self.proposal.workload.shown_metadata)
        scored = Grade.objects.filter(rules__in=alike, score__isnull=False)
        for arm, run in self.runs.items():
            known = scored.filter(answer__run=run).values_list("answer__prompt", "answer__repeat")
            outcomes = self.proposal.stored_outcomes[arm]
            failed = {slot for slot, end in outcomes.items() if end != Outcome.OK}
            calls += len(self._wanted(self._at_its_stage(arm, tested)) - failed - set(known))
        return calls

    def _wanted(self, order: Order, end: int = 0) -> set[Slot]:
        """The answers to the sample at this stage, and at the positions before `end`."""
        if (key := (order.first_sample, end)) not in self._wanted_so_far:  # most arms want the same
            positions = {at for span in [(0, end), *order.samples] for at in range(*span)}
            self._wanted_so_far[key] = {
                (order.prompts[position], repeat)
                for position in positions
                if order.prompts[position] not in self._purged
                for repeat in order.repeats_at(position)
            }
        return self._wanted_so_far[key]

    @cached_property
    def _purged(self) -> set[int]:
        """An earlier order keeps their places, but they are never sent."""
        purged = Prompt.objects.filter(purged=True).values_list("pk", flat=True)
        return set(
            purged.filter(pk__in=list(self.proposal.traffic)) if self.proposal.continued else ()
        )
