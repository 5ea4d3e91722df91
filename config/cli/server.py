"""Running and looking after this machine's installation."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from config.cli.client import Api
from config.cli.terminal import printable

app = typer.Typer()


@app.command()
def up(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    public_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="UNSEAT_PUBLIC_URL",
            help="The address that people use, such as https://unseat.example.com.",
        ),
    ] = None,
    demo: Annotated[
        bool,
        typer.Option("--demo", help="Add simulated models and evaluations to your data."),
    ] = False,
) -> None:
    """Start everything, and print a sign-in link. Ctrl+C stops it."""
    from config.launcher.up import Launcher

    Launcher(host.strip("[]") or "127.0.0.1", port, public_url, demo=demo).run()


@app.command()
def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 0,
    remove: Annotated[
        bool, typer.Option("--remove", help="Take what `up --demo` added out of your installation.")
    ] = False,
) -> None:
    """Explore simulated models and verdicts, apart from your own data. Ctrl+C discards it all."""
    if remove:
        typer.echo(printable(Api().request("DELETE", "demo/")["message"]))
        return
    with TemporaryDirectory(prefix="unseat-demo-") as scratch:
        for name in ("DATABASE_URL", "REDIS_URL", "UNSEAT_PUBLIC_URL"):
            os.environ.pop(name, None)
        os.environ["UNSEAT_DATA_DIR"] = scratch
        up(port=port, demo=True)


@app.command()
def down() -> None:
    """Stop the installation, wherever it was started."""
    from config.launcher import up

    typer.echo("Unseat has stopped." if up.down() else "Unseat was not running.")


@app.command()
def worker() -> None:
    """Run one more worker. It may be on another machine that shares the servers."""
    from config.launcher import up

    up.extra_worker()


@app.command()
def doctor() -> None:
    """Say what is wrong with the installation and how to fix it. Exits 1 on a problem."""
    from config.launcher.doctor import examine

    colours = {"ok": "green", "warning": "yellow", "problem": "red"}
    levels = set()
    for level, text in examine():
        typer.echo(
            typer.style(f"{level:9}", fg=colours[level]) + text.replace("\n", "\n" + " " * 9)
        )
        levels.add(level)
    raise typer.Exit(int("problem" in levels))


@app.command()
def backup(file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False)]) -> None:
    """Write everything needed to move or recover the installation. Safe while it runs."""
    from config.installation.errors import Problem
    from config.launcher import local

    folder = local.use_servers()
    local.open_database()
    from config.operations import backups

    if not backups.applied_migrations():
        raise Problem(f"There is no installation to back up in {folder.path}.")
    backups.write(file)
    typer.echo(f"Wrote {file}. It holds prompts and provider keys, so keep it private.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False)],
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace existing data, after backing it up.")
    ] = False,
) -> None:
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
    typer.echo(f"Restored into {folder.path}. `unseat up` starts it.")
