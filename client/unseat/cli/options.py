"""Options that several commands take, and what is made of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import click

from unseat.client import Client
from unseat.importing import Ask
from unseat.records import Arm, Json, Privacy
from unseat.shared.import_options import OPTIONS

ARM = "PROVIDER/MODEL"
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _parse_policy(_: click.Context, __: click.Parameter, settings: Sequence[str]) -> Json:
    """Values go as typed, and the server reads each as its field's type."""
    fields = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise click.BadParameter(f"“{setting}” is not KEY=VALUE.")
        fields[key.strip()] = None if value.lower() in ("none", "null") else value.strip()
    return fields


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes = click.option("--yes", "-y", is_flag=True, help="Go on without asking.")
all_turns = click.option("--all-turns", is_flag=True, help=OPTIONS["all_turns"].help)
policy = click.option(
    "--policy",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_parse_policy,
    help="Set a policy field. Repeatable.",
)
prices = click.option(
    "--price",
    "prices",
    multiple=True,
    metavar="MODEL=INPUT,OUTPUT",
    help="USD per million tokens, or MODEL=USD for each call to an application. Repeatable.",
)
spend_cap = click.option(
    "--spend-cap",
    "--spend-cap-usd",
    "spend_cap_usd",
    type=float,
    metavar="USD",
    help="Pause before passing it.",
)


def incumbent(**settings: Any) -> Any:
    help = "Today's default. The name of one of your models works too."
    return click.option("--incumbent", metavar=ARM, help=help, **settings)


def privacy(**settings: Any) -> Any:
    help = "What happens to private data in the file."
    return click.option("--privacy", type=click.Choice(get_args(Privacy)), help=help, **settings)


def timeout(**settings: Any) -> Any:
    seconds = click.FloatRange(min=0)
    return click.option(
        "--timeout", type=seconds, metavar="SECONDS", help="Wait no longer.", **settings
    )


def asking(yes: bool) -> Ask | None:
    """How to put a question to the person, unless they gave `--yes`."""
    return None if yes else lambda question: click.confirm(question, err=True)


def set_prices(client: Client, typed: Sequence[str], arms: Sequence[tuple[str, Arm]]) -> None:
    """`arms` pairs each name as it was typed with its arm."""
    for price in typed:
        name, rates = parse_price(price)
        named = {arm["id"] for as_typed, arm in arms if name in (as_typed, arm["name"])}
        if not named:
            raise bad_price(price)
        for arm_id in named:
            client.post(f"arms/{arm_id}/prices/", **rates)


def parse_price(price: str) -> tuple[str, Json]:
    name, _, rates = price.rpartition("=")
    if rates.count(",") > 1:
        raise bad_price(price)
    names = ("input", "output") if "," in rates else ("per_call",)
    return name, dict(zip(names, rates.split(","), strict=True))


def bad_price(price: str) -> click.BadParameter:
    problem = f"“{price}” is not MODEL=INPUT,OUTPUT or MODEL=USD for a model named here."
    return click.BadParameter(problem, param_hint="--price")
