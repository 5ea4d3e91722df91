"""When a whole replay set is purged, decided verdicts stand and the others can't be finished."""

from typing import Any

from django.dispatch import receiver

from judging.models import Verdict
from judging.verdicts.causes import Cause
from judging.verdicts.refresh import catch_up, lock, refresh
from models_registry import jobs
from models_registry.models import Job
from replay_sets.signals import purging_sets
from reviews.models import Evaluation

REASON = "its prompts were purged before it was decided"


@receiver(purging_sets)
def end_evaluations(replay_set_ids: list[int], **_: Any) -> None:
    evaluations = Evaluation.objects.filter(replay_set__in=replay_set_ids)
    verdicts = Verdict.objects.filter(evaluation__in=evaluations)
    lock(verdicts)
    catch_up(evaluation__in=evaluations)
    for verdict in verdicts.filter(decision=Verdict.Decision.PENDING):
        Verdict.objects.filter(pk=verdict.pk).update(stale_reason=REASON)
        refresh(verdict.pk, Cause.PURGE)
    unfinished = Job.objects.filter(status__in=[Job.Status.RUNNING, Job.Status.PAUSED])
    for job in unfinished.filter(evaluation__in=evaluations):
        jobs.cancel(job)
