"""Jobs: how the apps above ask for model calls and learn that they are done.

An app registers two functions. A *builder* turns its calls into requests when they are
sent. An *advancer* looks at a job's stored rows, takes in what has finished and asks for
whatever is missing; it runs after calls finish and again on every sweep, so it must be
idempotent. Two never run at once for one job.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from celery import current_app
from django.core.cache import cache
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from common.bulk import insert_rows
from common.errors import Conflict
from models_registry.models import Arm, Call, Job, Throttle
from models_registry.wire.types import Request

Builder = Callable[[list[int]], dict[int, Request]]
Advancer = Callable[[Job], None]
# Takes a row for each call that has reached its outcome: `call_id`, and StoredReply's fields.
Delivery = Callable[[list[dict[str, Any]]], None]

SENDING = (Job.Status.RUNNING, Job.Status.FINISHED)  # a finished one may still take latency samples

job_paused = Signal()  # job, inside the pausing transaction


@dataclass(frozen=True)
class Purpose:
    """What a kind of call is for, such as an answer or a judgment."""

    build: Builder
    attempts: int
    dispensable: bool = False
    deliver: Delivery | None = None


PURPOSES: dict[str, Purpose] = {}
ADVANCERS: dict[str, Advancer] = {}


def builds(
    purpose: str, *, attempts: int = 4, dispensable: bool = False, deliver: Delivery | None = None
) -> Callable[[Builder], Builder]:
    """Register the function that maps this purpose's call ids to their requests.

    When their provider stays down, `dispensable` calls fail; others pause their job.
    `deliver` stores the replies' content in place of the calls, in the engine's transaction.
    """
    assert not (dispensable and deliver), "a call that is given up has no reply to deliver"

    def register(build: Builder) -> Builder:
        PURPOSES[purpose] = Purpose(build, attempts, dispensable, deliver)
        return build

    return register


def advances(kind: str) -> Callable[[Advancer], Advancer]:
    """Register the function that moves jobs of this kind on."""

    def register(advance: Advancer) -> Advancer:
        ADVANCERS[kind] = advance
        return advance

    return register


def start(kind: str, *, spend_cap_usd: float | None = None) -> Job:
    job = Job.objects.create(kind=kind, spend_cap_usd=spend_cap_usd)
    nudge(job.pk)
    return job


def enqueue(job: Job, arm: Arm, purpose: str, priorities: Sequence[int]) -> list[int]:
    """Queue one call for each priority. Store the rows that own them in the same transaction."""
    if not priorities:
        return []
    wake_driver()
    return insert_rows(
        Call,
        {"priority": priorities},
        job=job,
        arm=arm,
        provider_id=arm.provider_id,
        purpose=purpose,
    )


def open_calls(job: Job) -> QuerySet[Call]:
    return Call.objects.filter(job=job, outcome="")


def park(calls: QuerySet[Call]) -> None:
    """Stop these calls from being sent. One that is in flight still stores its reply."""
    _assign(calls, None)


def adopt(job: Job, call_ids: Iterable[int]) -> None:
    """Take over those of these calls that no running job is going to make."""
    idle = Call.objects.filter(pk__in=call_ids).exclude(job__status=Job.Status.RUNNING)
    if _assign(idle, job):
        wake_driver()


@transaction.atomic
def _assign(calls: QuerySet[Call], job: Job | None) -> int:
    # Rows that the engine holds are left for the next advance, so the two cannot deadlock.
    free = calls.filter(outcome="").select_for_update(skip_locked=True, of=["self"])
    return Call.objects.filter(pk__in=free.values("pk")).update(job=job)


def waiting_on(job: Job) -> list[str]:
    """What is holding this job's calls back at their providers, if anything."""
    slowed = Throttle.objects.exclude(last_error="").select_related("provider")
    return [
        f"{throttle.provider}: {throttle.last_error}"
        for throttle in slowed
        if open_calls(job).filter(provider=throttle.provider).exists()
    ]


def pause(job: Job, reason: str) -> bool:
    """Stop sending the job's calls. Returns whether it was sending."""
    paused = _change_status(job, SENDING, Job.Status.PAUSED, reason)
    if paused:
        job_paused.send(Job, job=job)
        nudge(job.pk)
    return paused


def resume(job: Job) -> None:
    if not _change_status(
        job, (Job.Status.RUNNING, Job.Status.PAUSED, Job.Status.FINISHED), "running"
    ):
        raise Conflict("It was cancelled, so it can't be resumed.")
    nudge(job.pk)
    wake_driver()


def reopen(job: Job) -> None:
    """Set a finished job running again; leave a paused or cancelled one as it is."""
    _change_status(job, [Job.Status.FINISHED], Job.Status.RUNNING)
    nudge(job.pk)


def finish(job: Job) -> None:
    _change_status(job, [Job.Status.RUNNING], Job.Status.FINISHED)


def cancel(job: Job) -> None:
    unfinished = (Job.Status.RUNNING, Job.Status.PAUSED, Job.Status.CANCELLED)
    if not _change_status(job, unfinished, Job.Status.CANCELLED):
        raise Conflict("It has finished, so there is nothing to cancel.")
    park(open_calls(job))
    nudge(job.pk)


def _change_status(job: Job, sources: Sequence[str], status: str, reason: str = "") -> bool:
    moved = Job.objects.filter(pk=job.pk, status__in=sources).update(status=status, reason=reason)
    job.refresh_from_db(fields=["status", "reason"])
    return bool(moved)


def nudge(job_id: int, *, after: float | None = None) -> None:
    """Have a worker advance the job once this transaction commits, or some seconds `after`."""
    _wake("advance_job", after, job_id=job_id)


def nudge_at(job_id: int, moment: datetime) -> None:
    """The same for a moment that is too near to leave to the sweep."""

    def send() -> None:
        current_app.send_task("models_registry.tasks.advance_job", [job_id], eta=moment)

    transaction.on_commit(send, robust=True)


def wake_driver() -> None:
    _wake("drive_calls")


def wake_key(task: str, **arguments: int) -> str:
    return ":".join(["waking", task, *map(str, arguments.values())])


def _wake(task: str, after: float | None = None, **arguments: int) -> None:
    """Send the task unless it is already waiting. The sweep makes up for a lost message."""

    def send() -> None:
        if cache.add(wake_key(task, **arguments), True, timeout=4):
            current_app.send_task(
                f"models_registry.tasks.{task}", kwargs=arguments, countdown=after
            )

    transaction.on_commit(send, robust=True)
