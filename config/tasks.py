"""What every worker does besides tasks."""

import gc
import logging
import warnings
from typing import Any

from celery import Task, bootsteps, signals
from celery.exceptions import CPendingDeprecationWarning
from kombu.transport.redis import Channel

from common import workers
from config.celery import PERIODIC, app
from config.operations.health import Heartbeat
from judging.notifications.tasks import deliver
from models_registry.tasks import sweep


class StopPromptly(bootsteps.StartStopStep):
    """Celery would wait for its tasks, and the call driver runs for as long as calls flow.

    Its cold shutdown won't do: that takes the pool apart inside a signal handler.
    """

    def close(self, worker: Any) -> None:
        worker.consumer.cancel_active_requests()
        # A message that arrives now is put back for the next worker, which is no news.
        logging.getLogger("kombu.transport.virtual.base").disabled = True


# Kombu puts a worker's waiting messages back when its connection closes. If Redis has died, that
# ends the worker and its calls. No option turns it off, and the sweep repeats what is lost anyway.
Channel.do_restore = False
app.steps["consumer"].add(Heartbeat)
app.steps["worker"].add(StopPromptly)


@signals.worker_ready.connect
def resume_at_once(**_: Any) -> None:
    """Beat's first sweep is seconds away."""
    sweep.delay()
    deliver.delay()


@signals.after_task_publish.connect(sender=sweep.name)
def note_scheduled(**_: Any) -> None:
    workers.note_scheduled()


@signals.task_prerun.connect
def note_task_started(task: Task, **_: Any) -> None:
    workers.note_task_started(_queue_of(task))


def _queue_of(task: Task) -> str:
    return task.request.delivery_info["routing_key"]


@signals.worker_ready.connect
def skip_advice_on_reconnecting(**_: Any) -> None:
    """Celery's warning concerns tasks that are acknowledged late, and we have none."""
    warnings.simplefilter("ignore", CPendingDeprecationWarning)


@signals.worker_process_init.connect
def keep_collections_short(**_: Any) -> None:
    gc.freeze()


@signals.task_postrun.connect
def collect_garbage(task: Task, **_: Any) -> None:
    """Model instances refer to one another, and would hold large texts until Python collects."""
    if task.name not in PERIODIC and _queue_of(task) == workers.JOBS:
        gc.collect()


@signals.setup_logging.connect
def keep_djangos_logging(**_: Any) -> None:
    """With a receiver here, Celery leaves the LOGGING setting alone."""
