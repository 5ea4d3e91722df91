"""Starting, pausing, resuming and cancelling evaluations."""

import random
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import TextField
from django.db.models.functions import MD5, Cast, Concat

from accounts import audit
from accounts.errors import Conflict
from accounts.models import User
from judging.evaluations.advance import KIND, follow_verdicts
from judging.judge import services as judge_services
from judging.latency.bursts import wants_samples
from judging.models import Verdict
from judging.stats.rule import cut_blocks
from judging.verdicts.refresh import refresh
from models_registry import jobs
from models_registry.models import Arm, Job
from reviews import pairs
from reviews.answers import current_run
from reviews.checks import rules as acceptance_rules
from reviews.models import Contest, Evaluation, Order, Prompt, ReplaySet, Run, Workload
from reviews.policy import Policy, parse_policy
from reviews.signals import evaluation_started
from reviews.uploads.services import uploaded_repeats
from reviews.workloads import require_usable

MOST_CHALLENGERS = 12


@dataclass
class Proposal:
    """An evaluation that has not started. `policy` holds what differs from the workload's."""

    workload: Workload
    challengers: list[Arm]
    judge: Arm | None = None
    policy: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def rules(self) -> Policy:
        rules = parse_policy(self.workload.policy | self.policy)
        repeats = min([rules.repeats, *filter(None, self.uploaded.values())])
        return rules.model_copy(update={"repeats": repeats})

    @cached_property
    def uploaded(self) -> dict[Arm, int]:
        """The arms whose answers were uploaded, and how many repeats each has."""
        replay_set = self.workload.replay_set
        return {arm: uploaded_repeats(arm, replay_set) for arm in self.arms if arm.uploaded}

    @property
    def arms(self) -> list[Arm]:
        return [self.workload.incumbent, *self.challengers]

    @cached_property
    def prompt_ids(self) -> list[int]:
        return usable_prompts(self.workload.replay_set)

    def check(self) -> None:
        require_usable(self.workload.replay_set)
        if not 1 <= len(self.challengers) <= MOST_CHALLENGERS:
            raise ValidationError({"challengers": f"Choose 1 to {MOST_CHALLENGERS} challengers."})
        if self.workload.incumbent in self.challengers:
            raise ValidationError({"challengers": f"{self.workload.incumbent} is the incumbent."})
        if len(set(self.challengers)) < len(self.challengers):
            raise ValidationError({"challengers": "An arm is listed twice."})
        if self.rules.decided_by == "judge" and self.judge is None:
            raise ValidationError({"judge": "The judge decides under this policy, so choose one."})
        if self.judge and self.judge.uploaded:
            raise ValidationError({"judge": f"{self.judge} can't be called, so it can't judge."})
        if strangers := [arm for arm, repeats in self.uploaded.items() if not repeats]:
            message = f"The answers of {strangers[0]} were uploaded for another replay set."
            raise ValidationError({"challengers": message})
        if not self.prompt_ids:
            raise ValidationError({"workload": "Its replay set has no prompt to replay."})


def usable_prompts(replay_set: ReplaySet) -> list[int]:
    return list(replay_set.prompts.filter(purged=False).order_by("pk").values_list("pk", flat=True))


@transaction.atomic
def start(proposal: Proposal, actor: User | None, *, seed: int | str | None = None) -> Evaluation:
    # Under the lock that promotions take, so that the incumbent is still the incumbent.
    workload = Workload.objects.select_for_update(no_key=True).get(pk=proposal.workload.pk)
    proposal.workload = workload
    proposal.check()
    rules = proposal.rules
    evaluation = Evaluation.objects.create(
        workload=workload,
        replay_set=workload.replay_set,
        incumbent_run=_run(workload.incumbent, workload.replay_set),
        judge=proposal.judge,
        policy=rules.model_dump(),
        job=jobs.start(KIND, spend_cap_usd=rules.spend_cap_usd),
        created_by=actor,
        challenger_count=len(proposal.challengers),
        prompt_count=len(proposal.prompt_ids),
    )
    _draw_order(evaluation, proposal.prompt_ids, seed)
    verdicts = [_enter(evaluation, challenger) for challenger in proposal.challengers]
    judge_services.brief(evaluation, actor)
    evaluation_started.send(Evaluation, evaluation=evaluation)
    pairs.ask_sample(evaluation)
    _, evaluation.answers_total = follow_verdicts(evaluation, [refresh(v.pk) for v in verdicts])
    evaluation.save(update_fields=["answers_total"])
    audit.record(
        actor,
        "evaluation.started",
        evaluation,
        workload=str(workload),
        challengers=[str(arm) for arm in proposal.challengers],
        policy=rules.model_dump(exclude_defaults=True),
    )
    return evaluation


@transaction.atomic
def start_once(proposal: Proposal, actor: User) -> Evaluation:
    """For a button: if the very same contest is running, that one, so that no vote is wasted."""
    workload = Workload.objects.select_for_update(no_key=True).get(pk=proposal.workload.pk)
    alike = workload.evaluations.filter(
        job__status=Job.Status.RUNNING,
        replay_set=workload.replay_set_id,
        incumbent_run__arm=workload.incumbent_id,
        judge=proposal.judge,
        policy=proposal.rules.model_dump(),
        frozen_rules__rules=acceptance_rules.current(workload).pk,
    )
    if proposal.judge:
        alike = alike.filter(briefings=judge_services.current_briefing(workload, actor))
    wanted = {(arm.pk, "") for arm in proposal.challengers}
    for evaluation in alike:
        if set(evaluation.verdicts.values_list("challenger", "stale_reason")) == wanted:
            return evaluation
    return start(proposal, actor)


def _run(arm: Arm, replay_set: ReplaySet) -> Run:
    return arm.runs.get(replay_set=replay_set) if arm.uploaded else current_run(arm, replay_set)


def _enter(evaluation: Evaluation, challenger: Arm) -> Verdict:
    run = _run(challenger, evaluation.replay_set)
    return Verdict.objects.create(
        contest=Contest.objects.create(evaluation=evaluation, run=run),
        evaluation=evaluation,
        challenger=challenger,
        incumbent=evaluation.workload.incumbent,
    )


def _draw_order(evaluation: Evaluation, prompt_ids: list[int], seed: int | str | None) -> None:
    rules = evaluation.rules
    if seed is None and rules.decided_by == "judge":
        # No reviewer can come to recognise the incumbent's answers, so one order may serve
        # every such evaluation of the set, and the incumbent is paid for only once.
        seed = evaluation.replay_set.sha256
    order = Order(evaluation=evaluation, prompts=[], repeats=[], blocks=[])
    order.sample = min(rules.sample, len(prompt_ids))
    order.repeated = order.sample if rules.stop_early else len(prompt_ids)
    lengthen(order, prompt_ids, random.Random(seed))


def lengthen(order: Order, prompt_ids: list[int], chance: random.Random) -> None:
    """Add these prompts to the end of the order: shuffled, each with a repeat, cut into blocks."""
    evaluation = order.evaluation
    rules = evaluation.rules
    assisted = evaluation.judge_id is not None and rules.decided_by == "humans"
    first_block = order.blocks[-1] + 1 if order.blocks else 0
    order.prompts += chance.sample(prompt_ids, len(prompt_ids))
    order.repeats += [chance.randrange(rules.repeats) for _ in prompt_ids]
    order.blocks += [
        first_block + b for b in cut_blocks(len(prompt_ids), rules.max_block, assisted)
    ]
    order.save()


def rematch(verdict: Verdict) -> Proposal:
    """The same contest on today's models. A promoted challenger meets its predecessor."""
    evaluation = verdict.evaluation
    workload = Workload.objects.get(pk=evaluation.workload_id)
    promoted = verdict.challenger_id == workload.incumbent_id
    challenger = verdict.incumbent if promoted else verdict.challenger
    return Proposal(workload, [challenger], evaluation.judge, evaluation.policy)


@transaction.atomic
def add_prompts(evaluation: Evaluation, replay_set: ReplaySet, actor: User) -> int:
    """Lengthen the order with the set's new prompts, keeping the evidence. Returns how many."""
    require_usable(replay_set)
    order = evaluation.order = Order.objects.select_for_update().get(evaluation=evaluation)
    wanted = evaluation.verdicts.filter(decision__in=["pending", "inconclusive"]).exists()
    if evaluation.job.status == Job.Status.CANCELLED or not wanted:
        raise Conflict("No verdict of this evaluation is waiting for more prompts.")
    if any(arm.uploaded for v in evaluation.verdicts.all() for arm in (v.challenger, v.incumbent)):
        raise Conflict("An uploaded arm can't answer more prompts. Upload answers to a larger set.")
    request = MD5(
        Concat(*(Cast(name, TextField()) for name in ("messages", "tools", "response_format")))
    )
    prompts = Prompt.objects.annotate(request=request)
    known = set(
        prompts.filter(pk__in=pairs.first_prompts(evaluation, len(order.prompts))).values_list(
            "request", flat=True
        )
    )
    offered = prompts.filter(pk__in=usable_prompts(replay_set)).values_list("pk", "request")
    new = [pk for pk, request in offered if request not in known]
    if not new:
        raise ValidationError({"replay_set": "The evaluation has all of its prompts already."})
    lengthen(order, new, random.Random())
    evaluation.prompt_count = len(order.prompts)
    evaluation.save(update_fields=["prompt_count"])
    evaluation.added_sets.add(replay_set)
    for verdict_id in evaluation.verdicts.values_list("pk", flat=True):
        refresh(verdict_id, gates="none")
    jobs.reopen(evaluation.job)
    audit.record(
        actor, "evaluation.extended", evaluation, replay_set=str(replay_set), prompts=len(new)
    )
    return len(new)


@transaction.atomic
def pause(evaluation: Evaluation, actor: User) -> None:
    job = evaluation.job
    if job.status == Job.Status.PAUSED:
        return
    if job.status != Job.Status.RUNNING or not jobs.pause(job, f"Paused by {actor}."):
        raise Conflict(f"It is {job.status}, so it can't be paused.")
    audit.record(actor, "evaluation.paused", evaluation)


@transaction.atomic
def resume(evaluation: Evaluation, actor: User, changes: dict[str, Any]) -> None:
    """Carry on, with a new spend cap or cost route if `changes` holds one."""
    evaluation.rules = parse_policy(evaluation.policy | changes)
    evaluation.policy = evaluation.rules.model_dump()
    evaluation.save(update_fields=["policy"])
    for verdict in evaluation.verdicts.all():
        if verdict.held or "cost_route" in changes:
            refresh(verdict.pk, reopen=True)
    judge_services.ask_again(evaluation)
    Job.objects.filter(pk=evaluation.job_id).update(spend_cap_usd=evaluation.rules.spend_cap_usd)
    jobs.resume(evaluation.job)
    audit.record(actor, "evaluation.resumed", evaluation, **changes)


def still_samples(evaluation: Evaluation) -> bool:
    """Whether it has finished, but goes on paying for a waived latency gate's samples."""
    finished = evaluation.job.status == Job.Status.FINISHED
    return finished and any(map(wants_samples, evaluation.verdicts.all()))


@transaction.atomic
def cancel(evaluation: Evaluation, actor: User) -> None:
    if still_samples(evaluation):
        jobs.reopen(evaluation.job)
    if evaluation.job.status != Job.Status.CANCELLED:
        jobs.cancel(evaluation.job)
        audit.record(actor, "evaluation.cancelled", evaluation)
