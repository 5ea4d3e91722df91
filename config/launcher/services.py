"""The web server, the worker and beat.

Each is forked from a process that has loaded Django, so they start at once and share its memory.
"""

import logging
import os
import secrets
import warnings
from typing import Any

from gunicorn import glogging
from gunicorn.app.base import BaseApplication

from config.launcher.errors import Problem

WEB_THREADS = 8
MIN_WORKER_PROCESSES = 3  # one drives calls for as long as any flow
WORKER_MEMORY_KB = 400_000  # a process that a task leaves larger than this is replaced


def process_count(variable: str, least: int, default: int) -> int:
    value = os.environ.get(variable) or str(default)
    if not (value.isdecimal() and least <= int(value) <= 64):
        raise Problem(f"{variable} must be a number from {least} to 64, not {value!r}.")
    return int(value)


def web_processes() -> int:
    return process_count("UNSEAT_WEB_PROCESSES", 1, min(os.cpu_count() or 1, 3))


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
        "--without-mingle",
        "--without-gossip",
        "--without-heartbeat",
    )


def run_beat() -> None:
    _celery("beat", "--scheduler=celery.beat:Scheduler")  # in memory: no file to corrupt


def seed_demo() -> None:
    from accounts.services import first_admin
    from config import demo

    demo.seed(first_admin())


def _celery(*arguments: str) -> None:
    from celery.exceptions import CPendingDeprecationWarning, SecurityWarning

    from config.celery import app

    warnings.simplefilter("ignore", SecurityWarning)  # about root, at every start
    warnings.simplefilter("ignore", CPendingDeprecationWarning)  # whenever Redis restarts
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # where Celery prints its own Ctrl+C advice
    app.start(list(arguments))
