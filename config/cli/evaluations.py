"""`unseat evaluate` and `unseat verdict`."""

import json
import math
import time
from typing import Annotated, Any

import typer

from config.cli import contests
from config.cli.client import Api, arm_for
from config.cli.options import (
    ARM,
    AllTurns,
    AsJson,
    Incumbent,
    Policy,
    Prices,
    PrivacyChoice,
    PromptFile,
    Timeout,
    Yes,
)
from config.cli.terminal import printable, say
from reviews import policy_presets

app = typer.Typer()

EXIT_CODES = {"promote": 0, "keep": 10, "inconclusive": 11, "stale": 11, "pending": 12}


@app.command()
def evaluate(
    file: PromptFile,
    incumbent: Incumbent,
    challenger: Annotated[list[str], typer.Option(metavar=ARM, help="Repeatable.")],
    privacy: PrivacyChoice,
    judge: Annotated[str | None, typer.Option(metavar=ARM, help="An LLM judge.")] = None,
    workload: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, named after the file.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="No probes, no latency week.")] = False,
    all_turns: AllTurns = False,
    policy: Policy = None,
    prices: Prices = None,
    yes: Yes = False,
) -> None:
    """Go from a prompt file to a running evaluation."""
    rules = (policy_presets.QUICK if quick else {}) | contests.parse_policy(policy or [])
    api = Api()
    arms = {
        spec: arm_for(api, spec) for spec in (incumbent, *challenger, judge) if spec is not None
    }
    contests.set_prices(api, prices or [], list(arms.items()))
    proposal = {
        "challengers": [arms[spec]["id"] for spec in challenger],
        "judge": arms[judge]["id"] if judge else None,
        "policy": rules,
        "workload": contests.workload(
            api, workload, file, privacy, arms[incumbent], yes=yes, all_turns=all_turns
        ),
    }
    _show_plan(api.post("evaluations/plan/", **proposal), rules)
    if not yes:
        typer.confirm("Start?", abort=True)
    evaluation = api.post("evaluations/", **proposal)
    typer.echo(f"Evaluation {evaluation['id']} has started: {evaluation['url']}")
    if evaluation["policy"]["decided_by"] == "humans":
        typer.echo(f"Review at {evaluation['review_url']}")
    contests.follow(api, evaluation["id"], until_finished=False)
    for verdict_id in evaluation["verdicts"]:
        found = api.get(f"verdicts/{verdict_id}/")
        typer.echo(printable(found["summary"]))
        if found["decision"] == "pending":
            typer.echo(f"Wait for the decision with: unseat verdict {verdict_id} --wait")


@app.command()
def verdict(
    verdict_id: Annotated[int, typer.Argument(metavar="ID", min=0)],
    wait: Annotated[bool, typer.Option("--wait", help="Wait while it is pending.")] = False,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Show a verdict. Exits 0 for promote, 10 keep, 11 inconclusive or stale, 12 pending."""
    api, path = Api(), f"verdicts/{verdict_id}/"
    found = _decided(api, path, timeout) if wait or timeout else api.get(path)
    typer.echo(json.dumps(found) if as_json else _describe(found))
    raise typer.Exit(EXIT_CODES[found["decision"]])


def _show_plan(plan: dict[str, Any], rules: dict[str, Any]) -> None:
    from common.money import dollars
    from judging.evaluations.plan_table import plan_table

    reused = f", reusing about {plan['answers_reused']:,} answers" if plan["answers_reused"] else ""
    lines = [
        f"{plan['prompts']:,} prompts: {plan['calls_at_once']:,} calls at the start{reused}.",
        "",
    ]
    heads = (f"{name} ({plan[name]['win_rate']:.0%})" for name in ("clear", "close"))
    for label, clear, close in [("If the contest is", *heads), *plan_table(plan)]:
        lines.append(f"  {'  ' * label.islower() + label:<22}{clear:>13}{close:>13}")
    lines += ["", *plan["notes"]]
    if plan["offers_cost_route"]:
        lines.append("To open the cost route, add: --policy cost_route=true")
    if plan["each_repeat"]:
        lines.append("To vote on each repeat, add: --policy vote_each_repeat=true")
    if (cap := plan["proposed_cap_usd"]) and "spend_cap_usd" not in rules:
        lines.append(f"To pause before {dollars(cap)}, add: --policy spend_cap_usd={cap:.0f}")
    typer.echo(printable("\n".join(lines)))


def _decided(api: Api, path: str, timeout: float | None) -> dict[str, Any]:
    """The verdict once it is decided, its evaluation is cancelled or the time is up."""
    started, told = time.monotonic(), None
    while True:
        found = api.get(path)
        status, waited = found["evaluation_status"], time.monotonic() - started
        left = math.inf if timeout is None else timeout - waited
        if found["decision"] != "pending" or status == "cancelled" or left <= 0:
            return found
        if status != told:
            say(f"Waiting for a decision. The evaluation is {status}.")
            told = status
        time.sleep(min(0.5 + waited / 60, 10, left))


def _describe(verdict: dict[str, Any]) -> str:
    gates = [f"  {g['name']:<12}{g['status']:<9}{g['detail']}" for g in verdict["gates"]]
    paused = ["The evaluation is paused."] if verdict["evaluation_status"] == "paused" else []
    return printable("\n".join([verdict["summary"], *paused, "", *gates]))
