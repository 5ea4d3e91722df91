from celery import shared_task
from django.db.models import Q

from judging.gates import categories, panel
from judging.models import Verdict
from judging.models.verdicts import WON_BY_WAIVER
from models_registry import jobs
from models_registry.models import Job


@shared_task
def sample_after_waivers() -> None:
    """The sweep leaves finished evaluations alone, but a waived gate still gathers its data."""
    gathering = Q()
    for name in panel.GATES.keys() - {categories.NAME}:  # which asks for no vote once it is waived
        gathering |= Q(gates__contains=[{"name": name, "waived": True}])
    waived = Verdict.objects.filter(
        WON_BY_WAIVER, gathering, evaluation__job__status=Job.Status.FINISHED
    )
    for job_id in set(waived.values_list("evaluation__job", flat=True)):
        jobs.nudge(job_id)
