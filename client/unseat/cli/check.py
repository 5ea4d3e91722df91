"""`unseat check`: a regression test for CI, decided by the judge alone."""

import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from unseat import contests
from unseat.cli import options
from unseat.client import Client
from unseat.contestants import arm_for
from unseat.errors import UnseatError
from unseat.files import Upload, read_text
from unseat.records import Arm, Json
from unseat.shared import policy_presets
from unseat.terminal import printable, say

# A change that leaves the win rate at a half is turned down 5% of the time at most.
RULES = {
    "decided_by": "judge",
    "target": 0.5,
    "vote_each_repeat": True,
    "sample": 200,
    "latency_vetoes": False,  # a CI machine's timings say little about production
}
BAR = 0.45
REGRESSION, TOO_FEW = 10, 11
UNCHANGED = {
    "regression": False,
    "too_few_prompts": False,
    "prompts_needed": None,
    "smallest_drop": None,
    "summary": "Nothing has changed: the challenger is the incumbent.",
    "verdict": None,
}


@click.command()
@click.argument("file", type=options.EXISTING_FILE)
@options.incumbent(required=True)
@click.option(
    "--judge", required=True, metavar=options.ARM, help="The LLM judge, which decides alone."
)
@click.option("--challenger", metavar=options.ARM, help="By default, the incumbent's model.")
@click.option("--system-prompt-file", type=options.EXISTING_FILE, help="The new system prompt.")
@click.option(
    "--incumbent-system-prompt-file",
    type=options.EXISTING_FILE,
    help="Today's system prompt. By default, the challenger's too.",
)
@click.option(
    "--max-drop",
    type=click.FloatRange(0.01, 0.49),
    default=0.15,
    help="The drop in win rate, from 0.5, to rule out.",
)
@options.privacy(default="keep")
@options.all_turns
@options.policy
@options.prices
@options.timeout(default=3600)
@options.as_json
def check(
    file: Path,
    incumbent: str,
    judge: str,
    challenger: str | None,
    system_prompt_file: Path | None,
    incumbent_system_prompt_file: Path | None,
    max_drop: float,
    privacy: str,
    all_turns: bool,
    policy: Json,
    prices: tuple[str, ...],
    timeout: float,
    as_json: bool,
) -> None:
    """Check a new model or system prompt for a regression, in CI.

    Exits 10 if it is worse, and 11 if the prompts are too few to tell.
    """
    if not (challenger or system_prompt_file):
        raise click.UsageError("Give --challenger, --system-prompt-file or both.")
    old_prompt = read_text(incumbent_system_prompt_file) if incumbent_system_prompt_file else None
    new_prompt = read_text(system_prompt_file) if system_prompt_file else old_prompt
    rules = policy_presets.QUICK | RULES | {"bar": max(BAR, 0.5 - max_drop)} | policy
    client = Client()
    old = arm_for(client, incumbent, old_prompt)
    new = arm_for(client, challenger or incumbent, new_prompt)
    result: Json = UNCHANGED
    if new["id"] != old["id"]:
        judging = arm_for(client, judge)
        arms = [(incumbent, old), (challenger or incumbent, new), (judge, judging)]
        options.set_prices(client, prices, arms)
        workload = contests.workload_for(
            client, None, Upload.of(file), privacy, old, all_turns=all_turns, prefix="check: "
        )
        evaluation = client.start(
            {
                "workload": workload["id"],
                "challengers": [new["id"]],
                "judge": judging["id"],
                "policy": rules,
            }
        )
        with _cancelling_on_failure(client, evaluation["id"]):
            say(f"Incumbent: {_in_words(old)}.\nChallenger: {_in_words(new)}.")
            contests.follow(client, evaluation["id"], timeout=timeout)
        result = client.get(f"verdicts/{evaluation['verdicts'][0]}/regression/", max_drop=max_drop)
    click.echo(json.dumps(result) if as_json else printable(result["summary"]))
    sys.exit(REGRESSION if result["regression"] else TOO_FEW * result["too_few_prompts"])


def _in_words(arm: Arm) -> str:
    length = len(arm["system_prompt"])
    prompt = (
        f"a system prompt of {length:,} characters" if length else "no system prompt of its own"
    )
    return f"{arm['name']}, with {prompt}"


@contextmanager
def _cancelling_on_failure(client: Client, evaluation_id: int) -> Iterator[None]:
    """A check that nobody waits for any more should not go on spending."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # how CI cancels a job
    try:
        yield
    except (UnseatError, KeyboardInterrupt):
        with suppress(UnseatError):
            client.cancel(evaluation_id)
            say("The check has been cancelled.")
        raise
