"""The steps that `evaluate` and `check` share, from names on a command line to a result."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import typer

from config.cli import sets
from config.cli.client import Api, fail, printable


def parse_policy(settings: list[str]) -> dict[str, Any]:
    """Values go as typed, and the server reads each as its field's type."""
    policy = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise typer.BadParameter(f"“{setting}” is not KEY=VALUE.", param_hint="--policy")
        policy[key.strip()] = None if value.lower() in ("none", "null") else value.strip()
    return policy


def workload(
    api: Api,
    name: str | None,
    file: Path,
    privacy: sets.Privacy,
    incumbent: dict[str, Any],
    *,
    yes: bool,
    prefix: str = "",
) -> int:
    """The id of a workload with this incumbent, set to the file's prompts."""
    # The incumbent rewrites, since it sees this traffic anyway.
    rewriter = incumbent["id"] if privacy == sets.Privacy.REBUILD else None
    replay_set = sets.upload(api, file, privacy.value, yes=yes, rewriter=rewriter)["id"]
    stem = prefix + file.stem[:80]
    names = [name] if name else [stem, *(f"{stem} ({number})" for number in range(2, 1000))]
    for candidate in names:
        found = next(api.each("workloads/", name=candidate), None)
        if found is None:
            body = {"name": candidate, "incumbent": incumbent["id"], "replay_set": replay_set}
            return api.post("workloads/", **body)["id"]
        if found["incumbent"] != incumbent["id"]:
            continue
        if found["replay_set"] == replay_set:
            return found["id"]
        if name:  # only a workload that was asked for by name is pointed at other prompts
            change = {"replay_set": replay_set}
            return api.request("PATCH", f"workloads/{found['id']}/", json=change)["id"]
    return fail(f"The default of the workload “{names[0]}” is not {incumbent['name']}.")


def show_plan(plan: dict[str, Any], rules: dict[str, Any]) -> None:
    from judging.evaluations.plan_table import plan_table
    from models_registry.money import dollars

    reused = f", reusing about {plan['answers_reused']:,} answers" if plan["answers_reused"] else ""
    lines = [f"{plan['prompts']:,} prompts: {plan['calls_at_once']:,} calls at once{reused}.", ""]
    heads = (f"{name} ({plan[name]['win_rate']:.0%})" for name in ("clear", "close"))
    for label, clear, close in [("If the contest is", *heads), *plan_table(plan)]:
        lines.append(f"  {'  ' * label.islower() + label:<22}{clear:>13}{close:>13}")
    lines += ["", *plan["notes"]]
    if plan["offers_cost_route"]:
        lines.append("To open the cost route, add: --policy cost_route=true")
    if (cap := plan["proposed_cap_usd"]) and "spend_cap_usd" not in rules:
        lines.append(f"To pause before {dollars(cap)}, add: --policy spend_cap_usd={cap:.0f}")
    typer.echo(printable("\n".join(lines)))


def follow(
    api: Api, evaluation_id: int, *, until_finished: bool, timeout: float | None = None
) -> None:
    """Show a progress bar until the answers are in or, if asked, until the end."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    started = time.monotonic()
    told: set[str] = set()
    columns = ("Answers", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True, markup=False)) as progress:
        bar = progress.add_task("")
        while True:
            evaluation = api.get(f"evaluations/{evaluation_id}/")
            answers, status = evaluation["answers"], evaluation["status"]
            progress.update(bar, completed=answers["done"], total=answers["total"])
            for trouble in set(evaluation["waiting_on"]) - told:
                progress.console.print(printable(f"Waiting for {trouble}"))
                told.add(trouble)
            answered = answers["done"] == answers["total"] and not until_finished
            late = timeout is not None and time.monotonic() - started > timeout
            if status != "running" or answered or late:
                break
            time.sleep(0.4)
    if status in ("paused", "cancelled"):
        fail(f"The evaluation was {status}. {evaluation['reason']}\nSee {evaluation['url']}")
    if status == "running" and not answered:
        fail(f"The evaluation had not finished after {timeout:g} seconds. See {evaluation['url']}")


@contextmanager
def cancelling_on_failure(api: Api, evaluation_id: int) -> Iterator[None]:
    """A check that nobody waits for any more should not go on spending."""
    try:
        yield
    except (typer.Exit, KeyboardInterrupt):
        with suppress(typer.Exit):
            api.post(f"evaluations/{evaluation_id}/cancel/")
            typer.echo("The check has been cancelled.", err=True)
        raise


def check_result(evaluation: dict[str, Any], verdict: dict[str, Any]) -> dict[str, Any]:
    from judging.stats.planning import smallest_drop

    regression = verdict["decision"] == "keep"
    if verdict["decision"] == "stale" or not (regression or verdict["observations"]):
        fail(f"The check could not be made. {verdict['summary']}")
    terms = {name: evaluation["policy"][name] for name in ("bar", "target", "alpha")}
    ran_out = verdict["preference"] == "exhausted"
    prompts = verdict["observations"] if ran_out else evaluation["prompt_count"]
    drop = smallest_drop(prompts, **terms)
    rate = verdict["win_rate"]
    figures = f"{rate['estimate']:.0%} (between {rate['lower']:.0%} and {rate['upper']:.0%})"
    lines = [
        f"Regression. {verdict['summary']}"
        if regression
        else f"No regression shown. The win rate against the incumbent is {figures}.",
        f"With {prompts:,} prompts, the smallest drop that it could have seen is"
        f" {drop * 100:.0f} points of win rate."
        if drop is not None
        else f"With {prompts:,} prompts it could not have seen any drop in win rate: add prompts.",
    ]
    summary = printable("\n".join(lines))
    return {"regression": regression, "smallest_drop": drop, "summary": summary, "verdict": verdict}
