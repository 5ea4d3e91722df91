"""`unseat set`: making replay sets from files, and living with them."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from unseat import importing
from unseat.cli import options
from unseat.cli.import_options import as_request_fields, takes_import_options
from unseat.client import Client, given
from unseat.errors import Conflict
from unseat.files import Upload
from unseat.records import Json
from unseat.shared.import_options import FILE_HELP, KEEP_EDITED_HELP, OTHER_SYSTEM_PROMPTS_HELP
from unseat.terminal import printable, say

commands = click.Group("set", help="Make, export, edit and remove prompt sets.")

which_set = click.argument("set_id", metavar="SET", type=int)


@commands.command("import", epilog=f"FILE is {FILE_HELP}")
@click.argument("file", type=Path)
@options.privacy(required=True)
@click.option("--name", help="The file's, unless given.")
@takes_import_options
@click.option("--preview", is_flag=True, help="Only show what is read.")
@options.yes
@options.as_json
def import_(
    file: Path,
    privacy: str,
    name: str | None,
    preview: bool,
    yes: bool,
    as_json: bool,
    **typed: Any,
) -> None:
    """Make a prompt set from a file. Give a model by its name or as PROVIDER/MODEL."""
    client, upload = Client(), Upload.of(file)
    fields = as_request_fields(client, typed)
    shown: Any
    if preview:
        shown = importing.preview(client, upload, privacy, **fields)
        _show_examples(shown)
    else:
        ask = options.asking(yes)
        shown = importing.upload(client, upload, privacy, name=name, ask=ask, **fields)
        say(f"{client.url}/replay-sets/{shown['id']}/")
    if as_json:
        click.echo(json.dumps(shown))


@commands.command("list")
@options.as_json
def list_(as_json: bool) -> None:
    """List the prompt sets, newest first."""
    sets = list(Client().each("replay-sets/"))
    if as_json:
        click.echo(json.dumps(sets))
        return
    for each in sets:
        counts = f"{each['id']:>4}  {each['status']:<8} {each['prompt_count']:>7,}"
        click.echo(f"{counts}  {each['sha256'][:10]:<10}  {printable(importing.title(each))}")


@commands.command()
@which_set
def export(set_id: int) -> None:
    """Write the set to standard output, as JSON Lines."""
    client = Client()
    if (status := client.replay_set(set_id)["status"]) != "ready":
        raise Conflict(f"The set is {status}, so it has no prompts to export.")
    sys.stdout.buffer.writelines(client.download(f"replay-sets/{set_id}/export/"))


@commands.command()
@which_set
@click.argument("text", default="")
@click.option("--category")
def search(set_id: int, text: str, category: str | None) -> None:
    """Print the prompts that hold TEXT, as JSON Lines."""
    filters = {name: value for name, value in (("q", text), ("category", category)) if value}
    for prompt in Client().each(f"replay-sets/{set_id}/prompts/", **filters):
        click.echo(json.dumps(prompt))


@commands.command()
@which_set
@click.argument("prompt_ids", metavar="PROMPT...", nargs=-1, required=True)
@click.option("--drop", is_flag=True, help="Leave them out.")
@click.option("--category", help="Their new category.")
@click.option("--messages", help="Their new turns, as JSON.")
def edit(
    set_id: int, prompt_ids: tuple[str, ...], drop: bool, category: str | None, messages: str | None
) -> None:
    """Fix or drop prompts. A ready set gets a new version."""
    change = given({"drop": drop, "category": category, "messages": messages})
    changes = [{"id": each, **change} for each in prompt_ids]
    edited = Client().post(f"replay-sets/{set_id}/edits/", changes=changes)
    click.echo(f"Prompt set {edited['id']}: {printable(importing.title(edited))}")


@commands.command()
@which_set
@click.argument("prompt_id", metavar="[PROMPT]", default="")
@click.option("--all", "whole", is_flag=True, help="Every prompt of every version.")
@click.option("--keep-edited", is_flag=True, help=KEEP_EDITED_HELP)
@click.option(
    "--other-system-prompts/--no-other-system-prompts", default=None, help=OTHER_SYSTEM_PROMPTS_HELP
)
@options.yes
def purge(
    set_id: int,
    prompt_id: str,
    whole: bool,
    keep_edited: bool,
    other_system_prompts: bool | None,
    yes: bool,
) -> None:
    """Erase a prompt and its copies, or the whole set, with the answers. Verdicts stay."""
    if whole == bool(prompt_id):
        raise click.UsageError("Give either a prompt's id, or --all.")
    if not yes:
        what = f"every prompt of set {set_id}" if whole else f"prompt {prompt_id}, its copies"
        click.confirm(f"Erase {what} and their answers for good?", abort=True)
    which = (
        {"all": True} if whole else {"id": prompt_id, "other_system_prompts": other_system_prompts}
    )
    done = Client().post(f"replay-sets/{set_id}/purge/", **which, keep_edited=keep_edited)
    click.echo(f"{'Prompts' if whole else 'Copies'} erased: {done['purged']:,}.")


@commands.command()
@which_set
@options.yes
def delete(set_id: int, yes: bool) -> None:
    """Delete a set that no workload or verdict needs, with its answers."""
    client = Client()
    title = printable(importing.title(client.replay_set(set_id)))
    if not yes:
        click.confirm(f"Delete {title} for good?", abort=True)
    client.request("DELETE", f"replay-sets/{set_id}/")
    click.echo(f"Deleted {title}.")


@commands.command()
@which_set
@options.spend_cap
def resume(set_id: int, spend_cap_usd: float | None) -> None:
    """Go on with a set that is paused, or waits for approval."""
    client = Client()
    replay_set = client.replay_set(set_id)
    if (replay_set["progress"] or {}).get("paused"):
        replay_set = client.post(f"replay-sets/{set_id}/resume/", spend_cap_usd=spend_cap_usd)
    importing.finish(client, replay_set, options.asking(yes=False))


@commands.command()
@which_set
def cancel(set_id: int) -> None:
    """Stop building a set, and destroy the text that it holds."""
    Client().post(f"replay-sets/{set_id}/cancel/")


def _show_examples(preview: Json) -> None:
    """As they were read, or with each replaced part marked as ⟦original → stand-in⟧."""
    for prompt in () if preview["scrubbed"] else preview["examples"]:
        importing.show_prompt(prompt)
    for prompt in preview["scrubbed"]:
        say(f"\n--- {prompt['id']} {prompt['category']}")
        if prompt["left_out"]:
            say(f"Will be left out: {prompt['left_out']}.")
        for turn in prompt["texts"]:
            pieces = (
                f"⟦{each['was']} → {each['text']}⟧" if each["kind"] else each["text"]
                for each in turn["pieces"]
            )
            say(f"{turn['role']}: {''.join(pieces)}")
    if preview["scrubbing_trouble"]:
        say(f"\nNot scrubbed yet. {preview['scrubbing_trouble']}")
