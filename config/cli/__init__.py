"""The `unseat` command. Modules here import what is slow inside their commands."""

import typer

from config.cli import analyze, evaluations, hub, server, sets, users

app = typer.Typer(
    help="Decide whether a new LLM should replace your default, on your own prompts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (server, evaluations, sets, hub, analyze, users):
    app.add_typer(commands.app)


def main() -> None:
    app(prog_name="unseat")
