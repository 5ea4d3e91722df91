"""What a purge means for verdicts."""

from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from judging.models import Verdict
from judging.verdicts.causes import Cause
from judging.verdicts.refresh import catch_up
from judging.verdicts.requests import request_refresh
from models_registry import jobs
from models_registry.models import Job
from replay_sets.models import Prompt
from replay_sets.signals import prompt_purged, purging_sets
from reviews.models import Evaluation

REASON = "its prompts were purged before it was decided"


@receiver(purging_sets)
def end_evaluations(replay_set_ids: list[int], **_: Any) -> None:
    """When a whole set goes, decided verdicts stand and the others can't be finished."""
    evaluations = Evaluation.objects.filter(replay_set__in=replay_set_ids)
    catch_up(evaluation__in=evaluations)
    pending = Verdict.objects.filter(evaluation__in=evaluations, decision=Verdict.Decision.PENDING)
    pending.update(stale_reason=REASON)
    request_refresh(pending, Cause.PURGE)
    unfinished = Job.objects.filter(status__in=[Job.Status.RUNNING, Job.Status.PAUSED])
    for job in unfinished.filter(evaluation__in=evaluations):
        jobs.cancel(job)


@receiver(prompt_purged)
def have_verdicts_say_so(prompt_ids: list[int], **_: Any) -> None:
    sets = Prompt.objects.filter(pk__in=prompt_ids).values("replay_set")
    using = Q(evaluation__replay_set__in=sets) | Q(evaluation__added_sets__in=sets)
    request_refresh(Verdict.objects.filter(using), Cause.PURGE)
