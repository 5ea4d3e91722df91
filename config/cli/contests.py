"""The steps that `evaluate` and `check` share, from names on a command line to a result."""

import time
from pathlib import Path
from typing import Any

import typer

from config.cli import importing
from config.cli.client import Api
from config.cli.options import Privacy
from config.cli.terminal import fail, say_once


def parse_policy(settings: list[str]) -> dict[str, Any]:
    """Values go as typed, and the server reads each as its field's type."""
    policy = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise typer.BadParameter(f"“{setting}” is not KEY=VALUE.", param_hint="--policy")
        policy[key.strip()] = None if value.lower() in ("none", "null") else value.strip()
    return policy


def set_prices(api: Api, prices: list[str], arms: list[tuple[str, dict[str, Any]]]) -> None:
    """Each price is ARM=INPUT,OUTPUT. `arms` pairs each name as it was typed with its arm."""
    for price in prices:
        name, _, rates = price.rpartition("=")
        named = {arm["id"] for typed, arm in arms if name in (typed, arm["name"])}
        if not named or rates.count(",") != 1:
            problem = f"“{price}” is not ARM=INPUT,OUTPUT for one of this command's arms."
            raise typer.BadParameter(problem, param_hint="--price")
        per_input, per_output = rates.split(",")
        for arm_id in named:
            api.post(f"arms/{arm_id}/prices/", input=per_input, output=per_output)


def workload(
    api: Api,
    name: str | None,
    file: Path,
    privacy: Privacy,
    incumbent: dict[str, Any],
    *,
    yes: bool,
    all_turns: bool,
    prefix: str = "",
) -> int:
    """The id of a workload with this incumbent, set to the file's prompts."""
    # The incumbent rewrites, since it sees this traffic anyway.
    rewriter = incumbent["id"] if privacy == Privacy.REBUILD else None
    replay_set = importing.upload(
        api, file, privacy.value, yes=yes, rewriter=rewriter, all_turns=all_turns
    )["id"]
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
            waits = (f"Waiting for {trouble}" for trouble in evaluation["waiting_on"])
            say_once([*waits, *evaluation["warnings"]], told)
            answered = answers["done"] == answers["total"] and not until_finished
            late = timeout is not None and time.monotonic() - started > timeout
            if status != "running" or answered or late:
                break
            time.sleep(0.4)
    if status in ("paused", "cancelled"):
        fail(f"The evaluation was {status}. {evaluation['reason']}\nSee {evaluation['url']}")
    if status == "running" and not answered:
        fail(f"The evaluation had not finished after {timeout:g} seconds. See {evaluation['url']}")
