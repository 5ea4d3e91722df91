"""`unseat up`: start everything, keep it running, and stop it on a signal."""

import logging
import math
import os
import signal
import time
from collections.abc import Callable
from types import FrameType

from config.installation import addresses
from config.installation.errors import Problem
from config.installation.folder import Folder, say
from config.installation.processes import SERVICES, Processes, wait_until
from config.installation.servers import Servers, embedded
from config.launcher import local, services
from config.launcher.doctor import unreadable_keys

logger = logging.getLogger(__name__)

LOOK_EVERY = 0.25  # seconds
RESTART_EVERY = 2  # seconds, for a child that keeps dying
START_SECONDS = 120


class Launcher:
    def __init__(self, host: str, port: int, public_url: str | None, *, demo: bool) -> None:
        self.host, self.port, self.public_url, self.demo = host, port, public_url, demo
        self.folder = Folder()
        self.processes = Processes(self.folder)
        self.servers = Servers(self.folder)
        self.services: dict[str, Callable[[], object]] = {}
        self.stopping = False

    def run(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, self._on_signal)
        with self.folder.exclusively():
            self.processes.stop(*SERVICES)  # those of a launcher that was killed
            self.processes.remember("up", os.getpid())
            self._prepare_services()
            with self.servers.in_use():
                try:
                    self._start()
                    self._keep_running()
                finally:
                    self.processes.stop(*SERVICES)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self.stopping = True

    def _prepare_services(self) -> None:
        port = addresses.claim_port(self.host, self.port)
        web = services.Web(addresses.authority(self.host, port), services.web_processes())
        self.services = {**services.both_workers(), "web": web.run, "beat": services.run_beat}
        self.folder.save_address(addresses.address_of(self.host, port, self.public_url))
        os.environ.pop("UNSEAT_PUBLIC_URL", None)  # --public-url outranks it

    def _start(self) -> None:
        services.preload()
        local.open_and_migrate(self.folder)
        from accounts.services import first_admin, sign_in_url

        if complaint := unreadable_keys():
            say(complaint)
        link = sign_in_url(first_admin())
        for name in self.services:
            self._fork(name, self.services[name])
        self._wait_until_healthy()
        if self.demo and not self.stopping:
            self._seed_demo()
        if not self.stopping:
            data = self.folder.path if "postgres" in embedded() else "the DATABASE_URL database"
            say(
                f"Unseat is running at {self.folder.address().public_url}, with its data in {data}."
            )
            print(f"Sign in: {link}", flush=True)
            if self.demo:
                say("More of the demo follows within a minute.")
                self._fork("demo", services.complete_demo)

    def _fork(self, name: str, run: Callable[[], object]) -> int:
        from django.db import connections

        connections.close_all()
        return self.processes.fork(name, run)

    def _wait_until_healthy(self) -> None:
        url = self.folder.address().local_url

        def settled() -> bool:
            if dead := [name for name in self.services if not self.processes.find(name)]:
                raise Problem(f"The {dead[0]} process stopped as it started. Its log is above.")
            return self.stopping or local.is_serving(self.processes, url)

        if not wait_until(settled, START_SECONDS):
            raise Problem(f"{url}/healthz does not answer 200. `unseat doctor` may say why.")

    def _seed_demo(self) -> None:
        """In a process of its own, which takes its memory with it."""
        say("Setting up the demo. Its models and reviewers are simulated.")
        pid = self._fork("demo", services.begin_demo)
        wait_until(lambda: self.stopping or not self.processes.find("demo"), math.inf)
        if not self.stopping and os.waitpid(pid, 0)[1]:
            raise Problem("The demo could not be set up. The reason is above.")

    def _keep_running(self) -> None:
        restarted_at = dict.fromkeys([*embedded(), *self.services], -math.inf)
        while not self.stopping:
            for name, last in restarted_at.items():
                if not self._is_up(name) and time.monotonic() - last > RESTART_EVERY:
                    self._restart(name)
                    restarted_at[name] = time.monotonic()
            time.sleep(LOOK_EVERY)

    def _is_up(self, name: str) -> bool:
        if name in self.services:
            return bool(self.processes.find(name))
        return self.servers.is_up(name)

    def _restart(self, name: str) -> None:
        logger.warning("The %s process is down. Starting it again.", name)
        try:
            if name in self.services:
                self.processes.stop(name)
                self._fork(name, self.services[name])
            else:
                with self.folder.turn():
                    self.servers.ensure(name)
        except Problem as problem:
            logger.error(problem.message)
        except OSError as error:
            logger.error("The %s process could not be started: %s", name, error)


def down() -> bool:
    """Stop the installation, or what is left of one that was killed. Says whether any ran."""
    folder = Folder()
    processes = Processes(folder)
    running = any(map(processes.find, ["up", *SERVICES, *embedded()]))
    if launcher := processes.find("up"):
        launcher.terminate()
        if not wait_until(lambda: not processes.find("up"), START_SECONDS):
            launcher.kill()
    processes.stop(*SERVICES)
    Servers(folder).stop_if_unused()
    return running
