"""The embedded PostgreSQL and Redis. They run for as long as any command is using them."""

import fcntl
import os
import pwd
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from config.installation.binaries import program
from config.installation.errors import Problem
from config.installation.folder import Folder, try_lock
from config.installation.processes import SERVERS, SERVICES, Processes, wait_until

OUTSIDE = {"postgres": "DATABASE_URL", "redis": "REDIS_URL"}
SOCKETS = {"postgres": ".s.PGSQL.5432", "redis": "redis"}
START_SECONDS = 300  # PostgreSQL may be recovering from a crash
POSTGRES_SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "autovacuum_naptime": "10s",  # tables grow in bursts, and plans need fresh statistics
    "default_statistics_target": "25",  # ANALYZE holds 300 whole rows in memory for each unit
    "random_page_cost": "1.1",
    "shared_buffers": "32MB",  # the system caches the rest
    "work_mem": "16MB",
    # Statements and error details would put prompts in the log.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}


def embedded() -> list[str]:
    return [name for name, variable in OUTSIDE.items() if not os.environ.get(variable)]


class Servers:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.processes = Processes(folder)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Start those that are not running. The last user to leave stops everything."""
        with self.folder.lock_file("users") as users:
            try:
                with self.folder.turn():
                    fcntl.lockf(users, fcntl.LOCK_SH)
                    for name in embedded():
                        self.ensure(name)
                yield
            finally:
                self._stop_if_last(users)

    def stop_if_unused(self) -> None:
        with self.folder.lock_file("users") as users:
            self._stop_if_last(users)

    def _stop_if_last(self, users: int) -> None:
        with self.folder.turn():
            if try_lock(users):
                self.processes.stop(*SERVICES)
                self.processes.stop(*SERVERS)
                shutil.rmtree(self.folder.sockets, ignore_errors=True)
            fcntl.lockf(users, fcntl.LOCK_UN)

    def is_up(self, name: str) -> bool:
        """A server whose socket a cleaner of /tmp has removed can't be reached, and is not up."""
        return bool(self.processes.find(name)) and (self.folder.sockets / SOCKETS[name]).exists()

    def ensure(self, name: str) -> None:
        """Return once the server answers. Call it during the folder's turn."""
        ready, command = {
            "postgres": (self._postgres_ready, self._postgres_command),
            "redis": (self._redis_ready, self._redis_command),
        }[name]
        log = self.folder.logs / f"{name}.log"
        if not self.is_up(name):
            self.processes.stop(name)
            self._make_socket_folder()
            arguments, directory = command()
            with log.open("ab") as output:
                self.processes.remember(name, _popen(arguments, directory, stdout=output).pid)
        wait_until(lambda: ready() or not self.processes.find(name), START_SECONDS)
        if not ready():
            fix = " If its data is damaged, restore a backup into a new UNSEAT_DATA_DIR."
            raise Problem(
                f"The built-in {name} did not start.{fix if name == 'postgres' else ''}"
                f" {log} ends:\n{tail(log)}"
            )

    def _make_socket_folder(self) -> None:
        sockets = self.folder.sockets
        with suppress(FileExistsError):
            _make_for_server(sockets)
        if sockets.is_symlink() or sockets.stat().st_uid != _server_uid():
            raise Problem(f"{sockets} belongs to someone else. Remove it.")

    def _redis_command(self) -> tuple[list[str], Path]:
        path = self.folder.sockets / SOCKETS["redis"]
        options = ["--port", "0", "--unixsocket", str(path), "--save", "", "--loglevel", "warning"]
        return [program("redis-server"), *options], self.folder.sockets

    def _redis_ready(self) -> bool:
        return _accepts(self.folder.sockets / SOCKETS["redis"])

    def _postgres_command(self) -> tuple[list[str], Path]:
        cluster = self.folder.postgres
        if not cluster.exists():
            _create_cluster(cluster)
        if cluster.stat().st_uid != _server_uid():
            owner = pwd.getpwuid(_server_uid()).pw_name
            raise Problem(f"PostgreSQL runs as {owner}. Run `chown -R {owner}` on {cluster}.")
        self._clear_stale_locks()
        settings = POSTGRES_SETTINGS | {"unix_socket_directories": str(self.folder.sockets)}
        options = [f"--{name}={value}" for name, value in settings.items()]
        return [program("postgres"), "-D", _as_server_sees(cluster), *options], cluster

    def _clear_stale_locks(self) -> None:
        """PostgreSQL takes any process with its old id, even a zombie, for a running server."""
        lock = self.folder.postgres / "postmaster.pid"
        with suppress(FileNotFoundError, ValueError, psutil.NoSuchProcess):
            holder = psutil.Process(int(lock.read_text().partition("\n")[0]))
            if holder.status() == psutil.STATUS_ZOMBIE or holder.name() != "postgres":
                lock.unlink()
                (self.folder.sockets / ".s.PGSQL.5432.lock").unlink()

    def _postgres_ready(self) -> bool:
        # The last line of this file is the server's status, as `pg_ctl` reads it.
        with suppress(FileNotFoundError):
            lines = (self.folder.postgres / "postmaster.pid").read_text().split()
            server = self.processes.find("postgres")
            return server is not None and lines[:1] + lines[-1:] == [str(server.pid), "ready"]
        return False


def tail(log: Path) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-6:])


def _create_cluster(cluster: Path) -> None:
    initdb = program("initdb")
    draft = cluster.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    _make_for_server(draft)
    locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    options = ["--username=unseat", "--auth=trust", "--encoding=UTF8", f"--locale={locale}"]
    process = _popen([initdb, *options, _as_server_sees(draft)], draft, stdout=subprocess.PIPE)
    output, _ = process.communicate()
    if process.returncode:
        raise Problem(f"No database could be made in {draft}:\n{output.decode(errors='replace')}")
    draft.rename(cluster)


def _server_user() -> dict[str, Any]:
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _server_uid() -> int:
    return _server_user().get("user", os.geteuid())


def _make_for_server(path: Path) -> None:
    path.mkdir(0o700)
    if user := _server_user():
        os.chown(path, user["user"], user["group"])


def _as_server_sees(directory: Path) -> str:
    """A path to the server's working directory that avoids folders which `nobody` can't enter."""
    return "/proc/self/cwd" if _server_user() and sys.platform == "linux" else str(directory)


def _popen(arguments: list[str], directory: Path, stdout: Any) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            arguments,
            cwd=directory,
            env={"PATH": os.defpath, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **_server_user(),
        )
    except PermissionError as error:
        who = "`nobody`, as whom root runs the servers," if _server_user() else "this user"
        raise Problem(
            f"{arguments[0]} can't be run. Check that {who} may enter its folders, "
            "or choose another UNSEAT_CACHE_DIR."
        ) from error


def _accepts(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) == 0
