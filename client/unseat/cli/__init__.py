"""The `unseat` command. Modules here import what is slow inside their commands."""

import re
import signal
from typing import Any

import click

from unseat.cli import check, evaluations, hub, providers, serve, sets, tokens, workload_files
from unseat.errors import UnseatError
from unseat.installation import server_entry_point
from unseat.terminal import printable


class Commands(click.Group):
    """The client's own, and the server's where it is installed. Those load only when needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *_server_commands()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if found := self.commands.get(cmd_name) or _server_commands().get(cmd_name):
            return found
        if not _server_commands():
            ctx.fail(
                f"No such command {cmd_name!r}. Only the client is installed here: the commands"
                " that run a server come with the full package."
            )
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UnseatError as error:
            command = self.get_command(ctx, ctx.invoked_subcommand or "")
            raise click.ClickException(printable(_with_flags(error, command))) from None
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)


def _with_flags(error: UnseatError, command: click.Command | None) -> str:
    """The server names fields as REST does. Those that the command has options for go by these."""
    text, refused = str(error), error.fields if isinstance(error.fields, dict) else {}
    for each in [command, *getattr(command, "commands", {}).values()]:
        for option in getattr(each, "params", ()):
            if isinstance(option, click.Option):
                name, flag = option.name or "", option.opts[0]
                text = text.replace(f"`{name}`", flag) if "_" in name else text
                text = (
                    re.sub(rf"(^|\. ){name}: ", rf"\1{flag}: ", text) if name in refused else text
                )
    return text


def _server_commands() -> dict[str, click.Command]:
    offered = server_entry_point("commands")
    return {command.name: command for command in offered.load()} if offered else {}


def _print_version(ctx: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        click.echo(version("unseat" if server_entry_point("commands") else "unseat-client"))
        ctx.exit()


@click.group(
    cls=Commands,
    commands=[
        evaluations.evaluate,
        evaluations.verdict,
        evaluations.findings,
        evaluations.memo,
        check.check,
        serve.serve,
        workload_files.init,
        workload_files.apply,
        workload_files.schema,
        tokens.token,
        sets.commands,
        providers.provider,
        hub.benchmark,
    ],
    context_settings={"show_default": True, "max_content_width": 100},
)
@click.option(
    "--version",
    is_flag=True,
    expose_value=False,
    callback=_print_version,
    help="Print the version.",
)
def app() -> None:
    """Decide whether a new LLM should replace your default, on your own prompts."""


def main() -> None:
    app(prog_name="unseat")
