"""`unseat evaluate`, `unseat verdict` and `unseat findings`."""

import json
import math
import shlex
import signal
import sys
from pathlib import Path

import click

from unseat import contests, verdicts
from unseat.cli import options, workload_files
from unseat.client import Client, given
from unseat.contestants import arm_for
from unseat.errors import Stopped
from unseat.files import Upload
from unseat.findings import findings_of, in_words
from unseat.polling import Polling
from unseat.records import Evaluation, Json, Proposal, Verdict
from unseat.serving import Serving
from unseat.shared import policy_presets
from unseat.shared.money import dollars
from unseat.terminal import printable, say

EXIT_CODES = {"promote": 0, "keep": 10, "inconclusive": 11, "stale": 11, "pending": 12}


@click.command()
@click.argument("file", type=options.EXISTING_FILE, required=False)
@options.incumbent()
@click.option("--challenger", multiple=True, metavar=options.ARM, help="Repeatable.")
@options.privacy()
@click.option("--judge", metavar=options.ARM, help="An LLM judge.")
@click.option("--workload", metavar="NAME", help="By default, named after the file.")
@click.option("--quick", is_flag=True, help="No probes, no latency week.")
@click.option(
    "--budget", type=click.FloatRange(min=0), metavar="USD", help="Fit the plan to this spend cap."
)
@click.option("--votes", type=click.IntRange(min=1), metavar="N", help="Ask for no more votes.")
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
    budget: float | None,
    votes: int | None,
    all_turns: bool,
    policy: Json,
    prices: tuple[str, ...],
    yes: bool,
) -> None:
    """Go from a prompt file, or unseat.yaml, to a running evaluation."""
    described = workload_files.described_by(
        file, incumbent=incumbent, privacy=privacy, workload=workload, all_turns=all_turns
    )
    if described:
        incumbent, judge = described.incumbent, judge or described.judge
        challenger = challenger or tuple(described.challengers)
    else:
        workload_files.require(incumbent=incumbent, privacy=privacy)
    workload_files.require(challenger=challenger)
    sides = {n: described.contestant(n) if described else n for n in (incumbent, *challenger)}
    serving, client, ask = Serving(sides.values()), Client(), options.asking(yes)
    chosen = described and workload_files.make_match(client, described, ask)
    arms = {name: serving.arm_for(client, contestant) for name, contestant in sides.items()}
    if judge:
        arms[judge] = arm_for(client, described.contestant(judge) if described else judge)
    options.set_prices(client, prices, list(arms.items()))
    chosen = chosen or contests.workload_for(
        client, workload, Upload.of(file), privacy, arms[incumbent], ask=ask, all_turns=all_turns
    )
    proposal: Proposal = {
        "workload": chosen["id"],
        "challengers": [arms[name]["id"] for name in challenger],
        "judge": arms[judge]["id"] if judge else None,
        "policy": (policy_presets.QUICK if quick else {}) | policy,
        "code": serving.code,
    }
    proposal = contests.within(proposal, budget, votes)
    rules = given(chosen["policy"]) | proposal["policy"] | given({"spend_cap_usd": budget})
    plan = client.plan(proposal)
    _show_plan(plan, rules)
    if not yes:
        click.confirm("Start?", abort=True)
    evaluation = client.start(proposal)
    click.echo(contests.start_in_words(evaluation))
    if serving.by_arm:
        _serve(client, serving, evaluation, plan)
    else:
        contests.follow(client, evaluation["id"], until=contests.is_answered)
    for verdict_id in evaluation["verdicts"]:
        found = client.verdict(verdict_id)
        click.echo(printable(found["summary"]))
        if found["decision"] == "pending":
            click.echo(f"Wait for the decision with: unseat verdict {verdict_id} --wait")
    if len(evaluation["verdicts"]) > 1:
        click.echo(printable("\n".join(client.evaluation(evaluation["id"])["choice"]["summary"])))


@click.command()
@click.argument("verdict_id", metavar="ID", type=click.IntRange(min=0))
@click.option("--wait", is_flag=True, help="Wait while it is pending.")
@options.timeout()
@options.as_json
def verdict(verdict_id: int, wait: bool, timeout: float | None, as_json: bool) -> None:
    """Show a verdict. Exits 0 for promote, 10 keep, 11 inconclusive or stale, 12 pending."""
    client = Client()
    found = _decided(client, verdict_id, timeout) if wait or timeout else client.verdict(verdict_id)
    click.echo(json.dumps(found) if as_json else str(verdicts.Verdict(client, found)))
    sys.exit(EXIT_CODES[found["decision"]])


@click.command()
@click.argument("verdict_id", metavar="ID", type=click.IntRange(min=0))
@options.timeout()
@options.as_json
def findings(verdict_id: int, timeout: float | None, as_json: bool) -> None:
    """Show where a verdict's challenger loses, and how its answers differ."""
    found = findings_of(Client(), verdict_id, timeout)
    click.echo(json.dumps(found) if as_json else in_words(found))


@click.command()
@click.argument("verdict_id", metavar="ID", type=click.IntRange(min=0))
@click.option("--html", is_flag=True, help="As a printable HTML file, not Markdown.")
def memo(verdict_id: int, html: bool) -> None:
    """Print a verdict's memo: one page for someone who will never open Unseat."""
    click.echo(printable(Client().memo(verdict_id, html=html)).encode(), nl=False)


def _serve(client: Client, serving: Serving, evaluation: Evaluation, plan: Json) -> None:
    """Until the functions are needed no more. A script is not kept waiting for people's votes."""
    calls = [each for each in plan["applications"] if each["arm"] in serving.by_arm]
    may_need_more = any(each["most"] > each["at_once"] for each in calls)
    by_judge = evaluation["policy"]["decided_by"] == "judge"
    stays = by_judge or (may_need_more and sys.stderr.isatty())
    names = dict.fromkeys(function.name for function in serving.by_arm.values())
    command = shlex.join(["unseat", "serve", *names])

    def is_done(now: Evaluation) -> bool:
        serving.raise_if_failed()
        return contests.is_answered(now) and (not stays or contests.is_decided(client, now["id"]))

    if stays and not by_judge:
        say("Your functions are served here until it is decided, as votes ask for more answers.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with serving.running(client, evaluation["id"]):
            last = contests.follow(client, evaluation["id"], until=is_done)
    except (Stopped, KeyboardInterrupt):
        say(f"Nothing serves its functions now. To carry on: {command}")
        raise
    if may_need_more and not stays and last["status"] == "running":
        click.echo(printable(f"It may need more answers later. Serve them with: {command}"))


def _show_plan(plan: Json, rules: Json) -> None:
    lines = [contests.plan_in_words(plan)]
    if plan["offers_cost_route"]:
        lines.append("To open the cost route, add: --policy cost_route=true")
    if plan["each_repeat"]:
        lines.append("To vote on each repeat, add: --policy vote_each_repeat=true")
    if (cap := plan["proposed_cap_usd"]) and "spend_cap_usd" not in rules:
        lines.append(f"To pause before {dollars(cap)}, add: --policy spend_cap_usd={cap:.0f}")
    click.echo(printable("\n".join(lines)))


def _decided(client: Client, verdict_id: int, timeout: float | None) -> Verdict:
    """The verdict once it is decided, its evaluation is cancelled or the time is up."""
    polling, told = Polling(), None
    while True:
        found = client.verdict(verdict_id)
        status = found["evaluation_status"]
        left = math.inf if timeout is None else timeout - polling.waited
        if found["decision"] != "pending" or status == "cancelled" or left <= 0:
            return found
        if status != told:
            say(f"Waiting for a decision. The evaluation is {status}.")
            told = status
        polling.pause(at_most=left)
