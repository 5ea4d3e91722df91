"""`unseat worker`: both workers, for an installation that runs elsewhere."""

import logging
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess

from config.installation.errors import Problem
from config.installation.folder import Folder, say
from config.launcher import local, services
from config.launcher.doctor import unreadable_keys
from config.launcher.up import RESTART_EVERY

logger = logging.getLogger(__name__)


def run() -> None:
    """Keep them running until a signal. Any number of these may share a data folder."""
    workers = services.both_workers()
    if not (os.environ.get("UNSEAT_SECRET_KEY") or Folder().secret_key_file.exists()):
        raise Problem(
            "A worker needs the installation's DATABASE_URL, REDIS_URL and UNSEAT_SECRET_KEY. "
            "Unless you set that key, it is in the file secret-key in the data folder."
        )
    local.setup_django()
    if complaint := unreadable_keys():
        raise Problem(complaint)
    services.preload()
    say("The worker is starting. Ctrl+C stops it.")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())
    children = {name: _fork(worker) for name, worker in workers.items()}
    try:
        while True:
            time.sleep(RESTART_EVERY)
            for name in [name for name, child in children.items() if not child.is_alive()]:
                logger.warning("The %s process is down. Starting it again.", name)
                children[name] = _fork(workers[name])
    finally:
        for child in children.values():
            child.terminate()
        for child in children.values():
            child.join()


def _fork(worker: Callable[[], object]) -> BaseProcess:
    from celery.platforms import set_pdeathsig
    from django.db import connections

    def run_as_child() -> None:
        os.setpgrp()  # so that Ctrl+C reaches only the parent
        set_pdeathsig("SIGKILL")
        worker()

    connections.close_all()
    child = multiprocessing.get_context("fork").Process(target=run_as_child)
    child.start()
    return child
