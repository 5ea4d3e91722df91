"""The REST client behind the commands, for this installation or a remote one."""

import os
import re
import time
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from common.proxies import LOOPBACK_DIRECT
from config.cli.terminal import fail

if TYPE_CHECKING:
    import httpx

RESTART_SECONDS = 120  # how long a command waits for a server that has gone away
UNAVAILABLE = (502, 503, 504)
# Fields whose errors read well alone, and whose names mean nothing on a command line.
UNNAMED = ("detail", "non_field_errors", "spec", "api_key", "file")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        fail(f"{path} is not UTF-8. Save it as UTF-8.")


class Api:
    """Calls under /api/v1/. A refusal ends the command with its reason and exit code 1."""

    def __init__(self) -> None:
        import httpx

        self.url, token = _installation()
        self.http = httpx.Client(
            base_url=f"{self.url}/api/v1/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=300,
            mounts=LOOPBACK_DIRECT,
        )
        self.has_answered = False

    def get(self, path: str, **params: Any) -> Any:
        return self.request("GET", path, params=params or None)

    def post(self, path: str, **body: Any) -> Any:
        return self.request("POST", path, json=body)

    def upload(self, path: str, file: Path, **fields: Any) -> Any:
        try:
            with file.open("rb") if file.is_file() else BytesIO(_piped(file)) as content:
                files = {"file": (file.name, content)}
                return self.request("POST", path, data=given(fields), files=files)
        except OSError as error:
            fail(f"{file} can't be read: {error.strerror}.")

    def each(self, path: str, **params: Any) -> Iterator[dict[str, Any]]:
        page = self.get(path, **params)
        yield from page["results"]
        while page["next"]:
            page = self.get(f"{path}?{page['next'].partition('?')[2]}")
            yield from page["results"]

    def request(self, method: str, path: str, **options: Any) -> Any:
        response = self._send(method, path, **options)
        if response.status_code == 204:
            return None
        if "json" not in response.headers.get("content-type", ""):
            fail(f"{response.url} answered {response.status_code} {response.reason_phrase}.")
        if not response.is_success:
            reason = " ".join(_sentences(response.json()))
            fail(f"{reason} ({response.url})" if response.status_code == 404 else reason)
        self.has_answered = True
        return response.json()

    def _send(self, method: str, path: str, **options: Any) -> "httpx.Response":
        """A command that waits for hours outlasts a restart. Only a read is safe to repeat."""
        import httpx

        retry_for = RESTART_SECONDS if method == "GET" and self.has_answered else 0
        deadline = time.monotonic() + retry_for
        while True:
            try:
                response = self.http.request(method, path, **options)
                if response.status_code not in UNAVAILABLE or time.monotonic() >= deadline:
                    return response
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                if time.monotonic() >= deadline:
                    fail(f"Unseat at {self.url} did not answer: {error}")
            time.sleep(0.5)


@cache
def _piped(pipe: Path) -> bytes:
    """A pipe has no size and can be read only once, but is sent for a preview and an import."""
    return pipe.read_bytes()


def given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def arm_for(api: Api, spec: str, system_prompt: str | None = None) -> dict[str, Any]:
    """The arm for a name or for PROVIDER/MODEL, with the key that this shell holds for it."""
    from models_registry.wire.presets import from_environment

    keys = from_environment(spec, os.environ)
    return api.post("arms/resolve/", spec=spec, system_prompt=system_prompt, **keys)


def _installation() -> tuple[str, str]:
    url, token = (os.environ.get(name, "").strip() for name in ("UNSEAT_URL", "UNSEAT_TOKEN"))
    if url and token:
        if not re.fullmatch("[!-~]+", token):  # httpx would refuse it, and quote it into a CI log
            fail("UNSEAT_TOKEN has a character that no token has. Copy it again.")
        return url.rstrip("/").removesuffix("/api/v1"), token
    if url or token:
        fail("Set both UNSEAT_URL and UNSEAT_TOKEN, or neither.")
    from config.launcher import local

    return local.connect()


def _sentences(errors: Any, field: str = "") -> Iterator[str]:
    if isinstance(errors, dict):
        for name, error in errors.items():
            yield from _sentences(error, "" if name in UNNAMED else name)
    elif isinstance(errors, list):
        for error in errors:
            yield from _sentences(error, field)
    else:
        yield f"{field}: {errors}" if field else str(errors)
