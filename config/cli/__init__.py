"""The `unseat` command. Modules here import what is slow inside their commands."""

from typing import Annotated

import typer

from config.cli import analyze, check, evaluations, hub, providers, server, sets, users

app = typer.Typer(
    help="Decide whether a new LLM should replace your default, on your own prompts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (server, evaluations, check, sets, providers, hub, analyze, users):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("unseat"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    app(prog_name="unseat")
