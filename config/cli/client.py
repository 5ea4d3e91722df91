"""The REST client behind the commands, for this installation or a remote one."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import typer


def printable(text: str) -> str:
    """Without the control characters by which a provider's text could steer a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def fail(message: str) -> NoReturn:
    typer.echo(f"Error: {printable(message)}", err=True)
    raise typer.Exit(1)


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
        )

    def get(self, path: str, **params: Any) -> Any:
        return self.request("GET", path, params=params or None)

    def post(self, path: str, **body: Any) -> Any:
        return self.request("POST", path, json=body)

    def each(self, path: str, **params: Any) -> Iterator[dict[str, Any]]:
        page = self.get(path, **params)
        yield from page["results"]
        while page["next"]:
            page = self.get(f"{path}?{page['next'].partition('?')[2]}")
            yield from page["results"]

    def request(self, method: str, path: str, **options: Any) -> Any:
        import httpx

        try:
            response = self.http.request(method, path, **options)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            fail(f"Unseat at {self.url} did not answer: {error}")
        if "json" not in response.headers.get("content-type", ""):
            fail(f"{response.url} answered {response.status_code} {response.reason_phrase}.")
        if not response.is_success:
            fail(" ".join(_sentences(response.json())))
        return response.json()


def arm_for(api: Api, spec: str, system_prompt: str | None = None) -> dict[str, Any]:
    """The arm for a name or for PROVIDER/MODEL, with the key that this shell holds for it."""
    from models_registry.wire.presets import from_environment

    keys = from_environment(spec, os.environ)
    return api.post("arms/resolve/", spec=spec, system_prompt=system_prompt, **keys)


def _installation() -> tuple[str, str]:
    url, token = os.environ.get("UNSEAT_URL"), os.environ.get("UNSEAT_TOKEN")
    if url and token:
        return url.rstrip("/"), token
    if url or token:
        fail("Set both UNSEAT_URL and UNSEAT_TOKEN, or neither.")
    from config.launcher import local

    return local.connect()


def _sentences(errors: Any, field: str = "") -> Iterator[str]:
    if isinstance(errors, dict):
        for name, error in errors.items():
            yield from _sentences(error, "" if name in ("detail", "non_field_errors") else name)
    elif isinstance(errors, list):
        for error in errors:
            yield from _sentences(error, field)
    else:
        yield f"{field}: {errors}" if field else str(errors)
