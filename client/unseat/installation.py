"""Finding the installation: the one that the environment names, or else this machine's."""

import json
import os
import subprocess
import sys
from typing import TYPE_CHECKING

from unseat.errors import BadInput, Unreachable

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


def server_entry_point(name: str) -> "EntryPoint | None":
    """What the full package offers under this name, where it is installed."""
    from importlib.metadata import entry_points

    return next(iter(entry_points(group="unseat.server", name=name)), None)


def find(url: str | None = None, token: str | None = None) -> tuple[str, str]:
    """Its address and a token. The local installation is started if it is not running."""
    url = (url or os.environ.get("UNSEAT_URL", "")).strip()
    token = (token or os.environ.get("UNSEAT_TOKEN", "")).strip()
    if not (url or token):
        return _local()
    if not (url and token):
        raise BadInput("Set both UNSEAT_URL and UNSEAT_TOKEN, or neither.")
    # httpx would refuse such a token, and quote it into a CI log.
    if not all("!" <= character <= "~" for character in token):
        raise BadInput("UNSEAT_TOKEN has a character that no token has. Copy it again.")
    return url.rstrip("/").removesuffix("/api/v1"), token


def _local() -> tuple[str, str]:
    """Asked of another process, since the user may have a `config` or `accounts` package too."""
    connect = server_entry_point("connect")
    if connect is None:
        raise Unreachable(
            "Set UNSEAT_URL and UNSEAT_TOKEN to your team's installation. Only the client is"
            " installed here, so it can't start one."
        )
    asked = subprocess.run([sys.executable, "-P", "-m", connect.module], stdout=subprocess.PIPE)
    if asked.returncode:
        raise Unreachable("The local installation could not be started.")
    answer = json.loads(asked.stdout)
    if "problem" in answer:
        raise Unreachable(answer["problem"])
    return answer["url"], answer["token"]
