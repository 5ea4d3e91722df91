"""`unseat doctor`: what is wrong with this machine's installation, and how to fix it."""

import asyncio
import shutil
import signal
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from config.installation import addresses
from config.installation.errors import Problem
from config.installation.folder import Folder
from config.installation.processes import Processes
from config.installation.servers import embedded
from config.launcher import local

LOW_DISK, FULL_DISK = 2e9, 1e8  # bytes free
ANSWER_SECONDS = 15


class Finding(NamedTuple):
    level: Literal["ok", "warning", "problem"]
    text: str


def examine() -> Iterator[Finding]:
    """Findings in order of dependence. A problem that blocks the later checks ends them."""
    try:
        folder = Folder()
        yield from _folder(folder)
        running = bool(Processes(folder).find("up"))
        if "postgres" in embedded() and not folder.postgres.exists():
            yield Finding("warning", "Nothing is installed here yet. `unseat up` does that.")
            return
        if not running:  # else they are the launcher's to start, and it may be stuck at that
            local.use_servers()
        local.load_apps()
        with _deadline():
            local.open_database()
            yield from _servers(running)
        yield from _address(running)
        with _deadline():
            yield from _data()
    except Problem as problem:
        yield Finding("problem", problem.message)


@contextmanager
def _deadline() -> Iterator[None]:
    """For queries, which have no time-out when their server is frozen or a table is locked."""

    def give_up(*_: object) -> None:
        fix = "It may be frozen, or another program may have locked a table."
        raise Problem(f"PostgreSQL has not answered in {ANSWER_SECONDS} seconds. {fix}")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(ANSWER_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)


def _folder(folder: Folder) -> Iterator[Finding]:
    free = shutil.disk_usage(folder.path).free
    room = f"The data folder {folder.path} has {free / 1e9:.1f} GB free."
    if free < LOW_DISK:
        fix = f"Make room, for example by removing old files in {folder.backups}."
        yield Finding("problem" if free < FULL_DISK else "warning", f"{room} {fix}")
    else:
        yield Finding("ok", room)
    for path in (folder.secret_key_file, folder.token_file):
        if path.exists() and path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            yield Finding("problem", f"Other users may read {path}. Run `chmod 600` on it.")


def _servers(running: bool) -> Iterator[Finding]:
    from common import workers

    yield Finding("ok", "PostgreSQL and Redis answer.")
    if not (fault := workers.fault()):
        yield Finding("ok", "A worker is taking tasks.")
    elif running:
        yield Finding("problem", f"{fault} See the log of `unseat up`, or restart it.")
    elif not embedded():
        yield Finding("warning", fault)


def _address(running: bool) -> Iterator[Finding]:
    from django.conf import settings

    public_url, local_url = settings.PUBLIC_URL, Folder().address().local_url
    if not running:
        yield Finding("warning", "Unseat is not running here. `unseat up` starts it.")
    elif local.healthy(local_url):
        yield Finding("ok", f"The web server answers at {local_url}.")
    else:
        yield Finding(
            "problem", f"{local_url}/healthz is not 200. The log of `unseat up` says why."
        )
    if public_url.startswith("http:") and not addresses.is_loopback(public_url):
        fix = "Put a proxy with TLS in front, and give its address as --public-url."
        yield Finding("warning", f"Passwords and prompts reach {public_url} unencrypted. {fix}")
    if public_url.startswith("https:") and running:
        yield _through_the_proxy(public_url)


def _through_the_proxy(public_url: str) -> Finding:
    import httpx

    from common import outbound

    async def get_sign_in_page() -> httpx.Response:
        url, limits = f"{public_url}/sign-in/", outbound.Limits(seconds=5, most_bytes=0)
        async with outbound.connect() as http, outbound.request(http, "GET", url, limits) as page:
            return page  # unread, since only its status matters

    try:
        response = asyncio.run(get_sign_in_page())
    except outbound.FAILURES as error:
        cause = str(error) or "timed out"
        fix = "Check the proxy, its certificate and DNS."
        return Finding("problem", f"{public_url} can't be reached from here: {cause}. {fix}")
    if response.is_success:
        return Finding("ok", f"The proxy answers at {public_url}.")
    fix = "The proxy must pass on the Host header, and set X-Forwarded-Proto."
    return Finding("problem", f"{public_url} answers {response.status_code}. {fix}")


def _data() -> Iterator[Finding]:
    from config.operations import schema
    from models_registry import troubles
    from models_registry.models import Job, Provider

    if schema.pending():
        yield Finding("warning", "The database is not up to date. `unseat up` updates it.")
        return
    yield Finding("ok", "The database is up to date.")
    if complaint := unreadable_keys():
        yield Finding("problem", complaint)
    for provider_id, error in troubles.by_provider().items():
        fix = "Use “Test connection” on its page."
        yield Finding("warning", f"{Provider.objects.get(pk=provider_id)}: {error} {fix}")
    for job in Job.objects.filter(status=Job.Status.PAUSED):
        yield Finding("warning", f"A paused {job.kind}: {job.reason} Resume it on its page.")


def unreadable_keys() -> str:
    """What to say if this machine's secret key does not open every provider's key."""
    from models_registry.models import Provider

    names = ", ".join(str(each) for each in Provider.objects.all() if each.key_unreadable)
    return names and (
        f"The keys of {names} were stored under another secret key. "
        "Set UNSEAT_SECRET_KEY to that one, or enter those keys again."
    )
