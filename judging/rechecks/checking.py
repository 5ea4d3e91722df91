"""Running one recheck, and acting on what it finds."""

from collections import Counter
from itertools import cycle, islice
from random import randint
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.urls import reverse
from django.utils import timezone

from accounts import audit
from accounts.models import User
from common import locks
from common.bulk import insert_rows
from common.phrases import counted_as
from judging.models import Recheck, RecheckAnswer
from judging.notifications.notices import tell_admins
from judging.rechecks import material
from judging.rechecks.material import Material
from judging.stats import model_change
from judging.stats.model_change import Answers
from models_registry import jobs
from models_registry.engine import versions
from models_registry.models import Arm, Call, Job
from models_registry.wire.types import Outcome, Request
from replay_sets.purging import erase_calls
from replay_sets.signals import prompt_purged
from reviews.answers import latest_change
from reviews.arm_requests import application_request, request_for

KIND = "recheck"  # of the job, and its calls' purpose
BUDGET_STEPS = 100  # in tokens
NO_ANSWER = [Outcome.EMPTY, Outcome.REFUSED]
MANY_MORE, MOSTLY = 0.25, 0.6  # rises in a share of the answers
Result = Recheck.Result


@locks.administering()
def recheck_now(arm: Arm, actor: User) -> Recheck:
    """If one is running, that one."""
    if running := arm.rechecks.filter(result="").first():
        return running
    chosen = material.material_for(arm)
    _, cap = chosen.cost_and_cap()
    audit.record(actor, "arm.rechecked", arm)
    return start(chosen, cap)


def start(chosen: Material, cap_usd: float | None, *, is_scheduled: bool = False) -> Recheck:
    recheck = Recheck.objects.create(
        arm=chosen.arm,
        job=jobs.start(KIND, spend_cap_usd=cap_usd),
        replay_set_id=chosen.replay_set_id,
        run_id=chosen.run_id,
        since_id=chosen.since_id,
        is_scheduled=is_scheduled,
    )
    prompts = list(islice(cycle(chosen.prompts), Recheck.CALLS))
    calls = jobs.enqueue(recheck.job, chosen.arm, KIND, list(range(len(prompts))))
    insert_rows(RecheckAnswer, {"call_id": calls, "prompt_id": prompts}, recheck=recheck)
    if not chosen.arm.capabilities.is_application:
        budgets = [Call(pk=call, budget=_unusual_budget(chosen.arm)) for call in calls]
        Call.objects.bulk_update(budgets, ["budget"])
    return recheck


def _unusual_budget(arm: Arm) -> int:
    """A gateway's cache of whole answers would hide a change, and look like one when it expires.

    Another completion budget gets past it, and the model reads the same prompt. A small budget is
    raised, since a lower one would cut more answers than before.
    """
    step = randint(1, BUDGET_STEPS)
    if arm.budget < 20 * BUDGET_STEPS and not arm.budget_cap:
        return arm.budget + step
    return arm.budget - step % (arm.budget // 20 + 1)


@jobs.builds(KIND, is_dispensable=lambda job: True, repeatable=True)
def recheck_requests(call_ids: list[int]) -> dict[int, Request]:
    """The very requests that the stored answers had. A nonce against caches would be a change."""
    asked = RecheckAnswer.objects.filter(call__in=call_ids)
    requests = {}
    for each in asked.select_related("prompt", "recheck__arm__provider"):
        arm = each.recheck.arm
        build = application_request if arm.capabilities.is_application else request_for
        requests[each.call_id] = build(each.prompt, arm.system_prompt)
    return requests


@jobs.advances(KIND)
@transaction.atomic
def advance(job: Job) -> None:
    """A job that pauses is not resumed: the next recheck takes its place."""
    if job.status == Job.Status.RUNNING and jobs.open_calls(job).exists():
        return
    if recheck := Recheck.objects.filter(job=job, result="").first():
        recheck.result, recheck.summary = _conclude(recheck, job)
        recheck.finished_at = timezone.now()
        recheck.save(update_fields=["result", "summary", "finished_at"])
        _forget_unneeded(recheck)
        _tell_of_first_failure(recheck)
    if job.status == Job.Status.PAUSED:
        jobs.cancel(job)
    else:
        jobs.finish(job)


def _conclude(recheck: Recheck, job: Job) -> tuple[Result, str]:
    stated = recheck.arm.versions.order_by("pk").last()
    checks = material.answers_of(
        material.compared_rechecks(recheck), stated.version if stated else ""
    )
    if (change := latest_change(recheck.arm_id)) and change.first_seen >= recheck.created_at:
        return Result.CHANGED, f"It now states version {change.version or '(none)'}."
    complete = sum(map(len, checks[-1].values()))
    if 2 * complete < Recheck.CALLS or len(checks[-1]) < model_change.FEWEST_PROMPTS:
        answers = counted_as(complete, "complete answer")
        return Result.FAILED, f"It got {answers}, too few to compare. {_trouble(job)}".strip()
    stored = material.stored_answers(recheck)
    if outage := _signs_of_outage(recheck, [stored, *checks[:-1]], checks[-1]):
        return Result.FAILED, f"{outage} That is an outage, or a change for the worse."
    if not (recheck.run_id or recheck.since_id):
        return Result.RECORDED, "These are its first since the change. Later ones go by them."
    found = model_change.look_for_change(stored, checks, seed=recheck.pk)
    if not found:
        return (
            Result.UNCHANGED,
            f"Its {complete} complete answers, of {Recheck.CALLS}, show no change.",
        )
    versions.note_silent_change(recheck.arm_id)
    where = "this recheck" if found.checks == 1 else f"the last {found.checks} rechecks"
    return Result.CHANGED, f"Its answers in {where} differ from the earlier ones, beyond chance."


def _signs_of_outage(recheck: Recheck, earlier: list[Answers], latest: Answers) -> str:
    """A provider in trouble may answer with nothing, or with one message. That is no new model."""
    unanswered = recheck.answers.filter(call__outcome__in=NO_ANSWER).count()
    before = material.earlier_outcomes(recheck)
    usual = sum(outcome in NO_ANSWER for outcome in before) / max(len(before), 1)
    if before and unanswered >= Recheck.CALLS * (usual + MANY_MORE):
        return f"It gave no answer in {unanswered} of {Recheck.CALLS} calls, far more than before."
    if any(earlier) and _share_alike([latest]) >= _share_alike(earlier) + MOSTLY:
        return "It gave one and the same answer to most of the prompts, unlike before."
    return ""


def _share_alike(batches: list[Answers]) -> float:
    texts = Counter(text for batch in batches for each in batch.values() for text in each)
    return max(texts.values()) / texts.total()


def _trouble(job: Job) -> str:
    if job.reason:
        return job.reason
    failed = job.calls.filter(purpose=KIND).exclude(outcome=Outcome.OK).order_by("pk").last()
    return (failed.detail or f"The last failure was “{failed.outcome}”.") if failed else ""


def _tell_of_first_failure(recheck: Recheck) -> None:
    if not (recheck.is_scheduled and recheck.result == Result.FAILED):
        return
    before = recheck.arm.rechecks.filter(pk__lt=recheck.pk).order_by("pk").last()
    if not (before and before.is_scheduled and before.result == Result.FAILED):
        tell_admins(
            "recheck_failed",
            f"{recheck.arm} could not be rechecked, so a change of model would go unseen."
            f" {recheck.summary}",
            reverse("arm_rechecks", args=[recheck.arm_id]),
        )


def _forget_unneeded(recheck: Recheck) -> None:
    """So that years of rechecks keep a few hundred answers. The jobs' bills stay."""
    answers = RecheckAnswer.objects.filter(recheck__arm=recheck.arm_id)
    if recheck.result == Result.FAILED:
        answers = answers.filter(recheck__result=Result.FAILED).exclude(recheck=recheck)
    else:
        answers = answers.exclude(recheck__in=material.compared_rechecks(recheck))
    Call.objects.filter(recheck_answer__in=answers, driver=None).delete()


@receiver(prompt_purged)
def erase_answers(prompt_ids: list[int], **_: Any) -> int:
    return erase_calls(Call.objects.filter(recheck_answer__prompt__in=prompt_ids))
