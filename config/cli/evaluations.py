"""`unseat evaluate`, `unseat check` and `unseat verdict`."""

import json
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from config.cli import contests
from config.cli.client import Api, arm_for, printable, read_text
from config.cli.sets import Privacy

app = typer.Typer()

EXIT_CODES = {"promote": 0, "keep": 10, "inconclusive": 11, "stale": 11, "pending": 12}
QUICK = {"probes": False, "latency_days": 0}
# Is it worse? A change that leaves the win rate at a half is turned down 5% of the time at most.
CHECK = QUICK | {"decided_by": "judge", "bar": 0.45, "target": 0.5, "repeats": 1, "sample": 200}

File = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A file of prompts.")]
ARM = "PROVIDER/MODEL"
Incumbent = Annotated[str, typer.Option(metavar=ARM, help="Today's default, or an arm's name.")]
Policy = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Set a policy field. Repeatable.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Timeout = Annotated[float | None, typer.Option(min=0, metavar="SECONDS", help="Wait no longer.")]


@app.command()
def evaluate(
    file: File,
    incumbent: Incumbent,
    challenger: Annotated[list[str], typer.Option(metavar=ARM, help="Repeatable.")],
    privacy: Annotated[Privacy, typer.Option(help="What to do about private data in the file.")],
    judge: Annotated[str | None, typer.Option(metavar=ARM, help="An LLM judge.")] = None,
    workload: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, named after the file.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="No probes, no latency week.")] = False,
    policy: Policy = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Start without asking.")] = False,
) -> None:
    """Go from a prompt file to a running evaluation."""
    rules = (QUICK if quick else {}) | contests.parse_policy(policy or [])
    api = Api()
    defender = arm_for(api, incumbent)
    proposal = {
        "challengers": [arm_for(api, spec)["id"] for spec in challenger],
        "judge": arm_for(api, judge)["id"] if judge else None,
        "policy": rules,
        "workload": contests.workload(api, workload, file, privacy, defender, yes=yes),
    }
    contests.show_plan(api.post("evaluations/plan/", **proposal), rules)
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
def check(
    file: File,
    incumbent: Incumbent,
    judge: Annotated[str, typer.Option(metavar=ARM, help="The LLM judge, which decides alone.")],
    challenger: Annotated[
        str | None, typer.Option(metavar=ARM, help="By default, the incumbent's model.")
    ] = None,
    system_prompt_file: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="The challenger's system prompt."),
    ] = None,
    privacy: Annotated[Privacy, typer.Option(help="As for evaluate.")] = Privacy.KEEP,
    policy: Policy = None,
    timeout: Timeout = 3600,
    as_json: AsJson = False,
) -> None:
    """For CI: did a new model or system prompt make things worse? Exits 10 if so."""
    if not (challenger or system_prompt_file):
        raise typer.BadParameter("Give --challenger, --system-prompt-file or both.")
    system_prompt = read_text(system_prompt_file) if system_prompt_file else None
    rules = CHECK | contests.parse_policy(policy or [])
    api = Api()
    old = arm_for(api, incumbent)
    new = arm_for(api, challenger or incumbent, system_prompt)
    if new["id"] == old["id"]:
        message = "Nothing has changed: the challenger is the incumbent."
        typer.echo(json.dumps({"regression": False, "summary": message}) if as_json else message)
        return
    evaluation = api.post(
        "evaluations/",
        challengers=[new["id"]],
        judge=arm_for(api, judge)["id"],
        policy=rules,
        workload=contests.workload(api, None, file, privacy, old, yes=True, prefix="check: "),
    )
    with contests.cancelling_on_failure(api, evaluation["id"]):
        contests.follow(api, evaluation["id"], until_finished=True, timeout=timeout)
    result = contests.check_result(evaluation, api.get(f"verdicts/{evaluation['verdicts'][0]}/"))
    typer.echo(json.dumps(result) if as_json else result["summary"])
    raise typer.Exit(10 if result["regression"] else 0)


@app.command()
def verdict(
    verdict_id: Annotated[int, typer.Argument(metavar="ID", min=0)],
    wait: Annotated[bool, typer.Option("--wait", help="Wait while it is pending.")] = False,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Show a verdict. Exits 0 for promote, 10 keep, 11 inconclusive or stale, 12 pending."""
    api, started = Api(), time.monotonic()
    found = api.get(f"verdicts/{verdict_id}/")
    while wait and found["decision"] == "pending" and found["evaluation_status"] != "cancelled":
        waited = time.monotonic() - started
        if timeout is not None and waited >= timeout:
            break
        pause = min(0.5 + waited / 60, 10)
        time.sleep(pause if timeout is None else min(pause, timeout - waited))
        found = api.get(f"verdicts/{verdict_id}/")
    typer.echo(json.dumps(found) if as_json else _describe(found))
    raise typer.Exit(EXIT_CODES[found["decision"]])


def _describe(verdict: dict[str, Any]) -> str:
    gates = [f"  {g['name']:<9}{g['status']:<9}{g['detail']}" for g in verdict["gates"]]
    paused = ["The evaluation is paused."] if verdict["evaluation_status"] == "paused" else []
    return printable("\n".join([verdict["summary"], *paused, "", *gates]))
