"""The options of an import as a command's options, and from those to the REST body."""

from collections.abc import Callable
from typing import Any

import click

from unseat.cli import options
from unseat.client import Client
from unseat.files import read_text
from unseat.importing import as_fields
from unseat.records import Json
from unseat.shared.import_options import OPTIONS, Kind, names_of

FROM_A_FILE = (Kind.TEMPLATE, Kind.LINES)
SETTINGS: dict[Kind, dict[str, Any]] = {
    Kind.SWITCH: {"is_flag": True},
    Kind.INTEGER: {"type": int},
    **{kind: {"type": options.EXISTING_FILE} for kind in FROM_A_FILE},
}


def takes_import_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, option in reversed(OPTIONS.items()):
        flag = f"--{name.replace('_', '-')}"
        add = click.option(flag, help=option.help, **SETTINGS.get(option.kind, {}))
        command = (options.spend_cap if option.kind == Kind.DOLLARS else add)(command)
    return command


def as_request_fields(client: Client, typed: Json) -> Json:
    """With each file's text in place of its path, and each arm's id in place of its name."""
    texts = {name: read_text(typed[name]) for name in names_of(*FROM_A_FILE) if typed[name]}
    return as_fields(client, typed | texts)
