"""`unseat benchmark`: load, run and read benchmarks."""

import json
from pathlib import Path

import click

from unseat.cli import options
from unseat.client import Client, given
from unseat.contestants import arm_for
from unseat.errors import Stopped, UnseatError
from unseat.files import Upload
from unseat.polling import Polling
from unseat.records import Json
from unseat.shared.money import dollars
from unseat.terminal import Progress, printable, say

benchmark = click.Group("benchmark", help="Run public and original benchmarks on a model.")

KINDS = (
    "KIND is human-like-thinking, rationale-integrity, abstention, arc-agi-2, hle, gaia,"
    " simplebench, gpqa-diamond or mmlu-pro."
)
ARM_HELP = "PROVIDER/MODEL, or the name of one of your models."

items_file = click.option(
    "--file", type=options.EXISTING_FILE, help="Its items, in the publisher's format."
)
which_run = click.argument("run_id", type=int)


@benchmark.command(epilog=KINDS)
@click.argument("kind")
@items_file
def load(kind: str, file: Path | None) -> None:
    """Load a benchmark's items from a file, or from its publisher."""
    loaded = _load(Client(), kind, file)
    click.echo(f"{loaded['name']} is ready, with {loaded['item_count'] or 'generated'} items.")


@benchmark.command(epilog=KINDS)
@click.argument("kind")
@click.option("--arm", required=True, help=ARM_HELP)
@click.option("--judge", help=ARM_HELP)
@items_file
@click.option("--size", type=int, help="Items, in place of the default sample.")
@click.option("--quarter", help="An earlier sample's, as 2026-Q4.")
@click.option("--votes", type=int, help="SimpleBench: answers for a majority.")
@options.spend_cap
@options.yes
@options.as_json
def run(
    kind: str,
    arm: str,
    judge: str | None,
    file: Path | None,
    yes: bool,
    as_json: bool,
    **settings: object,
) -> None:
    """Show what a run would cost, ask, and run it. Its items are loaded first if need be."""
    client = Client()
    arms = {
        "arm": arm_for(client, arm)["id"],
        "judge": arm_for(client, judge)["id"] if judge else None,
    }
    ready = [b for b in client.each("benchmarks/") if (b["kind"], b["status"]) == (kind, "ready")]
    items = (
        max(ready, key=lambda b: b["loaded_at"])
        if ready and not file
        else _load(client, kind, file)
    )
    body = {"benchmark": items["id"], **arms} | given(settings)
    plan = client.post("benchmark-runs/plan/", **body)
    say("\n".join([_cost(plan), *plan["notes"]]))
    if not yes:
        click.confirm("Start?", abort=True, err=True)
    started = client.post("benchmark-runs/", **body)
    if started["status"] == "paused":  # the same run, begun earlier
        started = client.post(f"benchmark-runs/{started['id']}/resume/")
    _follow(client, started, as_json)


@benchmark.command()
@which_run
def pause(run_id: int) -> None:
    """Stop sending a run's calls."""
    click.echo(f"Run {run_id} is {Client().post(f'benchmark-runs/{run_id}/pause/')['status']}.")


@benchmark.command()
@which_run
@options.spend_cap
@options.as_json
def resume(run_id: int, spend_cap_usd: float | None, as_json: bool) -> None:
    """Carry on with a run, and follow it to its end."""
    client = Client()
    _follow(
        client,
        client.post(f"benchmark-runs/{run_id}/resume/", spend_cap_usd=spend_cap_usd),
        as_json,
    )


@benchmark.command()
@which_run
def cancel(run_id: int) -> None:
    """End a run without a score."""
    click.echo(f"Run {run_id} is {Client().post(f'benchmark-runs/{run_id}/cancel/')['status']}.")


@benchmark.command()
@options.as_json
def scores(as_json: bool) -> None:
    """Print every model's scorecard."""
    cards = list(Client().each("scorecards/"))
    if as_json:
        click.echo(json.dumps(cards))
        return
    if not cards:
        click.echo(
            "There are no scores yet. Start with: unseat benchmark run abstention --arm NAME"
        )
    for card in cards:
        click.echo(printable(card["name"]))
        for row in card["rows"]:
            flags = "".join(f" [{note['flag']}]" for note in row["notes"])
            click.echo(f"  {row['benchmark']:<21}{_score(row)}{flags}")


def _load(client: Client, kind: str, file: Path | None) -> Json:
    if file:
        return client.upload("benchmarks/", Upload.of(file), kind=kind)
    loaded = client.post("benchmarks/", kind=kind)
    if loaded["status"] == "building":
        say(f"Downloading {loaded['source']}")
    polling = Polling()
    while loaded["status"] == "building":
        polling.pause()
        loaded = client.get(f"benchmarks/{loaded['id']}/")
    if loaded["error"]:
        raise UnseatError(loaded["error"])
    return loaded


def _cost(plan: Json) -> str:
    likely, most = plan["likely"], plan["most"]
    price = "Its cost is unknown, because a model has no price."
    if likely["usd"] is not None:
        usual, highest = dollars(likely["usd"]), dollars(most["usd"])
        price = f"About {usual}, or {highest} if every reply uses its whole budget."
    return (
        f"{plan['name']}: {plan['size']:,} items, about {likely['calls']:,} calls"
        f" (at most {most['calls']:,}). {price}"
    )


def _follow(client: Client, state: Json, as_json: bool) -> None:
    say(f"{client.url}/benchmarks/runs/{state['id']}/")
    polling = Polling()
    with Progress(transient=True) as progress:
        while state["status"] == "running":
            polling.pause()
            state = client.get(f"benchmark-runs/{state['id']}/")
            progress.update("Running", state["done"], state["total"])
            progress.tell(state["waiting_on"])
    if state["status"] != "finished":
        raise Stopped(f"Run {state['id']} is {state['status']}. {state['reason']}")
    marks = ", ".join(f"{count} {mark}" for mark, count in sorted(state["marks"].items()))
    lines = [_score(state), marks, *(note["text"] for note in state["notes"])]
    click.echo(json.dumps(state) if as_json else "\n".join(lines))


def _score(row: Json) -> str:
    if row["score"] is None:
        return "n/a"
    interval = "" if row["lower"] is None else f"{row['lower']:.3g} to {row['upper']:.3g}, "
    return f"{row['score']:.3g} {row['scale']} ({interval}n = {row['n'] or 'unknown'})"
