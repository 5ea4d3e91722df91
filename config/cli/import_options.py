"""The options of an import as a command's options, and from those to the REST body."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from config.cli.client import Api, arm_for, read_text
from config.cli.options import SpendCap
from replay_sets.import_options import OPTIONS, Kind, Option, names_of

FROM_A_FILE = (Kind.TEMPLATE, Kind.LINES)


def takes_import_options(command: Callable[..., None]) -> Callable[..., None]:
    """Have Typer fill the command's `**options`. They are listed before its keyword-only ones."""
    own = inspect.signature(command).parameters.values()
    first = [each for each in own if each.kind == each.POSITIONAL_OR_KEYWORD]
    last = [each for each in own if each.kind == each.KEYWORD_ONLY]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if option.kind == Kind.SWITCH else None,
            annotation=_annotation(name, option),
        )
        for name, option in OPTIONS.items()
    ]
    command.__signature__ = inspect.Signature([*first, *added, *last])  # type: ignore[attr-defined]
    return command


def _annotation(name: str, option: Option) -> Any:
    if option.kind == Kind.DOLLARS:
        return SpendCap
    if option.kind == Kind.SWITCH:
        return Annotated[bool, typer.Option(f"--{name.replace('_', '-')}", help=option.help)]
    if option.kind in FROM_A_FILE:
        file = typer.Option(help=option.help, exists=True, dir_okay=False, metavar="FILE")
        return Annotated[Path | None, file]
    plain = typer.Option(help=option.help, show_default=False)
    if option.kind == Kind.INTEGER:
        return Annotated[int | None, plain]
    return Annotated[str | None, plain]


def as_request_fields(api: Api, typed: dict[str, Any]) -> dict[str, Any]:
    """With each file's text in place of its path, and each arm's id in place of its name."""
    texts = {name: read_text(typed[name]) for name in names_of(*FROM_A_FILE) if typed[name]}
    arms = {name: arm_for(api, typed[name])["id"] for name in names_of(Kind.ARM) if typed[name]}
    return typed | texts | arms
