import socket

from celery import Task, shared_task
from django.core.cache import cache
from django.db import connection

from common import locks
from common.locks import Lock
from models_registry import jobs
from models_registry.engine import driver, leases
from models_registry.models import Job

SWEEP_JOBS_EVERY = 12  # seconds


@shared_task(bind=True)
def drive_calls(self: Task) -> None:
    cache.delete(jobs.wake_key("drive_calls"))
    driver.drive(self.request.hostname or socket.gethostname())


@shared_task
def advance_job(job_id: int) -> None:
    cache.delete(jobs.wake_key("advance_job", job_id=job_id))
    again = f"advance-again:{job_id}"
    # Whoever holds the lock sees this flag and goes round once more.
    cache.set(again, True)
    with (
        locks.sharing(Lock.ADVANCING),
        locks.trying(Lock.ADVANCING_JOB, job_id) as held,
        connection.cursor() as cursor,
    ):
        if not held:
            return
        try:
            # A query on a bad plan gives way to the next sweep, which has fresher statistics.
            cursor.execute("SET statement_timeout = '2min'")
            cache.delete(again)
            if job := Job.objects.filter(pk=job_id).exclude(kind="").first():
                jobs.ADVANCERS[job.kind](job)
        finally:
            cursor.execute("RESET statement_timeout")
    if cache.get(again):
        jobs.nudge(job_id)


@shared_task
def sweep() -> None:
    """Restart whatever stalled: calls of dead workers, and jobs whose message was lost."""
    leases.free_expired()
    if leases.sendable().exists():
        jobs.wake_driver()
    for job_id in Job.objects.filter(status=Job.Status.RUNNING).values_list("pk", flat=True):
        if cache.add(f"swept:{job_id}", True, timeout=SWEEP_JOBS_EVERY):
            jobs.nudge(job_id)
