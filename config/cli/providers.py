"""Trying a provider's model before an evaluation depends on it."""

import json
import os
from typing import Annotated

import typer

from config.cli.client import Api
from config.cli.options import ARM, AsJson
from config.cli.terminal import printable, say

app = typer.Typer()
provider = typer.Typer(help="Try a provider's model.", no_args_is_help=True)
app.add_typer(provider, name="provider")


@provider.command()
def test(
    model: Annotated[str, typer.Argument(metavar=ARM, help="The model, or an arm's name.")],
    as_json: AsJson = False,
) -> None:
    """Try streaming, usage, tools, images and schemas, for a few cents. Exits 1 if any fails."""
    from models_registry.wire.presets import from_environment

    api = Api()
    say(f"Making five short calls to {model}.")
    result = api.post("arms/test/", spec=model, **from_environment(model, os.environ))
    if as_json:
        typer.echo(json.dumps(result))
    else:
        for check in result["checks"]:
            typer.echo(printable(f"{check['name']:<10} {check['status']:<8} {check['detail']}"))
        typer.echo(
            f"It used {result['input_tokens']:,} tokens in and {result['output_tokens']:,} out."
        )
    raise typer.Exit(0 if result["ok"] else 1)
