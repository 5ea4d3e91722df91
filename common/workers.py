"""Whether work is being picked up. Workers and beat leave signs of life in Redis, which lapse."""

from contextlib import suppress

from django.core.cache import cache
from redis import RedisError

JOBS, ERRANDS = "celery", "errands"  # the queues
WORK = {JOBS: "model calls and evaluations", ERRANDS: "webhooks, scorers and downloads"}
HEARTBEAT_EVERY = 2  # seconds
# Beat sends each queue a task every five seconds, so a worker is never idle for this long.
STUCK_AFTER = 30  # seconds
SCHEDULED = "workers:scheduled"


def note_listening(queue: str) -> None:
    _note(f"workers:listening:{queue}", 3 * HEARTBEAT_EVERY)


def note_task_started(queue: str) -> None:
    _note(f"workers:started:{queue}", STUCK_AFTER)


def note_scheduled() -> None:
    _note(SCHEDULED, STUCK_AFTER)


def _note(key: str, seconds: int) -> None:
    with suppress(RedisError):
        cache.set(key, True, timeout=seconds)


def fault() -> str:
    """Why work is not being picked up, as a sentence, or nothing. Raises `RedisError`."""
    faults = {
        **{f"workers:listening:{q}": f"No worker is running for {WORK[q]}." for q in WORK},
        SCHEDULED: "Beat is not running, so nothing is retried or done on time.",
        **{
            f"workers:started:{queue}": f"The worker for {WORK[queue]} is busy or stuck:"
            f" it has started no task in {STUCK_AFTER} seconds."
            for queue in WORK
        },
    }
    signs = cache.get_many(faults)
    return next((said for key, said in faults.items() if key not in signs), "")
