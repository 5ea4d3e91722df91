import socket
from datetime import timedelta

from celery import Task, shared_task
from django.core.cache import cache
from django.db import connection
from django.utils import timezone

from common import locks
from common.locks import Lock
from models_registry import jobs
from models_registry.engine import driver, leases
from models_registry.models import Job, Reminder

ADVANCE_EVERY = timedelta(seconds=10)  # for a running job that is not resting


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
    with locks.trying(Lock.ADVANCING_JOB, job_id) as held, connection.cursor() as cursor:
        if not held:
            return
        try:
            # A query on a bad plan gives way to the next sweep, which has fresher statistics.
            cursor.execute("SET statement_timeout = '2min'")
            cache.delete(again)
            _advance(job_id)
        finally:
            cursor.execute("RESET statement_timeout")
    if cache.get(again):
        jobs.wake(job_id)


def _advance(job_id: int) -> None:
    """Reminders that come meanwhile stay. If the worker dies, all stay, and are soon due."""
    seen = list(Reminder.objects.filter(job=job_id).values_list("pk", flat=True))
    Reminder.objects.filter(pk__in=seen).update(due_at=timezone.now() + ADVANCE_EVERY)
    if job := Job.objects.filter(pk=job_id).exclude(kind="").first():
        due_at = jobs.ADVANCERS[job.kind](job) or timezone.now() + ADVANCE_EVERY
        if job.status == Job.Status.RUNNING:
            job.reminders.create(due_at=due_at)
    Reminder.objects.filter(pk__in=seen).delete()


@shared_task
def sweep() -> None:
    """Restart whatever stalled: calls of dead workers, and jobs that are due or lost a message."""
    leases.free_expired()
    if leases.sendable().exists():
        jobs.wake_driver()
    due = Reminder.objects.filter(due_at__lte=timezone.now()).values_list("job", flat=True)
    unreminded = Job.objects.filter(status=Job.Status.RUNNING, reminders=None).values_list("pk")
    for job_id in due.union(unreminded):
        jobs.wake(job_id)
