"""Accounts on this machine's installation. They need no token, so they also recover access."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import click

from unseat.cli import options
from unseat.errors import BadInput

user = click.Group("user", help="Make accounts and sign-in links.")


@user.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["admin", "reviewer", "reader"]),
    required=True,
    help="Reviewers only review; readers only read results.",
)
@options.as_json
def add(name: str, role: str, as_json: bool) -> None:
    """Make an account, and print its sign-in link and an API token."""
    with _installation():
        from accounts import services

        made = services.add_user(name, role, actor=None)
        token, url = services.issue_token(made, "Command line"), services.sign_in_url(made)
    if as_json:
        click.echo(json.dumps({"token": token, "login_url": url}))
    else:
        click.echo(f"Made the {role} {made}.")
        click.echo(f"Sign-in link (works once, within a day): {url}")
        click.echo(f"API token (not shown again): {token}")


@user.command()
@click.argument("name")
def link(name: str) -> None:
    """Print a link that signs someone in, once, within a day."""
    with _installation():
        from accounts import audit, services

        found = services.user_named(name)
        url = services.sign_in_url(found)
        audit.record(None, "user.link_made", found)
    click.echo(url)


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
        raise BadInput(" ".join(error.messages)) from None
    except Conflict as error:
        raise BadInput(str(error)) from None
