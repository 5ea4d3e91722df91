"""An evaluation that has not started."""

import math
from collections import Counter
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Avg

from judging.evaluations import continuing, missing_metadata, ordering, version_checks
from judging.judge.services import instructions_of
from judging.models import RecheckSchedule, Verdict
from judging.stats import screening
from judging.stats.race import screened_draws
from models_registry.models import Arm
from models_registry.spend_caps import check_cap
from models_registry.wire.text import BYTES_PER_TOKEN
from replay_sets.models import ReplaySet
from reviews.acceptance import rules as acceptance_rules
from reviews.answers import Slot, current_run, worth_reusing
from reviews.models import Answer, Evaluation, Order, Run, Workload
from reviews.policy import Policy, parse_policy
from reviews.uploads.copies import uploaded_repeats
from reviews.workloads import require_usable
from unseat.shared.policy_presets import QUICK

MOST_CHALLENGERS = 12
# What takes long to read, and stays the same when a proposal is cut down.
KEPT_WHEN_CUT_DOWN = ("earlier", "traffic", "prompt_tokens", "reused_runs", "stored_outcomes")


@dataclass
class Proposal:
    """`policy` holds what differs from the workload's."""

    workload: Workload
    challengers: list[Arm]
    judge: Arm | None = None
    policy: dict[str, Any] = field(default_factory=dict)
    added_sets: list[ReplaySet] = field(default_factory=list)
    """Their prompts are replayed too."""
    code: dict[str, str] = field(default_factory=dict)
    """By an arm's id, a digest of the function that the caller has loaded for it."""
    given_up: list[str] = field(default_factory=list)
    """What it does without, to fit a budget."""
    is_check: bool = False
    is_screening: bool = False
    """For a check: it has only a sample of the prompts."""
    is_run_off: bool = False
    incumbent: Arm | None = None
    """For a check or a run-off: it stands in for the workload's default."""

    def __post_init__(self) -> None:
        if self.incumbent:
            self.workload = copy(self.workload)  # which is never saved
            self.workload.incumbent = self.incumbent
            if self.incumbent.answers_before_id:
                self.workload.replay_set = self.incumbent.runs.get().replay_set

    def cut_down(self, **changes: Any) -> "Proposal":
        """The same contest with fewer calls. Who decides, and `valid_days`, must not change."""
        smaller = replace(self, **changes)
        vars(smaller).update({name: getattr(self, name) for name in KEPT_WHEN_CUT_DOWN})
        return smaller

    @cached_property
    def wanted_policy(self) -> Policy:
        return parse_policy(self.workload.policy | self.policy)

    @cached_property
    def frozen_policy(self) -> Policy:
        """Those wanted, as far as uploaded answers, applications and earlier votes allow."""
        policy = self.wanted_policy
        changes: dict[str, Any] = {
            "repeats": min([policy.repeats, *filter(None, self.uploaded_repeats.values())])
        }
        changes |= self.unasked_tests
        if self.continued and self.continued.has_evidence:
            # To count the votes another way now would be a second try at the same test.
            earlier = self.continued.evaluation.frozen_policy
            changes["vote_each_repeat"] = earlier.vote_each_repeat
            changes |= {"repeats": earlier.repeats} if earlier.vote_each_repeat else {}
        return policy.model_copy(update=changes)

    @property
    def unasked_tests(self) -> dict[str, Any]:
        """The policy fields that are turned off, because an application takes part.

        It can have side effects, so it gets probes and latency samples only if a policy names them.
        """
        named = self.wanted_policy.model_fields_set
        return {k: v for k, v in QUICK.items() if k not in named} if self.applications else {}

    @property
    def applications(self) -> list[Arm]:
        return [arm for arm in self.arms if arm.capabilities.is_application]

    @property
    def code_by_provider(self) -> dict[str, str]:
        loaded = (arm for arm in self.applications if str(arm.pk) in self.code)
        return {str(arm.provider_id): self.code[str(arm.pk)] for arm in loaded}

    @cached_property
    def earlier(self) -> dict[Arm, Verdict]:
        """The verdict that a challenger goes on from, where it has one."""
        return continuing.earlier_verdicts(
            self.workload, self.challengers, self.judge, self.wanted_policy, self.is_screening
        )

    @property
    def continued(self) -> Verdict | None:
        """The earlier verdict whose order this evaluation takes."""
        return next(iter(self.earlier.values()), None)

    @property
    def replay_set(self) -> ReplaySet:
        """The workload's, or the copy of it that the earlier answers belong to."""
        return (self.continued.evaluation if self.continued else self.workload).replay_set

    @cached_property
    def uploaded_repeats(self) -> dict[Arm, int]:
        """The arms whose answers were uploaded, and how many repeats each has."""
        replay_set = self.workload.replay_set
        uncalled = [arm for arm in self.arms if not arm.capabilities.can_be_called]
        return {arm: uploaded_repeats(arm, replay_set) for arm in uncalled}

    @property
    def arms(self) -> list[Arm]:
        return [self.workload.incumbent, *self.challengers]

    @property
    def rechecked_arms(self) -> list[Arm]:
        """Those that it puts on a schedule of rechecks, for whenever they are a default."""
        is_side_contest = self.is_check or self.is_run_off
        return [] if is_side_contest else list(filter(RecheckSchedule.suits, self.arms))

    @cached_property
    def called_arms(self) -> list[Arm]:
        """Every arm that will be sent calls, judges included."""
        arms = [*self.arms, self.judge, acceptance_rules.current(self.workload).judge]
        return [arm for arm in dict.fromkeys(arms) if arm and arm.capabilities.can_be_called]

    @cached_property
    def traffic(self) -> Counter[int]:
        """How often each prompt came, by its id."""
        if self.continued:
            earlier = self.continued.evaluation
            return Counter(earlier.order.prompts[:: earlier.frozen_policy.votes_each])
        counts = ordering.traffic(self.workload.replay_set)
        if self.workload.incumbent.answers_before_id:
            old = self.workload.incumbent.runs.get().answers.values_list("prompt", flat=True)
            return Counter({prompt: counts[prompt] for prompt in old.order_by("prompt")}) & counts
        for added in self.added_sets:
            counts += ordering.further_traffic(counts, added)
        if self.is_screening:  # always the same, so that the default answers them only once
            chance = Random(self.workload.replay_set.sha256)
            return ordering.sample(counts, screening.MOST_PROMPTS, chance)
        return counts

    @cached_property
    def prompt_tokens(self) -> int:
        size = self.workload.replay_set.prompts.aggregate(mean=Avg("size"))["mean"]
        return math.ceil(size / BYTES_PER_TOKEN)

    @cached_property
    def keeps_judge_dropped(self) -> bool:
        """Whether the contests that go on do so without a judge, where theirs was dropped.

        Another judge, or one with new instructions, gets its chance. But not where several
        contests go on: their blocks may differ, and the new order can follow only one's.
        """
        if len(self.earlier) != 1:
            return True
        (earlier,) = self.earlier.values()
        told = earlier.evaluation.briefings.filter(instructions=instructions_of(self.workload))
        return earlier.evaluation.judge == self.judge and told.exists()

    def judge_dropped_at(self, challenger: Arm) -> int | None:
        earlier = self.earlier.get(challenger)
        dropped_at = earlier.contest.judge_dropped_at if earlier else None
        return dropped_at if dropped_at and self.keeps_judge_dropped else None

    def draw_order(self, evaluation: Evaluation, seed: int | str | None) -> Order:
        """The order for this evaluation. Neither need be stored."""
        order, policy = Order(evaluation=evaluation), self.frozen_policy
        order.screened = self._screened(evaluation)
        if self.continued:
            continuing.follow_order(
                order, self.continued, keeps_judge_dropped=self.keeps_judge_dropped
            )
            return order
        if seed is None and policy.decided_by == "judge":
            # No reviewer can come to recognise the incumbent's answers, so one order may serve
            # every such evaluation of the set, and the incumbent is paid for only once.
            seed = self.replay_set.sha256
        ordering.add_batch(order, ordering.shuffle(self.traffic, policy.repeats, seed))
        return order

    def _screened(self, evaluation: Evaluation) -> int:
        """Prompts that have screened never count in a test, and none that has counted screens."""
        each = self.frozen_policy.votes_each
        if self.continued:
            earlier = self.continued.evaluation
            if earlier.order.screened or self.continued.has_evidence:
                return each * earlier.order.screened // earlier.frozen_policy.votes_each
        if not (evaluation.is_race and self.judge):
            return 0
        return each * screened_draws(ordering.draw_count(self.traffic))

    def run_for(self, arm: Arm) -> Run:
        """The run whose answers the arm is judged on. A new one is stored."""
        if earlier := self.run_to_check(arm):
            return version_checks.stand_in_for(earlier)
        fixed = None if arm.capabilities.is_application else self._fixed_run(arm)
        return fixed or current_run(arm, self.replay_set, self.frozen_policy.valid_days)

    def reused_run(self, arm: Arm) -> Run | None:
        """What `run_for` would give, if that exists already."""
        return None if arm.capabilities.is_application else self._earlier_run(arm)

    @cached_property
    def reused_runs(self) -> dict[Arm, Run | None]:
        return {arm: self.reused_run(arm) for arm in self.arms}

    @cached_property
    def stored_outcomes(self) -> dict[Arm, dict[Slot, str]]:
        """Those of each arm's answers that will be reused."""
        by_run = {run.pk: dict[Slot, str]() for run in self.reused_runs.values() if run}
        done = Answer.objects.filter(run__in=by_run).exclude(outcome="")
        for run_id, prompt, repeat, outcome in done.values_list(
            "run", "prompt", "repeat", "outcome"
        ):
            by_run[run_id][prompt, repeat] = outcome
        return {arm: by_run[run.pk] if run else {} for arm, run in self.reused_runs.items()}

    def run_to_check(self, arm: Arm) -> Run | None:
        """An application's run that will be reused, if it still states that run's version."""
        run = self._earlier_run(arm) if arm.capabilities.is_application else None
        return run if run and run.model_version else None

    def _earlier_run(self, arm: Arm) -> Run | None:
        if fixed := self._fixed_run(arm):
            return fixed
        run = arm.runs.filter(replay_set=self.replay_set, reusable=True).first()
        return run if run and worth_reusing(run, self.frozen_policy.valid_days) else None

    def _fixed_run(self, arm: Arm) -> Run | None:
        """The arm's uploaded answers, or those that earlier votes were cast on."""
        if not arm.capabilities.can_be_called:
            return arm.runs.get(replay_set=self.replay_set)
        is_incumbent = arm == self.workload.incumbent
        earlier = self.continued if is_incumbent else self.earlier.get(arm)
        if earlier and continuing.keeps_answers(earlier):
            return earlier.evaluation.incumbent_run if is_incumbent else earlier.contest.run
        return None

    def check(self) -> None:
        require_usable(self.workload.replay_set)
        if not 1 <= len(self.challengers) <= MOST_CHALLENGERS:
            raise ValidationError({"challengers": f"Choose 1 to {MOST_CHALLENGERS} challengers."})
        if self.workload.incumbent in self.challengers:
            raise ValidationError({"challengers": f"{self.workload.incumbent} is the default."})
        self._refuse_arms_kept_apart()
        if len(set(self.challengers)) < len(self.challengers):
            raise ValidationError({"challengers": "A model is listed twice."})
        if self.frozen_policy.decided_by == "judge" and self.judge is None:
            raise ValidationError({"judge": "The judge decides under this policy, so choose one."})
        if self.judge and not self.judge.capabilities.can_judge:
            raise ValidationError({"judge": f"{self.judge} is not a model, so it can't judge."})
        if strangers := [arm for arm, repeats in self.uploaded_repeats.items() if not repeats]:
            message = f"The answers of {strangers[0]} were uploaded for another prompt set."
            raise ValidationError({"challengers": message})
        if not self.traffic:
            raise ValidationError({"workload": "Its prompt set has no prompt to replay."})
        missing_metadata.refuse_misspelt(self.applications, self.replay_set)
        if (cap := self.frozen_policy.spend_cap_usd) is not None:
            check_cap(cap, [arm.pk for arm in self.called_arms])

    def _refuse_arms_kept_apart(self) -> None:
        if not self.is_check and any(
            a.provider.check_token_id or a.provider.code for a in self.arms
        ):
            raise ValidationError(
                {"challengers": "An application that a check brought is only for checks."}
            )
        if old := next((a for a in self.arms if a.answers_before_id and a != self.incumbent), None):
            message = f"{old} holds old answers, only to show whether that model got worse."
            raise ValidationError({"challengers": message})


def rematch(verdict: Verdict) -> Proposal:
    """The same contest on today's models. A promoted challenger meets its predecessor.

    That of a check or a run-off gets a full evaluation, under the workload's own policy.
    """
    evaluation = verdict.evaluation
    workload = Workload.objects.get(pk=evaluation.workload_id)
    promoted = verdict.challenger_id == workload.incumbent_id
    challenger = verdict.incumbent if promoted else verdict.challenger
    # Prompts that were added to a set which the workload has since given up go with that set.
    same_set = workload.replay_set_id == evaluation.replay_set_id
    added = list(evaluation.added_sets.order_by("pk")) if same_set else []
    policy = evaluation.policy if evaluation.can_promote else {}
    return Proposal(workload, [challenger], evaluation.judge, policy, added)
