"""Starting, pausing, resuming and cancelling evaluations."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone

from accounts import audit
from accounts.models import User
from common import locks
from common.errors import Conflict
from judging.evaluations import ordering
from judging.evaluations.advance import KIND, sync_calls
from judging.evaluations.call_costs import CallCosts
from judging.evaluations.proposal import Proposal
from judging.gates import growth
from judging.judge import services as judge_services
from judging.latency.bursts import wants_samples
from judging.models import Notice, RecheckSchedule, Verdict
from judging.verdicts import skips
from judging.verdicts.causes import Cause
from judging.verdicts.refresh import catch_up, current_verdicts, lock_evaluation, refresh
from judging.verdicts.requests import request_for_coming_prices, request_refresh, standing_with
from models_registry import jobs
from models_registry.arms import show_in_lists
from models_registry.controls import Controls
from models_registry.models import Arm, Job
from replay_sets.models import ReplaySet
from reviews import pairs
from reviews.acceptance import rules as acceptance_rules
from reviews.answers import lock_runs
from reviews.models import Contest, Evaluation, Workload
from reviews.policy import parse_policy
from reviews.workloads import require_usable

SECOND_CLICK = timedelta(seconds=5)


@locks.administering()
def start(proposal: Proposal, actor: User | None, *, seed: int | str | None = None) -> Evaluation:
    proposal = _locked(proposal)
    workload = proposal.workload
    proposal.check()
    policy = proposal.frozen_policy
    evaluation = Evaluation.objects.create(
        workload=proposal.workload,
        is_check=proposal.is_check,
        is_screening=proposal.is_screening,
        is_run_off=proposal.is_run_off,
        replay_set=proposal.replay_set,
        incumbent_run=proposal.run_for(proposal.workload.incumbent),
        judge=proposal.judge,
        policy=policy.model_dump(),
        guidelines=workload.guidelines,
        shown_metadata=workload.shown_metadata,
        job=jobs.start(KIND, spend_cap_usd=policy.spend_cap_usd, code=proposal.code_by_provider),
        created_by=actor,
        challenger_count=len(proposal.challengers),
        prompt_count=len(proposal.traffic),
    )
    for arm in proposal.applications:  # verdicts on a function's earlier code go stale
        if code := proposal.code.get(str(arm.pk)):
            same = {"evaluation__job__code__contains": {str(arm.provider_id): code}}
            request_refresh(standing_with(arm.pk).exclude(**same), Cause.NEW_VERSION)
    if not proposal.is_check:
        show_in_lists([*proposal.arms, proposal.judge])
    if actor:  # who could read of them in the plan
        schedules = [RecheckSchedule(arm=arm) for arm in proposal.rechecked_arms]
        RecheckSchedule.objects.bulk_create(schedules, ignore_conflicts=True)
    ordering.store(proposal.draw_order(evaluation, seed))
    continued = proposal.continued
    evaluation.added_sets.set(
        continued.evaluation.added_sets.all() if continued else proposal.added_sets
    )
    priced_out = CallCosts(proposal).priced_out
    verdicts = [
        _add_challenger(evaluation, challenger, proposal, priced_out=challenger in priced_out)
        for challenger in proposal.challengers
    ]
    judge_services.attach_briefing(evaluation, actor)
    acceptance_rules.freeze(evaluation)
    pairs.ask_sample(evaluation, [verdict.contest for verdict in verdicts])
    started = [refresh(verdict.pk, Cause.STARTED) for verdict in verdicts]
    _, evaluation.answers_total = sync_calls(evaluation, started)
    evaluation.save(update_fields=["answers_total"])
    audit.record(
        actor,
        "evaluation.started",
        evaluation,
        workload=str(workload),
        challengers=[str(arm) for arm in proposal.challengers],
        policy=policy.model_dump(exclude_defaults=True),
    )
    return evaluation


@locks.administering()
def start_once(proposal: Proposal, actor: User) -> Evaluation:
    """If the very same contest is under way, even paused, that one: no call or vote is wasted."""
    if proposal.code:  # no digest can tell that two processes' functions are the very same
        return start(proposal, actor)
    proposal = _locked(proposal)
    workload = proposal.workload
    alike = workload.evaluations.filter(
        is_check=False,
        job__status__in=jobs.UNFINISHED,
        replay_set__sha256=workload.replay_set.sha256,
        guidelines=workload.guidelines,
        shown_metadata=workload.shown_metadata,
        incumbent_run__arm=workload.incumbent_id,
        judge=proposal.judge,
        policy=proposal.frozen_policy.model_dump(),
        frozen_rules__rules=acceptance_rules.current(workload).pk,
    )
    if proposal.judge:
        alike = alike.filter(briefings=judge_services.current_briefing(workload, actor))
    wanted = {(arm.pk, "") for arm in proposal.challengers}
    for evaluation in alike:
        standing = current_verdicts(evaluation=evaluation).values_list("challenger", "stale_reason")
        if set(standing) == wanted and not (
            proposal.applications and _may_hold_old_code(evaluation)
        ):
            return evaluation
    return start(proposal, actor)


def _may_hold_old_code(evaluation: Evaluation) -> bool:
    """Whether an application has answered in it, unless this start is only a second click."""
    calls = evaluation.job.calls.filter(arm__in=Arm.objects.applications())
    is_new = timezone.now() - evaluation.created_at < SECOND_CLICK
    return calls.exclude(outcome="").exists() and not (is_new and calls.filter(outcome="").exists())


def _locked(proposal: Proposal) -> Proposal:
    """With its workload as it is now, so that the incumbent is still the incumbent."""
    workload = Workload.objects.select_for_update(no_key=True).get(pk=proposal.workload.pk)
    proposal = replace(proposal, workload=workload)
    lock_runs(arm.pk for arm in proposal.arms)
    return proposal


def _lock_and_catch_up(evaluation: Evaluation) -> None:
    lock_evaluation(evaluation.pk)
    catch_up(evaluation=evaluation)
    evaluation.refresh_from_db()
    evaluation.frozen_policy = parse_policy(evaluation.policy)


def _add_challenger(
    evaluation: Evaluation, challenger: Arm, proposal: Proposal, priced_out: bool
) -> Verdict:
    earlier = proposal.earlier.get(challenger)
    contest = Contest.objects.create(
        evaluation=evaluation,
        run=proposal.run_for(challenger),
        continues_id=(earlier.contest.continues_id or earlier.contest_id) if earlier else None,
        alpha_share=_inherited_share(evaluation, earlier),
        judge_dropped_at=proposal.judge_dropped_at(challenger),
        stage=growth.first_stage(evaluation.order, makes_calls=bool(proposal.called_arms)),
        priced_out=priced_out,
    )
    verdict = Verdict.objects.create(
        contest=contest,
        evaluation=evaluation,
        challenger=challenger,
        incumbent=evaluation.workload.incumbent,
        place=Verdict.Place.SCREENING if evaluation.is_race else Verdict.Place.FULL_TEST,
        expires_at=earlier.expires_at if earlier else None,  # old votes expire no later
    )
    request_for_coming_prices(verdict)
    return verdict


def _inherited_share(evaluation: Evaluation, earlier: Verdict | None) -> float | None:
    """The best of a race may only have been lucky, so it keeps its share when it goes on alone."""
    share = earlier.contest.alpha_share if earlier else None
    return share if evaluation.is_race else share and min(share, 1 / evaluation.challenger_count)


@locks.administering()
def add_prompts(evaluation: Evaluation, replay_set: ReplaySet, actor: User) -> int:
    """Lengthen the order with the set's new prompts, keeping the evidence. Returns how many."""
    _refuse_screening(evaluation)
    jobs.wait_for_advance(evaluation.job_id)
    lock_runs(run.arm_id for run in evaluation.runs)
    _lock_and_catch_up(evaluation)
    # Before any of its calls is taken up, since the engine may be about to pause it.
    list(Job.objects.select_for_update(no_key=True).filter(pk=evaluation.job_id))
    replay_set.refresh_from_db()
    require_usable(replay_set)
    order = evaluation.order
    live = [v for v in evaluation.verdicts.select_related("contest__run") if not v.eliminated]
    wanted = any(verdict.decision != Verdict.Decision.PROMOTE for verdict in live)
    if evaluation.job.status == Job.Status.CANCELLED or not wanted:
        raise Conflict("No verdict of this evaluation is waiting for more prompts.")
    arms = [arm for v in evaluation.verdicts.all() for arm in (v.challenger, v.incumbent)]
    if not all(arm.capabilities.can_be_called for arm in arms):
        raise Conflict("Uploaded answers don't cover more prompts. Upload answers to a larger set.")
    for run in evaluation.runs:
        if run.arm.capabilities.is_application and not run.model_version:
            raise Conflict(
                f"{run.arm} has stated no version, so its code may have changed since its earlier"
                " answers. Start a new evaluation on a set that holds all the prompts."
            )
    known = set(order.prompts)
    traffic = ordering.further_traffic(known, replay_set)
    if not (new := traffic.keys() - known):
        raise ValidationError({"replay_set": "The evaluation has all of its prompts already."})
    ordering.add_batch(order, ordering.shuffle(traffic, evaluation.frozen_policy.repeats))
    ordering.store(order)
    evaluation.prompt_count = len(set(order.prompts))
    evaluation.save(update_fields=["prompt_count"])
    evaluation.added_sets.add(replay_set)
    # The gates of a challenger that is out have had their say.
    pairs.ask_sample(evaluation, contests := [verdict.contest for verdict in live])
    Contest.objects.filter(pk__in=[each.pk for each in contests]).update(sample_ended=False)
    for verdict in live:
        refresh(verdict.pk, Cause.PROMPTS_ADDED)
    jobs.reopen(evaluation.job)
    audit.record(
        actor, "evaluation.extended", evaluation, replay_set=str(replay_set), prompts=len(new)
    )
    return len(new)


def _refuse_screening(evaluation: Evaluation) -> None:
    if evaluation.is_screening:
        raise Conflict("The workload's watch runs this screening, within its monthly budget.")


def still_samples(evaluation: Evaluation) -> bool:
    """Whether it has finished, but goes on paying for a waived latency gate's samples."""
    finished = evaluation.job.status == Job.Status.FINISHED
    return finished and any(map(wants_samples, evaluation.verdicts.all()))


class EvaluationControls(Controls):
    audited_as = "evaluation"
    subject: Evaluation

    def job(self) -> Job:
        return Job.objects.get(evaluation=self.subject.pk)

    def job_to_pause_or_resume(self) -> Job:
        _refuse_screening(self.subject)
        return self.job()

    def apply_changes(self, job: Job, changes: dict[str, Any]) -> dict[str, Any]:
        """Take new caps or a new cost route, and lift whatever was waiting for an admin."""
        evaluation = self.subject
        judge_services.ask_again(evaluation)
        _lock_and_catch_up(evaluation)
        self._dismiss_calls_to_resume()
        evaluation.frozen_policy = parse_policy(evaluation.policy | changes)
        evaluation.policy = evaluation.frozen_policy.model_dump()
        evaluation.save(update_fields=["policy"])
        for verdict in evaluation.verdicts.all():
            skips.allow_more(verdict)
            if verdict.awaits_admin or changes.keys() & {"cost_route", "vote_cap"}:
                refresh(verdict.pk, Cause.RESUMED)
        job.spend_cap_usd = evaluation.frozen_policy.spend_cap_usd
        job.save(update_fields=["spend_cap_usd"])
        return changes

    def arm_ids(self, job: Job) -> list[int]:
        evaluation = self.subject
        arms = [run.arm for run in evaluation.runs]
        judges = [evaluation.judge, evaluation.frozen_rules.rules.judge]
        return [arm.pk for arm in [*arms, *judges] if arm and arm.capabilities.can_be_called]

    def stop(self, actor: User) -> bool:
        self.subject.refresh_from_db()
        self._dismiss_calls_to_resume()
        if still_samples(self.subject):
            jobs.reopen(self.job())
        return self.job().status != Job.Status.CANCELLED and super().stop(actor)

    def _dismiss_calls_to_resume(self) -> None:
        urls = [each.get_absolute_url() for each in self.subject.verdicts.filter(awaits_admin=True)]
        Notice.objects.filter(kind="qualifies", url__in=urls).update(dismissed=True)
