"""Accounts on this machine's installation. They need no token, so they also recover access."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated

import typer

from config.cli.options import AsJson
from config.cli.terminal import fail

app = typer.Typer()
user = typer.Typer(help="Make accounts and sign-in links.", no_args_is_help=True)
app.add_typer(user, name="user")

Name = Annotated[str, typer.Argument(metavar="NAME", help="What the person signs in with.")]


class Role(StrEnum):
    ADMIN = "admin"
    REVIEWER = "reviewer"
    READER = "reader"


@user.command()
def add(
    name: Name,
    role: Annotated[Role, typer.Option(help="Reviewers only review; readers only read results.")],
    as_json: AsJson = False,
) -> None:
    """Make an account, and print its sign-in link and an API token."""
    with _installation():
        from accounts import services

        made = services.add_user(name, role.value, actor=None)
        token, url = services.issue_token(made, "Command line"), services.sign_in_url(made)
    if as_json:
        typer.echo(json.dumps({"token": token, "login_url": url}))
    else:
        typer.echo(f"Made the {role} {made}.")
        typer.echo(f"Sign-in link (works once, within a day): {url}")
        typer.echo(f"API token (not shown again): {token}")


@user.command()
def link(name: Name) -> None:
    """Print a link that signs someone in, once, within a day."""
    with _installation():
        from accounts import audit, services

        found = services.user_named(name)
        url = services.sign_in_url(found)
        audit.record(None, "user.link_made", found)
    typer.echo(url)


@contextmanager
def _installation() -> Iterator[None]:
    """One transaction on the local installation. A refusal ends the command with its reason."""
    from config.launcher import local

    local.setup_django()
    from django.core.exceptions import ValidationError
    from django.db import transaction

    from common.errors import Conflict

    try:
        with transaction.atomic():
            yield
    except ValidationError as error:
        fail(" ".join(error.messages))
    except Conflict as error:
        fail(str(error))
