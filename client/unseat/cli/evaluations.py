"""`unseat evaluate` and `unseat verdict`."""

import json
import math
import sys
import time
from pathlib import Path

import click

from unseat import contests
from unseat.cli import options
from unseat.client import Client
from unseat.contestants import arm_for
from unseat.files import Upload
from unseat.records import Json, Proposal, Verdict
from unseat.shared import policy_presets
from unseat.shared.money import dollars
from unseat.shared.plan_table import plan_table
from unseat.terminal import printable, say

EXIT_CODES = {"promote": 0, "keep": 10, "inconclusive": 11, "stale": 11, "pending": 12}


@click.command()
@click.argument("file", type=options.EXISTING_FILE)
@options.incumbent(required=True)
@click.option("--challenger", multiple=True, required=True, metavar=options.ARM, help="Repeatable.")
@options.privacy(required=True)
@click.option("--judge", metavar=options.ARM, help="An LLM judge.")
@click.option("--workload", metavar="NAME", help="By default, named after the file.")
@click.option("--quick", is_flag=True, help="No probes, no latency week.")
@options.all_turns
@options.policy
@options.prices
@options.yes
def evaluate(
    file: Path,
    incumbent: str,
    challenger: tuple[str, ...],
    privacy: str,
    judge: str | None,
    workload: str | None,
    quick: bool,
    all_turns: bool,
    policy: Json,
    prices: tuple[str, ...],
    yes: bool,
) -> None:
    """Go from a prompt file to a running evaluation."""
    rules = (policy_presets.QUICK if quick else {}) | policy
    client = Client()
    arms = {
        spec: arm_for(client, spec) for spec in (incumbent, *challenger, judge) if spec is not None
    }
    options.set_prices(client, prices, list(arms.items()))
    proposal: Proposal = {
        "challengers": [arms[spec]["id"] for spec in challenger],
        "judge": arms[judge]["id"] if judge else None,
        "policy": rules,
        "workload": contests.workload_for(
            client,
            workload,
            Upload.of(file),
            privacy,
            arms[incumbent],
            ask=options.asking(yes),
            all_turns=all_turns,
        )["id"],
    }
    _show_plan(client.plan(proposal), rules)
    if not yes:
        click.confirm("Start?", abort=True)
    evaluation = client.start(proposal)
    click.echo(f"Evaluation {evaluation['id']} has started: {evaluation['url']}")
    if evaluation["policy"]["decided_by"] == "humans":
        click.echo(f"Review at {evaluation['review_url']}")
    contests.follow(client, evaluation["id"], until=contests.is_answered)
    for verdict_id in evaluation["verdicts"]:
        found = client.verdict(verdict_id)
        click.echo(printable(found["summary"]))
        if found["decision"] == "pending":
            click.echo(f"Wait for the decision with: unseat verdict {verdict_id} --wait")


@click.command()
@click.argument("verdict_id", metavar="ID", type=click.IntRange(min=0))
@click.option("--wait", is_flag=True, help="Wait while it is pending.")
@options.timeout()
@options.as_json
def verdict(verdict_id: int, wait: bool, timeout: float | None, as_json: bool) -> None:
    """Show a verdict. Exits 0 for promote, 10 keep, 11 inconclusive or stale, 12 pending."""
    client = Client()
    found = _decided(client, verdict_id, timeout) if wait or timeout else client.verdict(verdict_id)
    click.echo(json.dumps(found) if as_json else _describe(found))
    sys.exit(EXIT_CODES[found["decision"]])


def _show_plan(plan: Json, rules: Json) -> None:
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
    click.echo(printable("\n".join(lines)))


def _decided(client: Client, verdict_id: int, timeout: float | None) -> Verdict:
    """The verdict once it is decided, its evaluation is cancelled or the time is up."""
    started, told = time.monotonic(), None
    while True:
        found = client.verdict(verdict_id)
        status, waited = found["evaluation_status"], time.monotonic() - started
        left = math.inf if timeout is None else timeout - waited
        if found["decision"] != "pending" or status == "cancelled" or left <= 0:
            return found
        if status != told:
            say(f"Waiting for a decision. The evaluation is {status}.")
            told = status
        time.sleep(min(0.5 + waited / 60, 10, left))


def _describe(verdict: Verdict) -> str:
    gates = [f"  {g['name']:<12}{g['status']:<9}{g['detail']}" for g in verdict["gates"]]
    paused = ["The evaluation is paused."] if verdict["evaluation_status"] == "paused" else []
    return printable("\n".join([verdict["summary"], *paused, "", *gates]))
