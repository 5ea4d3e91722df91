"""`unseat set`: making replay sets from files, and living with them."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from config.cli import importing
from config.cli.client import Api, given
from config.cli.import_options import as_request_fields, takes_import_options
from config.cli.options import AsJson, PrivacyChoice, SpendCap, Yes
from config.cli.terminal import fail, printable, say
from replay_sets.import_options import FILE_HELP, KEEP_EDITED_HELP, OTHER_SYSTEM_PROMPTS_HELP

app = typer.Typer()
commands = typer.Typer(help="Make, export, edit and remove replay sets.", no_args_is_help=True)
app.add_typer(commands, name="set")

SetId = Annotated[int, typer.Argument(metavar="SET", help="The set's id.")]


@commands.command("import")
@takes_import_options
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=FILE_HELP)],
    privacy: PrivacyChoice,
    name: Annotated[str | None, typer.Option(help="The file's, unless given.")] = None,
    *,
    preview: Annotated[bool, typer.Option("--preview", help="Only show what is read.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Make a replay set from a file. An arm is a name or PROVIDER/MODEL."""
    api = Api()
    options = as_request_fields(api, options)
    if preview:
        shown = importing.preview(api, file, privacy.value, **options)
        importing.show_examples(shown)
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
    prompt_id: Annotated[str, typer.Argument(metavar="[PROMPT]", help="Its exported id.")] = "",
    whole: Annotated[bool, typer.Option("--all", help="Every prompt of every version.")] = False,
    keep_edited: Annotated[bool, typer.Option("--keep-edited", help=KEEP_EDITED_HELP)] = False,
    other_system_prompts: Annotated[
        bool | None, typer.Option(help=OTHER_SYSTEM_PROMPTS_HELP)
    ] = None,
    yes: Yes = False,
) -> None:
    """Erase a prompt and its copies, or the whole set, with the answers. Verdicts stay."""
    if whole == bool(prompt_id):
        raise typer.BadParameter("Give either a prompt's id, or --all.")
    if not yes:
        what = f"every prompt of set {set_id}" if whole else f"prompt {prompt_id}, its copies"
        typer.confirm(f"Erase {what} and their answers for good?", abort=True)
    which = (
        {"all": True} if whole else {"id": prompt_id, "other_system_prompts": other_system_prompts}
    )
    done = Api().post(f"replay-sets/{set_id}/purge/", **which, keep_edited=keep_edited)
    typer.echo(f"{'Prompts' if whole else 'Copies'} erased: {done['purged']:,}.")


@commands.command()
def delete(set_id: SetId, yes: Yes = False) -> None:
    """Delete a set that no workload or verdict needs, with its answers."""
    api = Api()
    title = printable(importing.title(api.get(f"replay-sets/{set_id}/")))
    if not yes:
        typer.confirm(f"Delete {title} for good?", abort=True)
    api.request("DELETE", f"replay-sets/{set_id}/")
    typer.echo(f"Deleted {title}.")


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
