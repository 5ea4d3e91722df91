"""Jobs: how the apps above ask for model calls and learn that they are done.

An app registers two functions. A *builder* turns its calls into requests when they are
sent. An *advancer* looks at a job's stored rows, takes in what has finished and asks for
whatever is missing; it runs after calls finish, and again every few seconds, so it must be
idempotent. Two never run at once for one job. One that awaits no call may return a time instead:
the job then rests until that time, or until it is nudged.

A call that is no longer needed is *parked*, not deleted, and any job that needs it *adopts* it.
That is how evaluations share answers, and how a withdrawn vote resumes work.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from celery import current_app
from django.core.cache import cache
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from common import locks
from common.bulk import insert_rows
from common.errors import Conflict
from common.locks import Lock
from models_registry.models import Arm, Call, Job, Lane, Reminder
from models_registry.models.calls import Tokens
from models_registry.wire.types import Request

Builder = Callable[[list[int]], dict[int, Request]]
Advancer = Callable[[Job], datetime | None]
# Takes a row for each call that has reached its outcome: `call_id`, and StoredReply's fields.
Delivery = Callable[[list[dict[str, Any]]], None]

SENDING = (Job.Status.RUNNING, Job.Status.FINISHED)  # a finished one may still take latency samples
UNFINISHED = (Job.Status.RUNNING, Job.Status.PAUSED)

HEALTH_CHECK = "health check"  # the purpose of calls that the engine adds, to see if an arm works

HURRY = 10**9  # taken off a priority, which leaves it below 0 and so ahead of other jobs' calls

job_paused = Signal()  # job, inside the pausing transaction
job_finished = Signal()  # job


def _never(job: Job) -> bool:
    return False


@dataclass(frozen=True)
class Purpose:
    """What a kind of call is for, such as an answer or a judgment."""

    build: Builder
    attempts: int
    is_dispensable: Callable[[Job], bool] = _never
    repeatable: bool = False
    deliver: Delivery | None = None
    replies: str = "answers"


PURPOSES: dict[str, Purpose] = {}
ADVANCERS: dict[str, Advancer] = {}


def builds(
    purpose: str,
    *,
    attempts: int = 4,
    is_dispensable: Callable[[Job], bool] = _never,
    repeatable: bool = False,
    deliver: Delivery | None = None,
    replies: str = "answers",
) -> Callable[[Builder], Builder]:
    """Register the function that maps this purpose's call ids to their requests.

    When their arm stays down, calls that the job can do without end as errors, and are not
    delivered; others pause the job. `repeatable` says that the function still gives the same
    request after a call is answered, so that a health check can send it again.
    `deliver` stores the replies' content in place of the calls, in the engine's transaction.
    `replies` names them in "Waiting for answers from an arm".
    """

    def register(build: Builder) -> Builder:
        PURPOSES[purpose] = Purpose(build, attempts, is_dispensable, repeatable, deliver, replies)
        return build

    return register


def advances(kind: str, *, writes_evidence: bool = True) -> Callable[[Advancer], Advancer]:
    """Register the function that moves jobs of this kind on.

    A deletion or a purge waits for it, unless it writes no answers, pairs or scores.
    """

    def register(advance: Advancer) -> Advancer:
        def unless_erased(job: Job) -> Any:
            with locks.sharing(Lock.ADVANCING):
                job.refresh_from_db()  # it may have been retired while it waited
                return advance(job) if job.kind else None

        ADVANCERS[kind] = unless_erased if writes_evidence else advance
        return advance

    return register


def start(
    kind: str, *, spend_cap_usd: float | None = None, code: dict[str, str] | None = None
) -> Job:
    job = Job.objects.create(kind=kind, spend_cap_usd=spend_cap_usd, code=code or {})
    nudge(job.pk)
    return job


def enqueue(job: Job, arm: Arm, purpose: str, priorities: Sequence[int]) -> list[int]:
    """Queue one call for each priority. Store the rows that own them in the same transaction."""
    if not priorities:
        return []
    open_lane(job, arm.pk)
    wake_driver()
    return insert_rows(
        Call,
        {"priority": priorities},
        job=job,
        arm=arm,
        provider_id=arm.provider_id,
        purpose=purpose,
    )


def open_lane(job: Job, arm_id: int, *, has_answered: bool = False) -> None:
    """`has_answered`: the job reuses answers of this arm's, so it can take the job's prompts."""
    state = {"has_answered": has_answered, "one_at_a_time": not has_answered}
    Lane.objects.get_or_create(state, job=job, arm_id=arm_id)


def open_calls(job: Job) -> QuerySet[Call]:
    return Call.objects.filter(job=job, outcome="")


def may_change(job: Job) -> bool:
    """Whether its page has more to show. A cancelled job's last calls are yet to be billed.

    Cancelling parks them, so they are known only by their arms.
    """
    if job.status != Job.Status.CANCELLED:
        return job.status != Job.Status.FINISHED
    in_flight = Call.objects.filter(driver__isnull=False, arm__in=job.lanes.values("arm"))
    return in_flight.filter(Q(job=job) | Q(job=None)).exists() or job.reminders.exists()


@transaction.atomic
def hurry(calls: QuerySet[Call]) -> None:
    """Put these calls ahead of all that nobody is waiting for."""
    free = calls.filter(outcome="", priority__gte=0).select_for_update(
        skip_locked=True, of=["self"]
    )
    Call.objects.filter(pk__in=free.values("pk")).update(priority=F("priority") - HURRY)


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
    if job is None:
        return Call.objects.filter(pk__in=free.values("pk")).update(job=None)
    arm_by_call = dict(free.values_list("pk", "arm"))
    for arm_id in set(arm_by_call.values()):
        open_lane(job, arm_id)
    adopted = Call.objects.filter(pk__in=arm_by_call)
    forgive(adopted.exclude(job=job))  # the new job can't tell why they failed in the old one
    return adopted.update(job=job)


def forgive(calls: QuerySet[Call]) -> None:
    """Those of these calls whose failure is in doubt start afresh. The job's bill stays."""
    calls.filter(outcome="", doubted_at__isnull=False).update(
        doubted_at=None,
        doubted_outcome="",
        attempts=0,
        not_before=None,
        first_attempt_failed=None,
        timed_out=False,
        total_ms=None,
        **{field.name: field.default for field in Tokens._meta.fields},
    )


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
    if _change_status(job, [Job.Status.RUNNING], Job.Status.FINISHED):
        job_finished.send(Job, job=job)


def cancel(job: Job) -> None:
    unfinished = (Job.Status.RUNNING, Job.Status.PAUSED, Job.Status.CANCELLED)
    if not _change_status(job, unfinished, Job.Status.CANCELLED):
        raise Conflict("It has finished, so there is nothing to cancel.")
    park(open_calls(job))
    nudge(job.pk)


def wait_for_advance(job_id: int) -> None:
    """Let any advance of this job end, and put off the next until the transaction does."""
    locks.hold(Lock.ADVANCING_JOB, job_id)
    locks.share(Lock.ADVANCING)
    nudge(job_id)


def retire(job_ids: Iterable[int]) -> None:
    """End for good the jobs of work that is being deleted.

    Their rows stay, with no kind, because calls that are in flight will yet be billed to them.
    """
    for job in Job.objects.filter(pk__in=list(job_ids)):
        park(open_calls(job))
        Job.objects.filter(pk=job.pk).update(kind="", status=Job.Status.CANCELLED, reason="")


def _change_status(job: Job, sources: Sequence[str], status: str, reason: str = "") -> bool:
    moved = Job.objects.filter(pk=job.pk, status__in=sources).update(status=status, reason=reason)
    job.refresh_from_db(fields=["status", "reason"])
    return bool(moved)


def nudge(job_id: int, *, after: float | None = None) -> None:
    """Have a worker advance the job once this transaction commits, or some seconds `after`."""
    Reminder.objects.create(job_id=job_id, due_at=timezone.now() + timedelta(seconds=after or 0))
    wake(job_id, after=after)


def wake(job_id: int, *, after: float | None = None) -> None:
    """Only the message of a nudge, for when something else would make up for its loss."""
    _wake("advance_job", after, job_id=job_id)


def wake_at(job_id: int, moment: datetime) -> None:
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
