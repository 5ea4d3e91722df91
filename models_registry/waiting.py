"""What a job is waiting for, in plain words, for its page and for `waiting_on`.

To add a cause, register a function that yields a `Wait` while that cause holds:

    @waiting.explains("evaluation")
    def reviewers(job: Job) -> Iterator[Wait]: ...
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, Q
from django.utils import timezone
from redis import RedisError

from common import workers
from common.phrases import counted_as
from models_registry import functions, jobs
from models_registry.models import Call, Job, Lane, Provider


@dataclass(frozen=True)
class Wait:
    what: str
    """It follows "Waiting for". Commands print each wording once, so it holds no running count."""
    is_trouble: bool = False
    """Whether something is wrong, as opposed to taking its time."""

    def __str__(self) -> str:
        return self.what


Explainer = Callable[[Job], Iterable[Wait]]
EVERY_KIND = "*"
OVERDUE = timedelta(seconds=10)  # two sweeps
EXPLAINERS: dict[str, list[Explainer]] = defaultdict(list)
NEVER_TROUBLE: set[Explainer] = set()


def explains(
    kind: str = EVERY_KIND, *, never_trouble: bool = False
) -> Callable[[Explainer], Explainer]:
    """Register a function that says what a running job of this kind is waiting for."""

    def register(explain: Explainer) -> Explainer:
        EXPLAINERS[kind].append(explain)
        if never_trouble:
            NEVER_TROUBLE.add(explain)
        return explain

    return register


def waiting_on(job: Job) -> list[Wait]:
    """Troubles come first. A job that is not running waits for nothing: its status says why."""
    if job.status != Job.Status.RUNNING:
        return []
    explainers = [*EXPLAINERS[EVERY_KIND], *EXPLAINERS[job.kind]]
    waits = dict.fromkeys(wait for explain in explainers for wait in explain(job))
    return sorted(waits, key=lambda wait: not wait.is_trouble)


def first_trouble(job: Job) -> Wait | None:
    """Of a running job. It takes fewer queries than all that the job is waiting for."""
    explainers = [*EXPLAINERS[EVERY_KIND], *EXPLAINERS[job.kind]]
    waits = (
        wait for explain in explainers if explain not in NEVER_TROUBLE for wait in explain(job)
    )
    return next((wait for wait in waits if wait.is_trouble), None)


def in_words(job: Job) -> list[str]:
    return [wait.what for wait in waiting_on(job)]


def _workers_fault() -> str:
    try:
        return workers.fault()
    except RedisError:
        return "Redis does not answer, so none can be woken."


@explains()
def _a_worker(job: Job) -> Iterator[Wait]:
    if fault := _workers_fault():
        yield Wait(f"a worker. {fault} `unseat doctor` says more.", is_trouble=True)


@explains(never_trouble=True)
def _a_busy_worker(job: Job) -> Iterator[Wait]:
    if job.reminders.filter(due_at__lt=timezone.now() - OVERDUE).exists() and not _workers_fault():
        yield Wait("a worker, which is busy with other work.")


@explains()
def _its_calls(job: Job) -> Iterator[Wait]:
    """For each arm, what holds its calls back, or else the replies that are on their way."""
    groups = (
        jobs.open_calls(job)
        .values_list("arm", "purpose")
        .annotate(
            calls=Count("pk"),
            in_flight=Count("driver"),
            put_off=Count("pk", filter=Q(driver=None, not_before__gt=timezone.now())),
        )
        .order_by("arm", "purpose")
    )
    if not groups:
        return
    lanes = {lane.arm_id: lane for lane in job.lanes.select_related("arm__provider__throttle")}
    for arm_id, purpose, calls, in_flight, put_off in groups:
        lane = lanes[arm_id]
        if trouble := functions.why_unserved(job, lane.arm.provider):
            yield Wait(trouble, is_trouble=True)
            continue
        if troubles := list(_troubles(lane)):
            yield from troubles
            continue
        if put_off == calls:
            yield Wait(f"the time to try failed calls to {lane.arm} again.")
            continue
        if purpose in jobs.PURPOSES:
            yield Wait(f"{jobs.PURPOSES[purpose].replies} from {lane.arm}.")
        if calls > in_flight + put_off:
            yield from _limits(job, lane.arm.provider)


def _troubles(lane: Lane) -> Iterator[Wait]:
    """In the provider's own words."""
    provider = lane.arm.provider
    if lane.last_error:
        state = "is down" if lane.is_down else "failed"
        where = "" if lane.arm.name == provider.name else f" at {provider}"
        yield Wait(f"{lane.arm}{where}, which {state}: {lane.last_error}", is_trouble=True)
    if hasattr(provider, "throttle") and (error := provider.throttle.last_error):
        yield Wait(f"a rate limit at {provider} to pass: {error}", is_trouble=True)


def _limits(job: Job, provider: Provider) -> Iterator[Wait]:
    """Why calls that are ready have not been sent."""
    if provider.requests_per_minute:
        most = counted_as(provider.requests_per_minute, "request")
        yield Wait(f"its turn at {provider}, which is set to take {most} a minute.")
    if Call.objects.filter(provider=provider, driver__isnull=False).exclude(job=job).exists():
        yield Wait(f"its turn at {provider}, which it shares with other jobs.")
