"""The web server, the worker and beat.

Each is forked from a process that has loaded Django, so they start at once and share its memory.
"""

import gc
import logging
import os
import secrets
import warnings
from importlib import import_module
from typing import Any

from gunicorn import glogging
from gunicorn.app.base import BaseApplication

from config.installation.errors import Problem
from config.launcher import local

WEB_THREADS = 8
MIN_WORKER_PROCESSES = 3  # one drives calls for as long as any flow
# A worker process is replaced after either, which gives back the memory that its tasks took.
WORKER_MEMORY_KB = 250_000
WORKER_TASKS = 15
SHARED_MODULES = [
    "celery.apps.beat",
    "celery.apps.worker",
    "celery.bin.celery",
    "celery.concurrency.prefork",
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


def run_worker(processes: int) -> None:
    _celery(
        "worker",
        # New at each start, so that a restarted worker need not wait out its old lease.
        f"--hostname=unseat-{secrets.token_hex(4)}@%h",
        "--pool=prefork",
        f"--concurrency={processes}",
        f"--max-memory-per-child={WORKER_MEMORY_KB}",
        f"--max-tasks-per-child={WORKER_TASKS}",
        "--without-mingle",
        "--without-gossip",
        "--without-heartbeat",
    )


def run_beat() -> None:
    _celery("beat", "--scheduler=celery.beat:Scheduler")  # in memory: no file to corrupt


def seed_demo() -> None:
    from accounts.services import first_admin
    from config.demo.contests import seed

    seed(first_admin())


def _celery(*arguments: str) -> None:
    from celery.exceptions import SecurityWarning

    from config.celery import app

    warnings.simplefilter("ignore", SecurityWarning)  # about root, at every start
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # where Celery prints its own Ctrl+C advice
    app.start(list(arguments))
