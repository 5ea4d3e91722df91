"""Trying a provider's model before an evaluation depends on it."""

import json
import os
import sys

import click

from unseat.cli import options
from unseat.client import Client
from unseat.shared.presets import from_environment
from unseat.terminal import printable, say

provider = click.Group("provider", help="Try a provider's model.")


@provider.command()
@click.argument("model", metavar=options.ARM)
@options.as_json
def test(model: str, as_json: bool) -> None:
    """Try streaming, usage, tools, images and schemas, for a few cents. Exits 1 if any fails."""
    client = Client()
    say(f"Making five short calls to {model}.")
    result = client.post("arms/test/", spec=model, **from_environment(model, os.environ))
    if as_json:
        click.echo(json.dumps(result))
    else:
        for check in result["checks"]:
            click.echo(printable(f"{check['name']:<10} {check['status']:<8} {check['detail']}"))
        click.echo(
            f"It used {result['input_tokens']:,} tokens in and {result['output_tokens']:,} out."
        )
    sys.exit(0 if result["ok"] else 1)
