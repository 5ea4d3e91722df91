from celery import shared_task

from judging.models import Verdict
from models_registry import jobs
from models_registry.models import Job


@shared_task
def sample_after_waivers() -> None:
    """The sweep leaves finished evaluations alone, but a waived gate still gathers its data."""
    waived = Verdict.objects.filter(
        decision=Verdict.Decision.PROMOTE, gates__contains=[{"waived": True}]
    ).filter(evaluation__job__status=Job.Status.FINISHED)
    for job_id in set(waived.values_list("evaluation__job", flat=True)):
        jobs.nudge(job_id)
