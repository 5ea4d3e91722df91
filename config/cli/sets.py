"""`unseat set`: making replay sets from files, and living with them."""

import json
import sys
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from config.cli.client import Api, arm_for, fail, printable, read_text
from reviews.replay_sets.help import HELP

app = typer.Typer()
commands = typer.Typer(help="Make, export, edit and purge replay sets.", no_args_is_help=True)
app.add_typer(commands, name="set")

SHOWN = 5  # prompts of the sample, in a terminal

SetId = Annotated[int, typer.Argument(metavar="SET", help="The set's id.")]
PromptId = Annotated[str, typer.Argument(metavar="PROMPT", help="The prompt's id in the export.")]
Yes = Annotated[bool, typer.Option("--yes", help="Ask nothing.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class Privacy(StrEnum):
    KEEP = "keep"
    SCRUB = "scrub"
    REBUILD = "rebuild"


def _option(name: str) -> Any:
    return typer.Option(help=HELP[name], show_default=False)


def _file_option(name: str) -> Any:
    return typer.Option(help=HELP[name], exists=True, dir_okay=False, metavar="FILE")


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=HELP["file"])],
    privacy: Annotated[Privacy, typer.Option(help="What happens to private data.")],
    name: Annotated[str | None, typer.Option(help="The file's, unless given.")] = None,
    prompt_column: Annotated[str | None, _option("prompt_column")] = None,
    category_column: Annotated[str | None, _option("category_column")] = None,
    id_column: Annotated[str | None, _option("id_column")] = None,
    reference_column: Annotated[str | None, _option("reference_column")] = None,
    template: Annotated[Path | None, _file_option("template")] = None,
    sample: Annotated[int | None, _option("sample")] = None,
    seed: Annotated[int | None, _option("seed")] = None,
    mix: Annotated[str | None, _option("mix")] = None,
    classifier: Annotated[str | None, _option("classifier")] = None,
    rewriter: Annotated[str | None, _option("rewriter")] = None,
    keep_system: Annotated[bool, typer.Option("--keep-system", help=HELP["keep_system"])] = False,
    spend_cap_usd: Annotated[float | None, _option("spend_cap_usd")] = None,
    terms: Annotated[Path | None, _file_option("terms")] = None,
    patterns: Annotated[Path | None, _file_option("patterns")] = None,
    keep_terms: Annotated[Path | None, _file_option("keep_terms")] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Only show what is read.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Make a replay set from a file. An arm is a name or PROVIDER/MODEL."""
    api = Api()
    options: dict[str, Any] = {
        "prompt_column": prompt_column,
        "category_column": category_column,
        "id_column": id_column,
        "reference_column": reference_column,
        "template": template and read_text(template),
        "sample": sample,
        "seed": seed,
        "mix": mix,
        "classifier": classifier and arm_for(api, classifier)["id"],
        "rewriter": rewriter and arm_for(api, rewriter)["id"],
        "keep_system": keep_system,
        "spend_cap_usd": spend_cap_usd,
        "terms": terms and read_text(terms),
        "patterns": patterns and read_text(patterns),
        "keep_terms": keep_terms and read_text(keep_terms),
    }
    if preview:
        shown = _send(api, "replay-sets/preview/", file, privacy=privacy.value, **options)
        _describe(shown)
        for prompt in shown["examples"]:
            _show_prompt(prompt)
    else:
        shown = upload(api, file, privacy.value, name=name, yes=yes, **options)
        _say(f"{api.url}/replay-sets/{shown['id']}/")
    if as_json:
        typer.echo(json.dumps(shown))


def upload(
    api: Api,
    path: Path,
    privacy: str,
    *,
    name: str | None = None,
    yes: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """The ready set for this file: an existing one with the same content, or a new one.

    `options` are those of `POST replay-sets/`. All but the result goes to standard error.
    """
    if options.get("classifier") or privacy == Privacy.REBUILD:
        _describe(_send(api, "replay-sets/preview/", path, privacy=privacy, **options))
        if not yes:
            typer.confirm("Make these calls?", abort=True, err=True)
    hold = privacy != Privacy.KEEP and not yes and sys.stdin.isatty()
    given = {"name": name or path.stem[:200], "privacy": privacy, "hold": hold, "reuse": True}
    return _finish(api, _send(api, "replay-sets/", path, **given, **options))


@commands.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the replay sets, newest first."""
    sets = list(Api().each("replay-sets/"))
    if as_json:
        typer.echo(json.dumps(sets))
        return
    for each in sets:
        counts = f"{each['id']:>4}  {each['status']:<8} {each['prompt_count']:>7,}"
        typer.echo(f"{counts}  {each['sha256'][:10]:<10}  {printable(_title(each))}")


@commands.command()
def export(set_id: SetId) -> None:
    """Write the set to standard output, as JSON Lines."""
    api = Api()
    if (status := api.get(f"replay-sets/{set_id}/")["status"]) != "ready":
        fail(f"The set is {status}, so it has no prompts to export.")
    with api.http.stream("GET", f"replay-sets/{set_id}/export/") as response:
        sys.stdout.buffer.writelines(response.raise_for_status().iter_bytes())


@commands.command()
def search(
    set_id: SetId,
    text: Annotated[str, typer.Argument(metavar="[TEXT]")] = "",
    category: Annotated[str, typer.Option()] = "",
) -> None:
    """Print the prompts that hold TEXT, as JSON Lines."""
    filters = {name: value for name, value in (("q", text), ("category", category)) if value}
    for prompt in Api().each(f"replay-sets/{set_id}/prompts/", **filters):
        typer.echo(json.dumps(prompt))


@commands.command()
def edit(
    set_id: SetId,
    prompt_ids: Annotated[list[str], typer.Argument(metavar="PROMPT...")],
    drop: Annotated[bool, typer.Option("--drop", help="Leave them out.")] = False,
    category: Annotated[str | None, typer.Option(help="Their new category.")] = None,
    messages: Annotated[str | None, typer.Option(help="Their new turns, as JSON.")] = None,
) -> None:
    """Fix or drop prompts. A ready set gets a new version."""
    change = _given({"drop": drop, "category": category, "messages": messages})
    changes = [{"id": each, **change} for each in prompt_ids]
    edited = Api().post(f"replay-sets/{set_id}/edits/", changes=changes)
    typer.echo(f"Replay set {edited['id']}: {printable(_title(edited))}")


@commands.command()
def purge(
    set_id: SetId,
    prompt_id: PromptId,
    keep_edited: Annotated[bool, typer.Option("--keep-edited", help=HELP["keep_edited"])] = False,
    yes: Yes = False,
) -> None:
    """Erase a prompt that holds private data, with its copies and their answers."""
    if not yes:
        typer.confirm(f"Erase prompt {prompt_id} and its answers for good?", abort=True)
    done = Api().post(f"replay-sets/{set_id}/purge/", id=prompt_id, keep_edited=keep_edited)
    typer.echo(f"Copies erased: {done['purged']}.")


@commands.command()
def resume(
    set_id: SetId, spend_cap_usd: Annotated[float | None, _option("spend_cap_usd")] = None
) -> None:
    """Go on with a set that is paused, or waits for approval."""
    api = Api()
    replay_set = api.get(f"replay-sets/{set_id}/")
    if (replay_set["progress"] or {}).get("paused"):
        replay_set = api.post(f"replay-sets/{set_id}/resume/", spend_cap_usd=spend_cap_usd)
    _finish(api, replay_set)


@commands.command()
def cancel(set_id: SetId) -> None:
    """Stop building a set, and destroy the text that it holds."""
    Api().post(f"replay-sets/{set_id}/cancel/")


def _finish(api: Api, replay_set: dict[str, Any]) -> dict[str, Any]:
    address = f"replay-sets/{replay_set['id']}/"
    replay_set = _wait(api, replay_set)
    if replay_set["status"] == "failed":
        fail(replay_set["error"])
    _describe(replay_set)
    if replay_set["status"] == "building":
        for prompt in api.get(f"{address}sample/")[:SHOWN]:
            _show_prompt(prompt)
        _say(f"\nRead more, and fix or drop prompts, at {api.url}/{address}")
        if not typer.confirm("Is the sample free of private data?", err=True):
            fail(f"The set waits for approval: unseat set resume {replay_set['id']}")
        replay_set = api.post(f"{address}approve/")
    count, digest = replay_set["prompt_count"], replay_set["sha256"][:10]
    _say(f"Replay set {replay_set['id']}, {_title(replay_set)}: {count:,} prompts, hash {digest}.")
    return replay_set


def _wait(api: Api, replay_set: dict[str, Any]) -> dict[str, Any]:
    """Until it is ready, has failed or needs an admin."""
    if replay_set["status"] != "building":
        return replay_set
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        while (now := replay_set["progress"]) and now["stage"] != "review":
            if now["paused"]:
                fail(f"{now['paused']} Go on with: unseat set resume {replay_set['id']}")
            label = now["label"] + (" (waiting for the provider)" if now["waiting_on"] else "")
            bar.update(task, description=label, completed=now["done"], total=now["total"] or None)
            time.sleep(0.4)
            replay_set = api.get(f"replay-sets/{replay_set['id']}/")
    return replay_set


def _send(api: Api, address: str, path: Path, **fields: Any) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            return api.request("POST", address, data=_given(fields), files={"file": file})
    except OSError as error:
        fail(f"{path} can't be read: {error.strerror}.")


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _describe(shown: dict[str, Any]) -> None:
    """A set or a preview."""
    report = shown["report"]
    if "format" in report:
        first = "" if shown.get("complete", True) else "the first "
        _say(f"Read {first}{report['rows']:,} rows ({report['format']}, {report['shape']}).")
    for each in report.get("left_out", ()):
        _say(f"  {each['count']:,} left out because {each['reason']}")
    for each in report.get("notes", ()):
        _say(f"  {each['count']:,} {each['note']}")
    if replaced := report.get("replaced"):
        _say("  Replaced: " + ", ".join(f"{kind} {count:,}" for kind, count in replaced.items()))
    for each in shown["mix"]:
        if each["wanted"] is not None and not shown.get("costs"):
            short = f" ({each['short']:,} short)" if each["short"] else ""
            counts = f"wanted {each['wanted']:,}, reached {each['reached']:,}{short}"
            _say(f"  {each['category'] or 'No category'}: {counts}")
    for cost in shown.get("costs", ()):
        usd = (
            "unpriced"
            if cost["usd"] is None
            else _span(f"${cost['usd']:.2f}", f"${cost['most_usd']:.2f}")
        )
        calls = _span(f"{cost['calls']:,}", f"{cost['most_calls']:,}") + " calls"
        _say(f"To {cost['purpose']} with {cost['arm']}: {calls}, {usd}.")


def _span(least: str, most: str) -> str:
    return least if least == most else f"{least} to {most}"


def _show_prompt(prompt: dict[str, Any]) -> None:
    from models_registry.wire.messages import text_of

    _say(f"\n--- {prompt['id']} {prompt['category']}")
    for turn in prompt["messages"]:
        text = text_of(turn) + "".join(
            c["function"]["arguments"] for c in turn.get("tool_calls", ())
        )
        _say(f"{turn['role']}: {text[:1000]}{'…' * (len(text) > 1000)}")


def _title(replay_set: dict[str, Any]) -> str:
    version = replay_set["version"]
    return replay_set["name"] + (f" (version {version})" if version > 1 else "")


def _say(text: str) -> None:
    typer.echo(printable(text), err=True)
