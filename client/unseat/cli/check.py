"""`unseat check`: a regression test for CI, decided by the judge alone."""

import json
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unseat import contests, importing, revision
from unseat.check_reports.junit import junit
from unseat.check_reports.markdown import markdown
from unseat.check_reports.result import Result
from unseat.cli import options, workload_files
from unseat.cli.interruptions import interruption_put_off
from unseat.client import Client, given
from unseat.contestants import AnyContestant, arm_for, description
from unseat.errors import BadInput, UnseatError
from unseat.files import Upload, read_text
from unseat.records import Json
from unseat.serving import Serving
from unseat.terminal import printable, say
from unseat.workload_file import USUAL_NAME

if TYPE_CHECKING:
    from unseat.workload_file.reading import WorkloadFile

EXIT_CODES = {"passed": 0, "regression": 10, "too_few_prompts": 11}
UNCHANGED: Json = {
    "regression": False,
    "too_few_prompts": False,
    "prompts_needed": None,
    "smallest_drop": None,
    "summary": "Nothing has changed: the challenger is the default.",
    "verdict": None,
    "worst_pairs": [],
}
REPORT_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command()
@click.argument("file", type=options.EXISTING_FILE, required=False)
@click.option("--workload", metavar="NAME", help="Use its prompts, default, rules and judge.")
@options.incumbent()
@click.option("--judge", metavar=options.ARM, help="The LLM judge, which decides alone.")
@click.option("--challenger", metavar=options.ARM, help="Left out, it is today's model.")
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
@click.option("--commit", help="For the record. By default, the CI's or git's.")
@click.option("--branch", help="For the record. By default, the CI's or git's.")
@click.option("--markdown", "markdown_file", type=REPORT_FILE, help="Write a report to comment.")
@click.option("--junit", "junit_file", type=REPORT_FILE, help="Write a report as JUnit XML.")
@options.privacy()
@options.all_turns
@options.policy
@options.prices
@options.timeout(default=3600)
@options.as_json
def check(
    file: Path | None,
    workload: str | None,
    incumbent: str | None,
    judge: str | None,
    challenger: str | None,
    system_prompt_file: Path | None,
    incumbent_system_prompt_file: Path | None,
    max_drop: float,
    commit: str | None,
    branch: str | None,
    markdown_file: Path | None,
    junit_file: Path | None,
    privacy: str | None,
    all_turns: bool,
    policy: Json,
    prices: tuple[str, ...],
    timeout: float,
    as_json: bool,
) -> None:
    """Check a new model, system prompt or application for a regression, in CI.

    FILE is unseat.yaml, which is the default, or a file of prompts.
    Exits 10 if it is worse, and 11 if the prompts are too few to tell.
    """
    if workload and (file or privacy or all_turns):
        raise click.UsageError("A workload has its prompts. Leave out the file and its options.")
    if not (workload or file or Path(USUAL_NAME).exists()):
        raise click.UsageError(f"Give --workload or a file of prompts, or write {USUAL_NAME}.")
    record = {
        "commit": revision.commit() if commit is None else commit,
        "branch": revision.branch() if branch is None else branch,
    }
    result = Result(
        workload or (file.name if file else USUAL_NAME), record["commit"], record["branch"]
    )
    # What a function prints must not get into the result.
    with _reporting(result, markdown_file, junit_file), redirect_stdout(sys.stderr):
        described = None
        if not workload:
            described = workload_files.described_by(file, privacy=privacy, all_turns=all_turns)
        challengers = [challenger]
        if described:
            result.subject = workload = described.name
            incumbent, challengers = _contest_in(described, incumbent, challenger)
        else:
            _require_flags(workload, incumbent, judge, challenger or system_prompt_file)
        old_file = incumbent_system_prompt_file
        old_prompt = read_text(old_file) if old_file else None
        new_prompt = read_text(system_prompt_file) if system_prompt_file else old_prompt
        named = {
            name: described.contestant(name) if described and name else name
            for name in (incumbent, judge, *challengers)
        }
        serving = Serving(filter(None, map(named.get, [incumbent, *challengers])))
        old, judging = _side(named[incumbent], serving, old_prompt), _side(named[judge], serving)
        news = [_side(named[each], serving, new_prompt) for each in challengers]
        _add_prices(prices, [old, judging, *news])
        client = Client()
        asked: Json = {"workload": workload}
        if file and incumbent and not workload:
            asked = {"replay_set": _imported(client, file, privacy or "keep", all_turns, incumbent)}
        asked |= record | {"policy": policy, "max_drop": max_drop}
        for place, (name, new) in enumerate(zip(challengers, news, strict=True)):
            if place:
                result.turn_to_next(passed=str(challengers[place - 1]))
            result.later = [str(each) for each in challengers[place + 1 :]]
            sides = {"incumbent": old, "challenger": new, "judge": judging}
            with ExitStack() as if_abandoned:
                if started := _start(client, asked | sides, described, if_abandoned):
                    arms = started["evaluation"]["incumbent"], *started["evaluation"]["challengers"]
                    serving.assign(zip(arms, [named[incumbent], named[name]], strict=True))
                    _follow(client, started, serving, result, timeout)
                if_abandoned.pop_all()
            result.report = client.get(f"checks/{started['id']}/report/") if started else UNCHANGED
            if result.outcome != "passed":
                break
    shown = result.report | record | {"summary": result.summary}
    click.echo(json.dumps(shown) if as_json else printable(result.summary))
    sys.exit(EXIT_CODES[result.outcome])


def _require_flags(
    workload: str | None, incumbent: str | None, judge: str | None, change: object
) -> None:
    if not workload:
        workload_files.require(incumbent=incumbent, judge=judge)
    if not change:
        raise click.UsageError("Give --challenger, --system-prompt-file or both.")


def _contest_in(
    file: "WorkloadFile", incumbent: str | None, challenger: str | None
) -> tuple[str | None, list[str | None]]:
    """A file without challengers has its incumbent checked against the workload's default."""
    if challengers := [challenger] if challenger else file.challengers:
        return incumbent or file.incumbent, [*challengers]
    return incumbent, [file.incumbent]


def _side(
    contestant: AnyContestant | None, serving: Serving, system_prompt: str | None = None
) -> Json:
    function = serving.function_of(contestant) if contestant else None
    named = description(contestant, function.name if function else None) if contestant else {}
    return named | given({"system_prompt": system_prompt, "code": function and function.code})


def _add_prices(typed: Sequence[str], sides: list[Json]) -> None:
    for price in typed:
        name, rates = options.parse_price(price)
        named = [side for side in sides if name in (side.get("spec"), side.get("name"))]
        if not named:
            raise options.bad_price(price)
        for side in named:
            side["price"] = rates


def _imported(client: Client, file: Path, privacy: str, all_turns: bool, incumbent: str) -> int:
    # The incumbent rewrites, since it sees this traffic anyway.
    rewriter: Json = {"rewriter": arm_for(client, incumbent)["id"]} if privacy == "rebuild" else {}
    upload = Upload.of(file)
    return importing.upload(client, upload, privacy, ask=None, all_turns=all_turns, **rewriter)[
        "id"
    ]


def _start(
    client: Client, asked: Json, file: "WorkloadFile | None", if_abandoned: ExitStack
) -> Json | None:
    """A check changes no workload, but an admin's makes that of a file if there is none."""

    def ask() -> Json | None:
        # Only the answer says which check to cancel, and the server starts it either way.
        with interruption_put_off():
            if started := client.post("checks/", **asked):
                if_abandoned.callback(_cancel, client, started["id"])
            return started

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # how CI cancels a job
    try:
        started = ask()
    except BadInput as error:
        if not (file and isinstance(error.fields, dict) and "workload" in error.fields):
            raise
        from unseat.workload_file.applying import difference

        difference(client, file).apply()
        return ask()
    if file:
        say("The prompts, rules, judge and policy are those of the last `unseat apply`.")
    return started


def _cancel(client: Client, check_id: int) -> None:
    """A check that nobody waits for should not go on spending."""
    with interruption_put_off(), suppress(UnseatError):
        client.post(f"checks/{check_id}/cancel/")
        say("The check has been cancelled.")


def _follow(
    client: Client, started: Json, serving: Serving, result: Result, timeout: float
) -> None:
    result.check, path = started, f"checks/{started['id']}/"

    def look() -> Json:
        serving.raise_if_failed()
        result.check = client.get(path)
        return result.check["evaluation"]

    say(f"Default: {started['incumbent_name']}.\nChallenger: {started['challenger_name']}.")
    with serving.running(client, started["id"]):
        contests.follow(client, started["id"], timeout=timeout, look=look)


@contextmanager
def _reporting(
    result: Result, markdown_file: Path | None, junit_file: Path | None
) -> Iterator[None]:
    """An error is reported too, so that it replaces an earlier commit's pass."""
    files = [(markdown_file, markdown), (junit_file, junit)]
    for path, _ in files:
        _write(path, "")  # a path that can't be written is found before anything is spent
    try:
        yield
    except BaseException as error:
        result.error = str(error) or "It was interrupted."
        raise
    finally:
        for path, render in files:
            _write(path, render(result))


def _write(path: Path | None, text: str) -> None:
    try:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise BadInput(f"{path} can't be written: {error.strerror}.") from None
