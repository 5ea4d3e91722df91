"""The web server, the two workers and beat.

Each is forked from a process that has loaded Django, so they start at once and share its memory.
"""

import gc
import logging
import os
import resource
import secrets
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import psutil
from gunicorn import glogging
from gunicorn.app.base import BaseApplication

from common import workers
from config.installation.errors import Problem
from config.installation.folder import say
from config.launcher import local

logger = logging.getLogger(__name__)

WEB_THREADS = 8
MIN_WORKER_PROCESSES = 3  # one may be driving calls and one building sets, for a long time
# A worker process is replaced after either, which gives back the memory that its tasks took.
WORKER_MEMORY_KB = 250_000
WORKER_TASKS = 15
ERRAND_THREADS = 256  # each starts when it is first needed
ERRAND_GROWTH = 120 * 10**6  # bytes, after which the process is replaced once it is idle
ERRAND_CONNECTIONS = 4  # to PostgreSQL; an errand holds none while it waits
SHARED_MODULES = [
    "celery.apps.beat",
    "celery.apps.worker",
    "celery.bin.celery",
    "celery.concurrency.prefork",
    "celery.concurrency.thread",
    "celery.worker.consumer",
    "kombu.transport.redis",
    "scipy.special",
]


def preload() -> None:
    """Import here what the children would each import for themselves."""
    # Collections would leave holes for the children to fill, and so copy the pages they share.
    gc.disable()
    local.load_apps()
    from django.conf import settings

    from config.celery import app

    app.loader.import_default_modules()
    for module in [settings.ROOT_URLCONF, *SHARED_MODULES]:
        import_module(module)
    gc.freeze()
    gc.enable()


def process_count(variable: str, least: int, default: int) -> int:
    value = os.environ.get(variable) or str(default)
    if not (value.isdecimal() and least <= int(value) <= 64):
        raise Problem(f"{variable} must be a number from {least} to 64, not {value!r}.")
    return int(value)


def web_processes() -> int:
    return process_count("UNSEAT_WEB_PROCESSES", 1, 2)


def worker_processes() -> int:
    return process_count("UNSEAT_WORKER_PROCESSES", MIN_WORKER_PROCESSES, MIN_WORKER_PROCESSES)


class GunicornLogger(glogging.Logger):
    """Hands gunicorn's warnings to the root logger."""

    def setup(self, cfg: Any) -> None:
        self.error_log.propagate = True
        self.error_log.setLevel(logging.WARNING)


class Web(BaseApplication):
    def __init__(self, bind: str, processes: int) -> None:
        self.options = {
            "bind": bind,
            "workers": processes,
            "worker_class": "gthread",
            "threads": WEB_THREADS,
            "preload_app": True,
            "keepalive": 75,  # longer than a proxy keeps its connections
            "graceful_timeout": 3,
            "limit_request_line": 8190,
            "forwarder_headers": "",  # Caddy passes on a caller's SCRIPT_NAME
            "control_socket_disable": True,
            "logger_class": GunicornLogger,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from config.wsgi import application

        return application


def both_workers() -> dict[str, Callable[[], object]]:
    return {"worker": partial(run_worker, worker_processes()), "errands": run_errands}


def run_worker(processes: int) -> None:
    _worker(
        workers.JOBS,
        "--pool=prefork",
        f"--concurrency={processes}",
        f"--max-memory-per-child={WORKER_MEMORY_KB}",
        f"--max-tasks-per-child={WORKER_TASKS}",
    )


def run_errands() -> None:
    """The worker for `common.errands`: one process, with a thread for each."""
    from celery import signals
    from django.conf import settings

    from config.operations import pool

    limits = {"max_size": ERRAND_CONNECTIONS, "timeout": 30}
    settings.DATABASES["default"]["OPTIONS"]["pool"] = pool.OPTIONS | limits
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 2**16), most_files))
    signals.worker_shutting_down.connect(_end_at_once)
    signals.task_postrun.connect(partial(_end_if_over, _memory() + ERRAND_GROWTH), weak=False)
    _worker(workers.ERRANDS, "--pool=threads", f"--concurrency={ERRAND_THREADS}")


def _end_at_once(**_: Any) -> None:
    """A thread can't be interrupted, and errands that are cut off are started again."""
    os._exit(0)


def _memory() -> int:
    return psutil.Process().memory_info().rss


def _end_if_over(most_bytes: int, **_: Any) -> None:
    """Only a new process gives back what reading a large download took."""
    from celery.worker.state import reserved_requests

    if len(reserved_requests) <= 1 and _memory() > most_bytes:
        logger.info("The errands process ends to give back its memory.")
        _end_at_once()


def _worker(queue: str, *options: str) -> None:
    _celery(
        "worker",
        # New at each start, so that a restarted worker need not wait out its old lease.
        f"--hostname=unseat-{secrets.token_hex(4)}@%h",
        f"--queues={queue}",
        *options,
        "--without-mingle",
        "--without-gossip",
        "--without-heartbeat",
    )


def run_beat() -> None:
    _celery("beat", "--scheduler=celery.beat:Scheduler")  # in memory: no file to corrupt


def begin_demo() -> None:
    from accounts.services import first_admin
    from config.demo.seeding import begin

    begin(first_admin())


def complete_demo() -> None:
    from accounts.services import first_admin
    from config.demo.seeding import complete

    complete(first_admin())
    say("The demo is set up. Reload Home to see all of it.")


def _celery(*arguments: str) -> None:
    from celery.exceptions import SecurityWarning

    from config.celery import app

    warnings.simplefilter("ignore", SecurityWarning)  # about root, at every start
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # where Celery prints its own Ctrl+C advice
    app.start(list(arguments))
