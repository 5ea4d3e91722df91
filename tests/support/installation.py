"""A real installation, driven from outside as its users drive it."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import httpx
import psycopg

from config.installation.folder import Folder
from config.installation.processes import Processes, wait_until
from config.launcher import local

ROOT = Path(__file__).resolve().parents[2]
UNSEAT = ["-P", "-m", "config"]
NOT_INHERITED = ["DATABASE_URL", "REDIS_URL", "UNSEAT_SECRET_KEY", "DJANGO_SETTINGS_MODULE"]


def database(folder):
    """A connection to the built-in PostgreSQL of this data folder."""
    address = {"host": str(folder.sockets), "user": "unseat", "dbname": "postgres"}
    return psycopg.connect(**address, autocommit=True)


@contextmanager
def browser_for(login_url):
    """An HTTP client that has opened this sign-in link, for pages and their forms."""
    with httpx.Client(base_url=urljoin(login_url, "/"), timeout=60, trust_env=False) as browser:
        browser.get(login_url, headers={"Sec-Fetch-Dest": "document"})
        cookies = browser.cookies
        browser.headers["X-CSRFToken"] = next(cookies[name] for name in cookies if "csrf" in name)
        yield browser


class Installation:
    """It has its own data folder and servers. Keywords are added to its environment."""

    def __init__(self, directory, **environment):
        self.directory = Path(directory)
        self.environment = {
            **{name: value for name, value in os.environ.items() if name not in NOT_INHERITED},
            "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "client")]),
            "UNSEAT_DATA_DIR": str(self.directory / "data"),
            **environment,
        }
        self.folder = Folder(Path(self.environment["UNSEAT_DATA_DIR"]))
        self.log = self.directory / "up.log"
        self.launcher = self.url = self.sign_in_url = None

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def up(self, *arguments):
        """Run `unseat up` until it prints its link. A later start keeps the port."""
        port = urlsplit(self.url).port if self.url else 0
        with self.log.open("a") as log:
            self.launcher = subprocess.Popen(
                [sys.executable, *UNSEAT, "up", f"--port={port}", *arguments],
                env=self.environment,
                cwd=self.directory,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        with self.launcher.stdout as output:
            line = output.readline()
        assert line.startswith("Sign in: "), self.log.read_text()
        self.sign_in_url = line.split()[-1]
        self.url = self.folder.address().local_url
        return self

    def stop(self, number=signal.SIGTERM):
        """Signal the launcher, and return its exit code."""
        self.launcher.send_signal(number)
        return self.launcher.wait(60)

    def close(self):
        if self.launcher and self.launcher.poll() is None:
            self.stop()
        if self.pids():
            self.run("down")

    def run(self, *arguments, **options):
        """Run the `unseat` command against this installation's data folder."""
        return self.python(*UNSEAT, *arguments, **options)

    def manage(self, *arguments):
        done = self.python(ROOT / "manage.py", *arguments)
        assert done.returncode == 0, done.stderr
        return done

    def python(self, *arguments, input=None, timeout=120, **environment):
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=self.environment | environment,
            cwd=self.directory,
            input=input or "",
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def add_user(self, name, role):
        """The new user's `token` and `login_url`."""
        done = self.run("user", "add", name, "--role", role, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    @cached_property
    def token(self):
        """An admin's."""
        return self.add_user("test-admin", "admin")["token"]

    def client(self, token=None):
        """An HTTP client for paths under /api/v1/, as the admin or the holder of this token."""
        return httpx.Client(
            base_url=f"{self.url}/api/v1/",
            headers={"Authorization": f"Bearer {token or self.token}"},
            timeout=60,
            trust_env=False,
        )

    def pids(self):
        """The launcher, its services and the servers that are running, by name."""
        names = ["up", "web", "worker", "errands", "beat", "redis", "postgres"]
        found = {name: Processes(self.folder).find(name) for name in names}
        return {name: process.pid for name, process in found.items() if process}

    def wait_until_healthy(self, seconds=60):
        assert wait_until(lambda: local.healthy(self.url), seconds), self.log.read_text()
