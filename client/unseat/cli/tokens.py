"""`unseat token`: tokens for CI, which can only run checks."""

import json

import click

from unseat.cli import options
from unseat.client import Client
from unseat.errors import NotFound
from unseat.shared.money import dollars
from unseat.terminal import printable, say

token = click.Group("token", help="Make tokens for CI, which can only run checks.")
which_token = click.argument("token_id", metavar="ID", type=click.IntRange(min=0))


@token.command()
@click.argument("name")
@click.option("--workload", multiple=True, required=True, metavar="NAME", help="Repeatable.")
@click.option(
    "--spend-cap", type=float, required=True, metavar="USD", help="For all its checks together."
)
@click.option(
    "--provider",
    multiple=True,
    metavar="NAME",
    help="One that it may use besides that of the workload's default. Repeatable.",
)
@click.option(
    "--address",
    multiple=True,
    metavar="URL",
    help="An endpoint that it may send the prompts to. * stands for one word. Repeatable.",
)
@options.as_json
def add(
    name: str,
    workload: tuple[str, ...],
    spend_cap: float,
    provider: tuple[str, ...],
    address: tuple[str, ...],
    as_json: bool,
) -> None:
    """Make a token, and print it."""
    client = Client()
    made = client.post(
        "check-tokens/",
        name=name,
        workloads=[_id_of(client, "workload", each) for each in workload],
        providers=[_id_of(client, "provider", each) for each in provider],
        addresses=address,
        spend_cap_usd=spend_cap,
    )
    say(f"Made token {made['id']}. It is not shown again.")
    click.echo(json.dumps(made) if as_json else made["token"])


@token.command("list")
@options.as_json
def list_tokens(as_json: bool) -> None:
    """List them, with what each has spent."""
    found = list(Client().each("check-tokens/"))
    lines = [
        f"{each['id']:<6}{each['name']}: {dollars(each['spent_usd'])}"
        f" of {dollars(each['spend_cap_usd'])}"
        for each in found
    ]
    click.echo(json.dumps(found) if as_json else printable("\n".join(lines) or "There is none."))


@token.command()
@which_token
@click.argument("usd", type=float)
def cap(token_id: int, usd: float) -> None:
    """Change a token's spend cap."""
    changed = Client().patch(f"check-tokens/{token_id}/", spend_cap_usd=usd)
    click.echo(f"It has spent {dollars(changed['spent_usd'])} of {dollars(usd)}.")


@token.command()
@which_token
def revoke(token_id: int) -> None:
    """Revoke a token. Its running checks stop spending."""
    Client().request("DELETE", f"check-tokens/{token_id}/")
    click.echo("It is revoked.")


def _id_of(client: Client, kind: str, name: str) -> int:
    for found in client.each(f"{kind}s/", name=name):
        if found["name"] == name:
            return found["id"]
    raise NotFound(f"There is no {kind} named “{name}”.")
