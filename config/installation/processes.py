"""An installation's processes, known by files so that any later command can find them."""

import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psutil

from config.installation.folder import Folder

SERVICES = ["demo", "beat", "web", "worker", "errands"]
SERVERS = ["redis", "postgres"]
STOP_SIGNALS = {"postgres": signal.SIGINT}  # SIGTERM would wait for every client
STOP_SECONDS = 10  # before SIGKILL
RECORD_BYTES = 128


class Record(NamedTuple):
    """Enough to tell our process from a stranger that was later given its id."""

    pid: int
    started: float
    program: str


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.03)
    return True


class Processes:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    def find(self, name: str) -> psutil.Process | None:
        if record := self._record(name):
            with suppress(psutil.Error):
                process = psutil.Process(record.pid)
                if _started(process) == record.started and _alive(process):
                    return process
        return None

    def remember(self, name: str, pid: int) -> None:
        process = psutil.Process(pid)
        self._write(name, f"{self.folder.id} {pid} {_started(process)} {process.name()}")

    def fork(self, name: str, run: Callable[[], object]) -> int:
        """Run a function in a copy of this process, which leads a session of its own."""
        if pid := os.fork():
            self.remember(name, pid)
            return pid
        status = 1
        try:
            os.setsid()
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)
            run()
            status = 0
        except SystemExit as stop:
            status = stop.code if isinstance(stop.code, int) else bool(stop.code)
        except BaseException:
            traceback.print_exc()
        finally:
            with suppress(OSError):
                sys.stderr.flush()
            os._exit(status)  # never into the parent's clean-up

    def stop(self, *names: str) -> None:
        """End these processes together, and any children that they leave or have left."""
        for name in names:
            if process := self.find(name):
                _send(process, STOP_SIGNALS.get(name, signal.SIGTERM))
            else:
                for orphan in self._group(name):
                    _send(orphan, signal.SIGTERM)
        members = [process for name in names for process in self._group(name)]
        wait_until(lambda: not any(map(_alive, members)), STOP_SECONDS)
        for name in names:
            members = self._group(name)
            for process in members:
                _send(process, signal.SIGKILL)
            psutil.wait_procs(members, timeout=1)
            if record := self._record(name):
                with suppress(ChildProcessError):
                    os.waitpid(record.pid, os.WNOHANG)
                self._write(name, "")

    def _group(self, name: str) -> list[psutil.Process]:
        record = self._record(name)
        if not record:
            return []
        leader = self.find(name)
        members = [leader] if leader else []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if os.getpgid(pid) != record.pid:
                    continue
                process = psutil.Process(pid)
                if pid == record.pid and _started(process) != record.started:
                    return []
                if pid != record.pid and process.name() == record.program and _alive(process):
                    members.append(process)
        return members

    def _record(self, name: str) -> Record | None:
        with suppress(FileNotFoundError, ValueError):
            text = (self.folder.run / f"{name}.pid").read_text().strip()
            folder_id, pid, started, program = text.split(maxsplit=3)
            if folder_id == self.folder.id:
                return Record(int(pid), float(started), program)
        return None

    def _write(self, name: str, text: str) -> None:
        # Overwritten in place, which works on a full disk.
        descriptor = os.open(self.folder.run / f"{name}.pid", os.O_WRONLY | os.O_CREAT, 0o600)
        with os.fdopen(descriptor, "w") as file:
            file.write(text.ljust(RECORD_BYTES))


def _started(process: psutil.Process) -> float:
    """Seconds after boot, which setting the clock does not change."""
    return round(process.create_time() - psutil.boot_time(), 2)


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _send(process: psutil.Process, number: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process.send_signal(number)
