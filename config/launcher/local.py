"""How commands reach this machine's installation, whether or not `unseat up` is running."""

import atexit
import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

import psutil

from config.installation import addresses
from config.installation.errors import Problem
from config.installation.folder import Folder, say, write_private
from config.installation.processes import Processes, wait_until
from config.installation.servers import Servers, tail

START_SECONDS = 900  # a first start downloads the servers


def use_servers() -> Folder:
    """Have the embedded servers run until this process exits."""
    folder = Folder()
    stack = ExitStack()
    stack.enter_context(Servers(folder).in_use())
    atexit.register(stack.close)
    return folder


def setup_django() -> None:
    """Make the ORM usable, on a database that is running and up to date."""
    from django.apps import apps

    if not apps.ready:
        open_and_migrate(use_servers())


def open_and_migrate(folder: Folder) -> None:
    open_database()
    from config.operations import schema

    with folder.turn():
        schema.bring_up_to_date()


def load_apps() -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured

    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise Problem(str(error)) from error


def open_database() -> None:
    """Load Django and reach the servers, but migrate nothing."""
    load_apps()
    from config.operations import health

    health.reach_servers()


def connect() -> tuple[str, str]:
    """The installation's URL and an admin's token. It is started if it is not running."""
    folder = Folder()
    processes = Processes(folder)
    launcher = None if processes.find("up") else _start_in_background(folder)

    def settled() -> bool:
        if not processes.find("up"):
            return launcher is None or launcher.poll() is not None
        return is_serving(processes, folder.address().local_url)

    if not wait_until(settled, START_SECONDS if launcher else 60) or not processes.find("up"):
        reason = tail(folder.logs / "unseat.log") if launcher else "`unseat doctor` may say why."
        raise Problem(f"The local installation does not answer.\n{reason}")
    url = folder.address().local_url
    if launcher:
        setup_django()
        from accounts.services import first_admin, sign_in_url

        say(f"Unseat is running at {url}. `unseat down` stops it.")
        say(f"Sign in: {sign_in_url(first_admin())}")
    return url, _admin_token(folder, url)


def _start_in_background(folder: Folder) -> subprocess.Popen[bytes]:
    say("Starting Unseat in the background.")
    try:
        port = addresses.claim_port("127.0.0.1", urlsplit(folder.address().local_url).port or 0)
    except Problem:
        port = 0
    with (folder.logs / "unseat.log").open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "config", "up", f"--port={port}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,  # the sign-in link stays out of the log
            stderr=log,
            start_new_session=True,
        )


def _admin_token(folder: Folder, url: str) -> str:
    """The token kept in the data folder, replaced once it no longer works."""
    with suppress(FileNotFoundError):
        token = folder.token_file.read_text().strip()
        if _status(url, "/api/v1/providers/", Authorization=f"Bearer {token}") not in (401, 403):
            return token
    setup_django()
    from accounts.services import first_admin, issue_token

    token = issue_token(first_admin(), "Commands on the server")
    write_private(folder.token_file, token)
    return token


def is_serving(processes: Processes, url: str) -> bool:
    """Another installation may take the port first, and must not be sent this one's token."""
    with suppress(psutil.Error):
        sockets = web.net_connections("tcp") if (web := processes.find("web")) else []
        ports = {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}
        return urlsplit(url).port in ports and healthy(url)
    return False


def healthy(url: str) -> bool:
    return _status(url, "/healthz") == 200


def _status(url: str, path: str, **headers: str) -> int | None:
    connection = HTTPConnection(urlsplit(url).netloc, timeout=15)
    try:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status
    except (OSError, HTTPException):
        return None
    finally:
        connection.close()
