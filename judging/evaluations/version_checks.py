"""Reusing an application's answers, once a call has shown that its version is the same.

Only a call can tell whether its code was edited. So the evaluation starts on a new run that
*stands in* for the earlier one, and sends it one prompt. If the answer states the earlier version,
the earlier run takes its place. Otherwise the new run stays. Until then, no pair is made.
"""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from judging.models import Verdict
from judging.verdicts.refresh import lock_evaluation
from models_registry import jobs
from models_registry.models import Call
from models_registry.wire.types import Outcome
from reviews import pairs
from reviews.answers import lock_runs, other_version
from reviews.models import Answer, Contest, Evaluation, Run


def stand_in_for(earlier: Run) -> Run:
    return Run.objects.create(
        arm=earlier.arm, replay_set=earlier.replay_set, reusable=False, stands_in_for=earlier
    )


def stand_ins(evaluation: Evaluation) -> list[Run]:
    return [run for run in evaluation.runs if run.stands_in_for_id]


def send_one_call(evaluation: Evaluation, run: Run) -> None:
    """Park all of the run's calls but one, for a prompt that was answered before, if any was.

    The choice is the same each time, so an answer that has just come back brings no second call.
    """
    before = Answer.objects.filter(
        run=run.stands_in_for_id, prompt=OuterRef("prompt"), outcome=Outcome.OK
    )
    answers = run.answers.filter(prompt__purged=False).order_by(~Exists(before), "pk")
    chosen = [call for call, outcome in answers.values_list("call", "outcome")[:1] if not outcome]
    jobs.park(jobs.open_calls(evaluation.job).filter(answer__run=run).exclude(pk__in=chosen))
    if evaluation.job.status in jobs.SENDING:
        jobs.adopt(evaluation.job, chosen)


@transaction.atomic
def settle(evaluation: Evaluation) -> bool:
    """Act on the calls that have come back. Returns whether any had: the runs have then changed."""
    stated = {run: _stated_version(run) for run in stand_ins(evaluation)}
    came_back = {run: version for run, version in stated.items() if version is not None}
    if not came_back:
        return False
    lock_runs(run.arm_id for run in came_back)
    lock_evaluation(evaluation.pk)
    for run, version in came_back.items():
        earlier = Run.objects.get(stood_in_for_by=run)
        Run.objects.filter(pk=run.pk).update(stands_in_for=None)
        is_same = version == earlier.model_version and other_version(earlier, version) is None
        if is_same and _code_of(run) == _code_of(earlier):
            _go_back_to(earlier, run, evaluation)
        else:
            _start_afresh(run, evaluation)
    for run in stated.keys() - came_back.keys():  # asking for the sample has queued its calls too
        send_one_call(evaluation, run)
    return True


def _stated_version(run: Run) -> str | None:
    """Blank if the call failed or stated none, and None while it has not come back."""
    came_back = ~Q(outcome="") | ~Q(call__doubted_outcome="")
    answer = run.answers.filter(came_back, prompt__purged=False).first()
    if answer is None and run.answers.filter(outcome="").exists():
        return None
    return answer.model_version if answer else ""


def _code_of(run: Run) -> set[str]:
    """A function's digest shows an edit that left its version alone. An endpoint has none."""
    answered = run.answers.filter(outcome=Outcome.OK).order_by()
    return set(answered.values_list("call__fingerprint", flat=True).distinct())


def _go_back_to(earlier: Run, stand_in: Run, evaluation: Evaluation) -> None:
    Evaluation.objects.filter(incumbent_run=stand_in).update(incumbent_run=earlier)
    Contest.objects.filter(run=stand_in).update(run=earlier)
    unsent = stand_in.answers.filter(outcome="")
    calls = list(unsent.values_list("call", flat=True))
    unsent.delete()
    Call.objects.filter(pk__in=calls).delete()
    changed = Evaluation.objects.get(pk=evaluation.pk)
    is_incumbent = changed.incumbent_run_id == earlier.pk
    contests = changed.contests.all()
    pairs.ask_sample(changed, contests if is_incumbent else contests.filter(run=earlier))


def _start_afresh(run: Run, evaluation: Evaluation) -> None:
    """It is other code, so its contests owe nothing to the earlier ones' votes or dates."""
    Run.objects.filter(arm=run.arm_id, replay_set=run.replay_set_id).update(reusable=False)
    Run.objects.filter(pk=run.pk).update(reusable=True)
    contests = Contest.objects.filter(evaluation=evaluation)
    if run.pk != evaluation.incumbent_run_id:
        contests = contests.filter(run=run)
    contests.update(continues=None)
    Verdict.objects.filter(contest__in=contests).update(expires_at=None)
