"""`unseat check`: a regression test for CI, decided by the judge alone."""

import json
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from config.cli import contests
from config.cli.client import Api, arm_for, read_text
from config.cli.options import (
    ARM,
    AllTurns,
    AsJson,
    Incumbent,
    Policy,
    Privacy,
    PrivacyChoice,
    PromptFile,
    Timeout,
)
from config.cli.terminal import fail, printable, say

app = typer.Typer()

# A change that leaves the win rate at a half is turned down 5% of the time at most.
RULES = {"decided_by": "judge", "bar": 0.45, "target": 0.5, "repeats": 1, "sample": 200}
UNCHANGED = {
    "regression": False,
    "smallest_drop": None,
    "summary": "Nothing has changed: the challenger is the incumbent.",
    "verdict": None,
}


def _text_file(help: str) -> Any:
    return typer.Option(metavar="FILE", exists=True, dir_okay=False, help=help)


@app.command()
def check(
    file: PromptFile,
    incumbent: Incumbent,
    judge: Annotated[str, typer.Option(metavar=ARM, help="The LLM judge, which decides alone.")],
    challenger: Annotated[
        str | None, typer.Option(metavar=ARM, help="By default, the incumbent's model.")
    ] = None,
    system_prompt_file: Annotated[Path | None, _text_file("The new system prompt.")] = None,
    incumbent_system_prompt_file: Annotated[
        Path | None, _text_file("Today's system prompt. By default, the challenger's too.")
    ] = None,
    privacy: PrivacyChoice = Privacy.KEEP,
    all_turns: AllTurns = False,
    policy: Policy = None,
    timeout: Timeout = 3600,
    as_json: AsJson = False,
) -> None:
    """Check a new model or system prompt for a regression, in CI. Exits 10 if it is worse."""
    if not (challenger or system_prompt_file):
        raise typer.BadParameter("Give --challenger, --system-prompt-file or both.")
    old_prompt = read_text(incumbent_system_prompt_file) if incumbent_system_prompt_file else None
    new_prompt = read_text(system_prompt_file) if system_prompt_file else old_prompt
    rules = contests.QUICK | RULES | contests.parse_policy(policy or [])
    api = Api()
    old = arm_for(api, incumbent, old_prompt)
    new = arm_for(api, challenger or incumbent, new_prompt)
    result: dict[str, Any] = UNCHANGED
    if new["id"] != old["id"]:
        evaluation = api.post(
            "evaluations/",
            challengers=[new["id"]],
            judge=arm_for(api, judge)["id"],
            policy=rules,
            workload=contests.workload(
                api, None, file, privacy, old, yes=True, all_turns=all_turns, prefix="check: "
            ),
        )
        with _cancelling_on_failure(api, evaluation["id"]):
            say(f"Incumbent: {_in_words(old)}.\nChallenger: {_in_words(new)}.")
            contests.follow(api, evaluation["id"], until_finished=True, timeout=timeout)
        result = _result(evaluation, api.get(f"verdicts/{evaluation['verdicts'][0]}/"))
    typer.echo(json.dumps(result) if as_json else result["summary"])
    raise typer.Exit(10 if result["regression"] else 0)


def _in_words(arm: dict[str, Any]) -> str:
    length = len(arm["system_prompt"])
    prompt = (
        f"a system prompt of {length:,} characters" if length else "no system prompt of its own"
    )
    return f"{arm['name']}, with {prompt}"


@contextmanager
def _cancelling_on_failure(api: Api, evaluation_id: int) -> Iterator[None]:
    """A check that nobody waits for any more should not go on spending."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # how CI cancels a job
    try:
        yield
    except (typer.Exit, KeyboardInterrupt):
        with suppress(typer.Exit):
            api.post(f"evaluations/{evaluation_id}/cancel/")
            say("The check has been cancelled.")
        raise


def _result(evaluation: dict[str, Any], verdict: dict[str, Any]) -> dict[str, Any]:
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
        f"See {evaluation['url']}",
    ]
    summary = printable("\n".join(lines))
    return {"regression": regression, "smallest_drop": drop, "summary": summary, "verdict": verdict}
