"""Did it get worse? A run-off of a changed model against its own old answers.

Those are copied into an arm that is never called, as uploaded answers are, so they cost nothing.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Min, Q, QuerySet
from django.dispatch import receiver

from accounts.models import User
from common import locks
from common.errors import Conflict
from judging.evaluations import services
from judging.evaluations.follow_ups import RUN_OFF
from judging.evaluations.plan import Plan, plan
from judging.evaluations.proposal import Proposal
from judging.judge.services import judge_of
from judging.models import Recheck, Verdict
from judging.notifications.notices import tell_admins
from judging.signals import decision_changed
from judging.verdicts.refresh import current_verdicts
from models_registry.models import Arm, ModelVersion
from models_registry.naming import free_name
from models_registry.wire.types import Outcome
from reviews.answers import latest_change
from reviews.models import Answer, Evaluation, Run, Workload
from reviews.uploads.services import uploads_provider

# "Yes" needs a win rate clearly under a half, and "no" one clearly over 40%.
POLICY = RUN_OFF | {"bar": 0.4, "target": 0.5, "stop_early": True}
MOST_PROMPTS = 1_000
LATE_RECHECKS = 2  # that may have missed a change before one found it


@dataclass(frozen=True)
class Offer:
    workload: Workload
    plan: Plan | None = None
    verdict: Verdict | None = None
    """Where it has been asked already."""


def offers(arm: Arm) -> list[Offer]:
    """One for each workload that has answers from before the arm's latest change."""
    if not (change := latest_change(arm.pk)):
        return []
    found = []
    for workload, run in _old_runs(arm, change).items():
        asked = current_verdicts(incumbent__answers_before=change, evaluation__workload=workload)
        if (verdict := asked.order_by("pk").last()) and not verdict.abandoned:
            found.append(Offer(workload, verdict=verdict))
            continue
        with suppress(Conflict, ValidationError), transaction.atomic():
            found.append(Offer(workload, plan(_proposal(change, workload, run))))
            transaction.set_rollback(True)  # the copies were only for the plan
    return found


@locks.naming_and_administering()
def start(arm: Arm, workload: Workload | None, actor: User) -> Evaluation:
    """Without a workload, on one whose default it is, or else the last to evaluate it."""
    if not (change := latest_change(arm.pk)):
        raise Conflict(f"No change has been seen in {arm}.")
    runs = _old_runs(arm, change)
    workload = workload or max(runs, key=lambda each: each.incumbent_id == arm.pk, default=None)
    if workload is None or workload not in runs:
        raise Conflict(f"{arm} has no answers from before it changed, for {workload or 'any use'}.")
    return services.start_once(_proposal(change, workload, runs[workload]), actor)


@receiver(decision_changed)
def tell_the_answer(verdict: Verdict, before: str, **_: Any) -> None:
    """As a notice, since the webhooks for verdicts carry only those that can promote."""
    if verdict.asks_if_worse and before == Verdict.Decision.PENDING and not verdict.stale_reason:
        tell_admins("did_it_get_worse", verdict.headline, verdict.get_absolute_url())


def _proposal(change: ModelVersion, workload: Workload, run: Run) -> Proposal:
    old = Arm.objects.filter(answers_before=change, runs__replay_set=run.replay_set_id).first()
    old = old or _copy_into_an_arm(change, run)
    return Proposal(
        workload, [change.arm], judge_of(workload), POLICY, incumbent=old, is_run_off=True
    )


def _old_runs(arm: Arm, change: ModelVersion) -> dict[Workload, Run]:
    if arm.provider.is_function:  # only its own process could give the new answers
        return {}
    took_part = Evaluation.objects.filter(
        Q(incumbent_run__arm=arm) | Q(contests__run__arm=arm),
        is_check=False,
        created_at__lt=change.first_seen,
    )
    found = {}
    for evaluation in took_part.distinct().select_related("workload").order_by("-pk"):
        if evaluation.workload not in found:
            run = next(run for run in evaluation.runs if run.arm_id == arm.pk)
            if _old_answers(change, run).exists():
                found[evaluation.workload] = run
    return found


def _old_answers(change: ModelVersion, run: Run) -> QuerySet[Answer]:
    """A refusal or an empty answer is the old model's too."""
    answers = run.answers.filter(
        prompt__replay_set=run.replay_set_id,
        prompt__purged=False,
        finished_at__lte=_surely_old_until(change, run),
    ).exclude(outcome__in=[Outcome.ERROR, Outcome.BUDGET])
    return answers if change.is_silent else answers.exclude(model_version=change.version)


def _surely_old_until(change: ModelVersion, run: Run) -> datetime:
    """A silent change is found late, so an evaluation may have stored the new model's answers.

    The old ones end with the run's first decision, or with a recheck well before the alarm.
    """
    if not change.is_silent:
        return change.first_seen
    resting = Verdict.objects.filter(Q(contest__run=run) | Q(evaluation__incumbent_run=run))
    decided = resting.aggregate(first=Min("decided_at", default=change.first_seen))["first"]
    quiet = change.arm.rechecks.filter(
        result=Recheck.Result.UNCHANGED, created_at__lt=change.first_seen
    )
    trusted = quiet.order_by("-pk").values_list("created_at", flat=True)[LATE_RECHECKS:]
    return min(max([decided, *trusted[:1]]), change.first_seen)


def _copy_into_an_arm(change: ModelVersion, run: Run) -> Arm:
    """The first answer to each prompt."""
    arm = change.arm
    old = Arm.objects.create(
        name=free_name(Arm, f"{arm.name[:160]} before {change.first_seen:%Y-%m-%d}"),
        provider=uploads_provider(),
        model=arm.model,
        vision=True,
        tools=True,
        for_checks=True,
        answers_before=change,
    )
    Arm.objects.filter(pk=old.pk).update(simulated=arm.simulated)
    copies = Run.objects.create(arm=old, replay_set=run.replay_set, uploaded_repeats=1)
    firsts = _old_answers(change, run).order_by("prompt", "repeat").distinct("prompt")
    earliest = Answer.objects.filter(pk__in=firsts.values("pk")).order_by("pk")[:MOST_PROMPTS]
    answers = list(earliest)
    for answer in answers:
        answer.pk, answer.call, answer.run, answer.repeat = None, None, copies, 0
    Answer.objects.bulk_create(answers, batch_size=200)
    return old
