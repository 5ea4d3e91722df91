"""Running and looking after this machine's installation."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from unseat.cli.options import EXISTING_FILE
from unseat.client import Client
from unseat.terminal import printable


def _port(default: int) -> Any:
    ports = click.IntRange(0, 65535)
    return click.option("--port", type=ports, default=default, help="0 picks a free one.")


@click.command()
@_port(default=8000)
@click.option(
    "--host", default="127.0.0.1", metavar="ADDRESS", help="0.0.0.0 lets other machines in."
)
@click.option(
    "--public-url",
    metavar="URL",
    envvar="UNSEAT_PUBLIC_URL",
    show_envvar=True,
    help="The address that people use, such as https://unseat.example.com.",
)
@click.option("--demo", is_flag=True, help="Add simulated models and evaluations to your data.")
def up(port: int, host: str, public_url: str | None, demo: bool) -> None:
    """Start everything, and print a sign-in link. Ctrl+C stops it."""
    from config.launcher.up import Launcher

    Launcher(host.strip("[]") or "127.0.0.1", port, public_url, demo=demo).run()


@click.command()
@_port(default=0)
@click.option(
    "--remove", is_flag=True, help="Take what `up --demo` added out of your installation."
)
def demo(port: int, remove: bool) -> None:
    """Explore simulated models and verdicts, apart from your own data. Ctrl+C discards it all."""
    if remove:
        click.echo(printable(Client().request("DELETE", "demo/")["message"]))
        return
    with TemporaryDirectory(prefix="unseat-demo-") as scratch:
        for name in ("DATABASE_URL", "REDIS_URL", "UNSEAT_PUBLIC_URL"):
            os.environ.pop(name, None)
        os.environ["UNSEAT_DATA_DIR"] = scratch
        click.get_current_context().invoke(up, port=port, demo=True)


@click.command()
def down() -> None:
    """Stop the installation, wherever it was started."""
    from config.launcher import up

    click.echo("Unseat has stopped." if up.down() else "Unseat was not running.")


@click.command()
def worker() -> None:
    """Run one more worker. It may be on another machine that shares the servers."""
    from config.launcher import extra_worker

    extra_worker.run()


@click.command()
def doctor() -> None:
    """Say what is wrong with the installation and how to fix it. Exits 1 on a problem."""
    from config.launcher.doctor import examine

    colours = {"ok": "green", "warning": "yellow", "problem": "red"}
    levels = set()
    for level, text in examine():
        click.echo(
            click.style(f"{level:9}", fg=colours[level]) + text.replace("\n", "\n" + " " * 9)
        )
        levels.add(level)
    sys.exit(int("problem" in levels))


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write everything needed to move or recover the installation. Safe while it runs."""
    from config.installation.errors import Problem
    from config.launcher import local

    folder = local.use_servers()
    local.open_database()
    from config.operations import backups

    if not backups.applied_migrations():
        raise Problem(f"There is no installation to back up in {folder.path}.")
    backups.write(file)
    click.echo(f"Wrote {file}. It holds prompts and provider keys, so keep it private.")


@click.command()
@click.argument("file", type=EXISTING_FILE)
@click.option("--replace", is_flag=True, help="Replace existing data, after backing it up.")
def restore(file: Path, replace: bool) -> None:
    """Load a backup into an installation that is not running."""
    from config.installation.folder import Folder
    from config.installation.processes import SERVICES, Processes
    from config.launcher import local

    folder = Folder()
    with folder.exclusively():
        Processes(folder).stop(*SERVICES)  # those of a launcher that was killed
        local.use_servers()
        local.open_database()
        from config.operations import backups

        backups.restore(file, replace=replace)
    click.echo(f"Restored into {folder.path}. `unseat up` starts it.")
