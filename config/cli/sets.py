"""`unseat set`: making replay sets from files, and living with them."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from config.cli import importing
from config.cli.client import Api, arm_for, given, read_text
from config.cli.options import AllTurns, AsJson, PrivacyChoice, SpendCap, Yes
from config.cli.terminal import fail, printable, say
from replay_sets.help import HELP

app = typer.Typer()
commands = typer.Typer(help="Make, export, edit and purge replay sets.", no_args_is_help=True)
app.add_typer(commands, name="set")

SetId = Annotated[int, typer.Argument(metavar="SET", help="The set's id.")]
PromptId = Annotated[str, typer.Argument(metavar="PROMPT", help="The prompt's id in the export.")]


def _option(name: str) -> Any:
    return typer.Option(help=HELP[name], show_default=False)


def _file_option(name: str) -> Any:
    return typer.Option(help=HELP[name], exists=True, dir_okay=False, metavar="FILE")


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=HELP["file"])],
    privacy: PrivacyChoice,
    name: Annotated[str | None, typer.Option(help="The file's, unless given.")] = None,
    prompt_column: Annotated[str | None, _option("prompt_column")] = None,
    category_column: Annotated[str | None, _option("category_column")] = None,
    id_column: Annotated[str | None, _option("id_column")] = None,
    reference_column: Annotated[str | None, _option("reference_column")] = None,
    template: Annotated[Path | None, _file_option("template")] = None,
    all_turns: AllTurns = False,
    sample: Annotated[int | None, _option("sample")] = None,
    seed: Annotated[int | None, _option("seed")] = None,
    mix: Annotated[str | None, _option("mix")] = None,
    classifier: Annotated[str | None, _option("classifier")] = None,
    rewriter: Annotated[str | None, _option("rewriter")] = None,
    keep_system: Annotated[bool, typer.Option("--keep-system", help=HELP["keep_system"])] = False,
    spend_cap_usd: SpendCap = None,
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
        "all_turns": all_turns,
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
        shown = importing.preview(api, file, privacy.value, **options)
        for prompt in shown["examples"]:
            importing.show_prompt(prompt)
    else:
        shown = importing.upload(api, file, privacy.value, name=name, yes=yes, **options)
        say(f"{api.url}/replay-sets/{shown['id']}/")
    if as_json:
        typer.echo(json.dumps(shown))


@commands.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the replay sets, newest first."""
    sets = list(Api().each("replay-sets/"))
    if as_json:
        typer.echo(json.dumps(sets))
        return
    for each in sets:
        counts = f"{each['id']:>4}  {each['status']:<8} {each['prompt_count']:>7,}"
        typer.echo(f"{counts}  {each['sha256'][:10]:<10}  {printable(importing.title(each))}")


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
    change = given({"drop": drop, "category": category, "messages": messages})
    changes = [{"id": each, **change} for each in prompt_ids]
    edited = Api().post(f"replay-sets/{set_id}/edits/", changes=changes)
    typer.echo(f"Replay set {edited['id']}: {printable(importing.title(edited))}")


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
def resume(set_id: SetId, spend_cap_usd: SpendCap = None) -> None:
    """Go on with a set that is paused, or waits for approval."""
    api = Api()
    replay_set = api.get(f"replay-sets/{set_id}/")
    if (replay_set["progress"] or {}).get("paused"):
        replay_set = api.post(f"replay-sets/{set_id}/resume/", spend_cap_usd=spend_cap_usd)
    importing.finish(api, replay_set)


@commands.command()
def cancel(set_id: SetId) -> None:
    """Stop building a set, and destroy the text that it holds."""
    Api().post(f"replay-sets/{set_id}/cancel/")
