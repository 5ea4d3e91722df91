"""`unseat init`, `unseat schema` and `unseat apply`, and finding the file for other commands."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unseat.cli import options
from unseat.client import Client
from unseat.errors import BadInput
from unseat.importing import Ask
from unseat.records import Workload
from unseat.workload_file import SCHEMA, TEMPLATE, USUAL_NAME

if TYPE_CHECKING:
    from unseat.workload_file.reading import WorkloadFile

which_file = click.argument("file", type=Path, default=USUAL_NAME)


@click.command()
@which_file
def init(file: Path) -> None:
    """Write a commented unseat.yaml, and its schema for editors."""
    beside = file.with_name("unseat.schema.json")
    try:
        with file.open("xb") as new:
            new.write(TEMPLATE.read_bytes())
        beside.write_bytes(SCHEMA.read_bytes())
    except OSError as error:
        raise BadInput(f"{error.filename} was not written: {error.strerror}.") from None
    click.echo(f"Wrote {file} and {beside}. Name your prompts and models, then: unseat evaluate")


@click.command()
def schema() -> None:
    """Print the JSON Schema of unseat.yaml."""
    click.echo(SCHEMA.read_bytes(), nl=False)


@click.command()
@which_file
@click.option("--dry-run", is_flag=True, help="Only show the difference.")
@options.yes
def apply(file: Path, dry_run: bool, yes: bool) -> None:
    """Make the installation match unseat.yaml, and show what changes."""
    from unseat.workload_file.applying import difference

    described = _read(file)
    client = Client()
    if dry_run:
        click.echo(str(difference(client, described)) or "Nothing would change.")
        return
    ask = options.asking(yes or not sys.stdin.isatty())
    workload = make_match(client, described, ask, if_same="Nothing has changed.")
    click.echo(f"The workload is at {client.url}/workloads/{workload['id']}/")


def make_match(
    client: Client, file: "WorkloadFile", ask: Ask | None, if_same: str = ""
) -> Workload:
    """Show the difference and apply it. It asks before it changes a workload that exists."""
    from unseat.workload_file.applying import difference

    found = difference(client, file)
    if shown := str(found) or if_same:
        click.echo(shown)
    if found.changes and found.workload and ask and not ask("Apply these changes?"):
        raise click.Abort
    return found.apply(ask)


def described_by(file: Path | None, **flags: object) -> "WorkloadFile | None":
    """The workload file that a command's FILE means, or None where that is a file of prompts.

    `flags` are the command's options for what such a file says itself.
    """
    if file is None and not Path(USUAL_NAME).exists():
        raise click.UsageError(f"Give a file of prompts, or write {USUAL_NAME} with: unseat init")
    file = file or Path(USUAL_NAME)
    if file.suffix.lower() not in (".yaml", ".yml"):
        return None
    if clash := next((name for name, value in flags.items() if value), None):
        flag = f"--{clash.replace('_', '-')}"
        raise click.UsageError(f"{flag} goes with a file of prompts. Set it in {file} instead.")
    return _read(file)


def require(**flags: object) -> None:
    """For the options that are needed unless a workload file says the same."""
    for name, value in flags.items():
        if not value:
            raise click.UsageError(f"Missing option '--{name}'.")


def _read(file: Path) -> "WorkloadFile":
    from unseat.workload_file.reading import WorkloadFile

    return WorkloadFile(file)
