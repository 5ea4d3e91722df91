"""`unseat benchmark`: load, run and read benchmarks."""

import json
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from common.money import dollars
from config.cli.client import Api, arm_for, given
from config.cli.options import AsJson, SpendCap, Yes
from config.cli.terminal import fail, printable, say, say_once

app = typer.Typer()
benchmark = typer.Typer(help="Run public and original benchmarks on an arm.", no_args_is_help=True)
app.add_typer(benchmark, name="benchmark")

KIND_HELP = (
    "human-like-thinking, rationale-integrity, abstention, arc-agi-2, hle, gaia, simplebench,"
    " gpqa-diamond or mmlu-pro."
)
ARM_HELP = "An arm's name, or PROVIDER/MODEL."

Kind = Annotated[str, typer.Argument(help=KIND_HELP)]
File = Annotated[
    Path | None,
    typer.Option(exists=True, dir_okay=False, help="Its items, in the publisher's format."),
]


@benchmark.command()
def load(kind: Kind, file: File = None) -> None:
    """Load a benchmark's items from a file, or from its publisher."""
    loaded = _load(Api(), kind, file)
    typer.echo(f"{loaded['name']} is ready, with {loaded['item_count'] or 'generated'} items.")


@benchmark.command()
def run(
    kind: Kind,
    arm: Annotated[str, typer.Option(help=ARM_HELP)],
    judge: Annotated[str | None, typer.Option(help=ARM_HELP)] = None,
    file: File = None,
    size: Annotated[int | None, typer.Option(help="Items, in place of the default sample.")] = None,
    quarter: Annotated[str | None, typer.Option(help="An earlier sample's, as 2026-Q4.")] = None,
    votes: Annotated[int | None, typer.Option(help="SimpleBench: answers for a majority.")] = None,
    spend_cap: SpendCap = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Show what a run would cost, ask, and run it. Its items are loaded first if need be."""
    api = Api()
    arms = {
        "arm": arm_for(api, arm)["id"],
        "judge": arm_for(api, judge)["id"] if judge else None,
    }
    ready = [b for b in api.each("benchmarks/") if (b["kind"], b["status"]) == (kind, "ready")]
    items = (
        max(ready, key=lambda b: b["loaded_at"]) if ready and not file else _load(api, kind, file)
    )
    options = {"size": size, "quarter": quarter, "votes": votes, "spend_cap_usd": spend_cap}
    body = {"benchmark": items["id"], **arms} | given(options)
    plan = api.post("benchmark-runs/plan/", **body)
    say("\n".join([_cost(plan), *plan["notes"]]))
    if not yes:
        typer.confirm("Start?", abort=True, err=True)
    _follow(api, api.post("benchmark-runs/", **body), as_json)


@benchmark.command()
def pause(run_id: int) -> None:
    """Stop sending a run's calls."""
    typer.echo(f"Run {run_id} is {Api().post(f'benchmark-runs/{run_id}/pause/')['status']}.")


@benchmark.command()
def resume(run_id: int, spend_cap: SpendCap = None, as_json: AsJson = False) -> None:
    """Carry on with a run, and follow it to its end."""
    api = Api()
    _follow(api, api.post(f"benchmark-runs/{run_id}/resume/", spend_cap_usd=spend_cap), as_json)


@benchmark.command()
def cancel(run_id: int) -> None:
    """End a run without a score."""
    typer.echo(f"Run {run_id} is {Api().post(f'benchmark-runs/{run_id}/cancel/')['status']}.")


@benchmark.command()
def scores(as_json: AsJson = False) -> None:
    """Print every arm's scorecard."""
    cards = list(Api().each("scorecards/"))
    if as_json:
        typer.echo(json.dumps(cards))
        return
    if not cards:
        typer.echo(
            "There are no scores yet. Start with: unseat benchmark run abstention --arm NAME"
        )
    for card in cards:
        typer.echo(printable(card["name"]))
        for row in card["rows"]:
            flags = "".join(f" [{note['flag']}]" for note in row["notes"])
            typer.echo(f"  {row['benchmark']:<21}{_score(row)}{flags}")


def _load(api: Api, kind: str, file: Path | None) -> dict[str, Any]:
    if file:
        return api.upload("benchmarks/", file, kind=kind)
    loaded = api.post("benchmarks/", kind=kind)
    if loaded["status"] == "building":
        say(f"Downloading {loaded['source']}")
    while loaded["status"] == "building":
        time.sleep(0.5)
        loaded = api.get(f"benchmarks/{loaded['id']}/")
    if loaded["error"]:
        fail(loaded["error"])
    return loaded


def _cost(plan: dict[str, Any]) -> str:
    likely, most = plan["likely"], plan["most"]
    price = "Its cost is unknown, because an arm has no price."
    if likely["usd"] is not None:
        usual, highest = dollars(likely["usd"]), dollars(most["usd"])
        price = f"About {usual}, or {highest} if every reply uses its whole budget."
    return (
        f"{plan['name']}: {plan['size']:,} items, about {likely['calls']:,} calls"
        f" (at most {most['calls']:,}). {price}"
    )


def _follow(api: Api, state: dict[str, Any], as_json: bool) -> None:
    from rich.console import Console
    from rich.progress import Progress

    say(f"{api.url}/benchmarks/runs/{state['id']}/")
    told: set[str] = set()
    with Progress(console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("Running", total=state["total"])
        while state["status"] == "running":
            time.sleep(0.3)
            state = api.get(f"benchmark-runs/{state['id']}/")
            progress.update(bar, completed=state["done"])
            say_once((f"Waiting for {trouble}" for trouble in state["waiting_on"]), told)
    if state["status"] != "finished":
        fail(f"Run {state['id']} is {state['status']}. {state['reason']}")
    marks = ", ".join(f"{count} {mark}" for mark, count in sorted(state["marks"].items()))
    lines = [_score(state), marks, *(note["text"] for note in state["notes"])]
    typer.echo(json.dumps(state) if as_json else "\n".join(lines))


def _score(row: dict[str, Any]) -> str:
    if row["score"] is None:
        return "n/a"
    interval = "" if row["lower"] is None else f"{row['lower']:.3g} to {row['upper']:.3g}, "
    return f"{row['score']:.3g} {row['scale']} ({interval}n = {row['n'] or 'unknown'})"
