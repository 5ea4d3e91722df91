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
    Prices,
    Privacy,
    PrivacyChoice,
    PromptFile,
    Timeout,
)
from config.cli.terminal import fail, printable, say
from reviews import policy_presets

app = typer.Typer()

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
# Gates that must not pass only for lack of prompts.
QUALITY_GATES = ("failures", "acceptance", "categories")
UNCHANGED = {
    "regression": False,
    "too_few_prompts": False,
    "prompts_needed": None,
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
    max_drop: Annotated[
        float,
        typer.Option(min=0.01, max=0.49, help="The drop in win rate, from 0.5, to rule out."),
    ] = 0.15,
    privacy: PrivacyChoice = Privacy.KEEP,
    all_turns: AllTurns = False,
    policy: Policy = None,
    prices: Prices = None,
    timeout: Timeout = 3600,
    as_json: AsJson = False,
) -> None:
    """Check a new model or system prompt for a regression, in CI.

    Exits 10 if it is worse, and 11 if the prompts are too few to tell.
    """
    if not (challenger or system_prompt_file):
        raise typer.BadParameter("Give --challenger, --system-prompt-file or both.")
    old_prompt = read_text(incumbent_system_prompt_file) if incumbent_system_prompt_file else None
    new_prompt = read_text(system_prompt_file) if system_prompt_file else old_prompt
    rules = policy_presets.QUICK | RULES | {"bar": max(BAR, 0.5 - max_drop)}
    rules |= contests.parse_policy(policy or [])
    api = Api()
    old = arm_for(api, incumbent, old_prompt)
    new = arm_for(api, challenger or incumbent, new_prompt)
    result: dict[str, Any] = UNCHANGED
    if new["id"] != old["id"]:
        judging = arm_for(api, judge)
        arms = [(incumbent, old), (challenger or incumbent, new), (judge, judging)]
        contests.set_prices(api, prices or [], arms)
        evaluation = api.post(
            "evaluations/",
            challengers=[new["id"]],
            judge=judging["id"],
            policy=rules,
            workload=contests.workload(
                api, None, file, privacy, old, yes=True, all_turns=all_turns, prefix="check: "
            ),
        )
        with _cancelling_on_failure(api, evaluation["id"]):
            say(f"Incumbent: {_in_words(old)}.\nChallenger: {_in_words(new)}.")
            contests.follow(api, evaluation["id"], until_finished=True, timeout=timeout)
        result = _result(evaluation, api.get(f"verdicts/{evaluation['verdicts'][0]}/"), max_drop)
    typer.echo(json.dumps(result) if as_json else result["summary"])
    raise typer.Exit(REGRESSION if result["regression"] else TOO_FEW * result["too_few_prompts"])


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


def _result(evaluation: dict[str, Any], verdict: dict[str, Any], max_drop: float) -> dict[str, Any]:
    from judging.stats.planning import smallest_drop

    regression = verdict["decision"] == "keep"
    compared = verdict["observations"] or verdict["identical"]
    if verdict["decision"] == "stale" or not (regression or compared):
        fail(f"The check could not be made. {verdict['summary']}")
    policy = evaluation["policy"]
    votes_each = policy["repeats"] if policy["vote_each_repeat"] else 1
    prompts = verdict["overall"]["n"] if verdict["overall"] else evaluation["prompt_count"]
    doubt = "" if regression else _doubt(verdict, max_drop)
    needed = _prompts_needed(prompts, max_drop, votes_each) if doubt else None
    if regression:
        lines = [f"Regression. {verdict['summary']}"]
    elif doubt:
        lines = [
            f"Too few prompts to tell. {doubt}",
            f"It has {prompts:,} prompts to go by. About {needed:,} would do.",
        ]
    else:
        lines = [f"No regression. {_rate(verdict)}, which rules out a drop of {max_drop:g}."]
    warnings = [] if regression else [gate["warning"] for gate in verdict["gates"]]
    lines += [f"Note: {warning}" for warning in warnings if warning not in doubt]
    terms = {name: policy[name] for name in ("bar", "target", "alpha")}
    return {
        "regression": regression,
        "too_few_prompts": bool(doubt),
        "prompts_needed": needed,
        "smallest_drop": smallest_drop(prompts, votes_each, **terms),
        "summary": printable("\n".join([*lines, f"See {evaluation['url']}"])),
        "verdict": verdict,
    }


def _doubt(verdict: dict[str, Any], max_drop: float) -> str:
    """Why a change that shows no regression can't be passed either."""
    if (verdict["overall"] or verdict["win_rate"])["lower"] < 0.5 - max_drop - 1e-9:
        return f"{_rate(verdict)}, so a drop of {max_drop:g} is not ruled out."
    if verdict["overall"] and verdict["overall"]["upper"] < 0.5:
        return f"{_rate(verdict)}, but it seems to lose wherever the answers differ."
    return " ".join(g["warning"] for g in verdict["gates"] if g["name"] in QUALITY_GATES).strip()


def _rate(verdict: dict[str, Any]) -> str:
    from common.phrases import lower_bound

    rate = verdict["overall"] or verdict["win_rate"]
    said = f"The win rate is {rate['estimate']:.0%}, and at least {lower_bound(rate['lower'])}"
    if verdict["overall"] and verdict["identical"]:
        pairs = verdict["identical"] + verdict["differing"]
        said += f" (as ties, it counts the {verdict['identical']:,} identical pairs of {pairs:,})"
    return said


def _prompts_needed(prompts: int, max_drop: float, votes_each: int) -> int:
    """Enough for an unchanged arm, or else twice as many as left this one in doubt."""
    from judging.stats.planning import prompts_to_rule_out

    return max(prompts_to_rule_out(max_drop, votes_each), 2 * prompts)
