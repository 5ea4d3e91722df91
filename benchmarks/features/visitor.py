"""An admin who uses an installation through its pages, REST, Python and the command."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from time import monotonic, sleep
from typing import Any, TypeVar

import httpx

from tests.support.installation import ROOT, Installation, database
from unseat import Client

PATIENCE = 600  # seconds

Found = TypeVar("Found")


def until(look: Callable[[], Found]) -> Found:
    """The first true thing that it finds. Waiting adds about a tenth to the time, or less."""
    started = monotonic()
    while not (found := look()):
        waited = monotonic() - started
        assert waited < PATIENCE
        sleep(min(0.02 + waited / 10, 0.3))
    return found


class Visitor:
    def __init__(self, installation: Installation) -> None:
        self.installation, self.folder = installation, installation.directory
        self.api = installation.client()
        self.client = Client(installation.url, installation.token)
        self.browser = httpx.Client(base_url=installation.url, trust_env=False)
        self.api.timeout = self.browser.timeout = httpx.Timeout(PATIENCE)
        self.browser.get(installation.sign_in_url, headers={"Sec-Fetch-Dest": "document"})
        cookies = self.browser.cookies
        self.browser.headers["X-CSRFToken"] = next(cookies[n] for n in cookies if "csrf" in n)
        self.command("set", "list")  # the first command makes itself a token

    def open(self, path: str) -> None:
        self.browser.get(path).raise_for_status()

    def reads(self, page: str, rest: str) -> dict[str, Callable[[], object]]:
        """The ways to see one thing, for `Timer.view`."""
        return {"page": lambda: self.open(page), "rest": lambda: self.get(rest)}

    def send(self, path: str, file: Path | None = None, **fields: Any) -> httpx.Response:
        """Send a form that is answered with its own page."""
        return _post(self.browser, path, file, data=fields).raise_for_status()

    def submit(self, path: str, file: Path | None = None, **fields: Any) -> str:
        """Send a form that must be accepted, and open the page that follows. Returns its path."""
        response = _post(self.browser, path, file, data=fields)
        assert response.is_redirect, response.text
        self.open(response.headers["Location"])
        return response.headers["Location"]

    def get(self, path: str) -> Any:
        return self.api.get(path).raise_for_status().json()

    def post(self, path: str, file: Path | None = None, **fields: Any) -> Any:
        response = _post(self.api, path, file, **{"data" if file else "json": fields})
        assert response.is_success, response.text
        return response.json()

    def download(self, path: str) -> None:
        with self.api.stream("GET", path) as response:
            for _ in response.raise_for_status().iter_raw():
                pass

    def wait(self, path: str, status: str) -> Any:
        """Until what is at this path has stopped by itself, which must be with this status."""
        busy = ("building", "running")
        state = until(lambda: (now := self.get(path))["status"] not in busy and now)
        assert state["status"] == status, state
        return state

    def command(self, *arguments: object, **environment: str) -> str:
        done = self.installation.run(*arguments, timeout=PATIENCE, **environment)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def shell(self, script: str) -> None:
        """For setting a scene, or watching one, in the database."""
        done = self.installation.python(ROOT / "manage.py", "shell", "-c", script, timeout=PATIENCE)
        assert done.returncode == 0, done.stderr

    def age_verdicts(self) -> None:
        """A verdict that was just decided gets its findings, beside whatever is timed next."""
        with database(self.installation.folder) as server:
            server.execute("UPDATE judging_verdict SET decided_at = decided_at - interval '1 hour'")

    def arm(self, name: str, server_url: str) -> int:
        provider = self.post("providers/", name=name, base_url=server_url, max_concurrency=64)
        return self.post("arms/", name=name, provider=provider["id"], model=name)["id"]


def _post(client: httpx.Client, path: str, file: Path | None, **body: Any) -> httpx.Response:
    with ExitStack() as stack:
        files = file and {"file": stack.enter_context(file.open("rb"))}
        return client.post(path, files=files, **body)
