"""From a file to a ready replay set, telling what happens on the way."""

import sys
import time
from pathlib import Path
from typing import Any

import typer

from common.money import dollars
from config.cli.client import Api
from config.cli.options import Privacy
from config.cli.terminal import fail, say, say_once

SHOWN = 5  # prompts of the sample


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

    `options` are those of `POST replay-sets/`.
    """
    if options.get("classifier") or options.get("second_pass") or privacy == Privacy.REBUILD:
        preview(api, path, privacy, **options)
        if not yes:
            typer.confirm("Make these calls?", abort=True, err=True)
    hold = privacy != Privacy.KEEP and not yes and sys.stdin.isatty()
    fields = {"name": name or path.stem[:200], "privacy": privacy, "hold": hold, "reuse": True}
    return finish(api, api.upload("replay-sets/", path, **fields, **options))


def preview(api: Api, path: Path, privacy: str, **options: Any) -> dict[str, Any]:
    shown = api.upload("replay-sets/preview/", path, privacy=privacy, **options)
    _describe(shown)
    return shown


def finish(api: Api, replay_set: dict[str, Any]) -> dict[str, Any]:
    """Follow the build, and have its sample approved if it waits for that."""
    address = f"replay-sets/{replay_set['id']}/"
    replay_set = _wait(api, replay_set)
    if replay_set["status"] == "failed":
        fail(replay_set["error"])
    _describe(replay_set)
    if replay_set["status"] == "building":
        for prompt in api.get(f"{address}sample/")[:SHOWN]:
            show_prompt(prompt)
        say(f"\nRead more, and fix or drop prompts, at {api.url}/{address}")
        if not typer.confirm("Is the sample free of private data?", err=True):
            fail(f"The set waits for approval: unseat set resume {replay_set['id']}")
        replay_set = api.post(f"{address}approve/")
    count, digest = replay_set["prompt_count"], replay_set["sha256"][:10]
    say(f"Replay set {replay_set['id']}, {title(replay_set)}: {count:,} prompts, hash {digest}.")
    return replay_set


def _wait(api: Api, replay_set: dict[str, Any]) -> dict[str, Any]:
    """Until it is ready, has failed or needs an admin."""
    if replay_set["status"] != "building":
        return replay_set
    from rich.console import Console
    from rich.progress import Progress

    told: set[str] = set()
    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        while (now := replay_set["progress"]) and now["stage"] != "review":
            if now["paused"]:
                fail(f"{now['paused']} Go on with: unseat set resume {replay_set['id']}")
            say_once((f"Waiting for {trouble}" for trouble in now["waiting_on"]), told)
            label = now["label"]
            bar.update(task, description=label, completed=now["done"], total=now["total"] or None)
            time.sleep(0.4)
            replay_set = api.get(f"replay-sets/{replay_set['id']}/")
    return replay_set


def _describe(shown: dict[str, Any]) -> None:
    """A set or a preview."""
    report = shown["report"]
    if "format" in report:
        first = "" if shown.get("complete", True) else "the first "
        say(f"Read {first}{report['rows']:,} rows ({report['format']}, {report['shape']}).")
    for each in report.get("left_out", ()):
        say(f"  Left out {each['count']:,}: {each['reason']}")
    if traffic := report.get("traffic"):
        say(f"  Traffic: {traffic}.")
    if count := report.get("related_prompts"):
        origin = f"The prompts come from only {count:,} conversation{'s' * (count > 1)}"
        say(f"  {origin}, so a verdict on them is less sure than it looks.")
    for each in report.get("notes", ()):
        say(f"  {each['count']:,} {each['note']}")
    if replaced := report.get("replaced"):
        say("  Replaced: " + ", ".join(f"{kind} {count:,}" for kind, count in replaced.items()))
    for each in shown["mix"]:
        if each["wanted"] is not None and not shown.get("costs"):
            short = f" ({each['short']:,} short)" if each["short"] else ""
            counts = f"wanted {each['wanted']:,}, reached {each['reached']:,}{short}"
            say(f"  {each['category'] or 'No category'}: {counts}")
    for cost in shown.get("costs", ()):
        usd = (
            "unpriced"
            if cost["usd"] is None
            else _span(dollars(cost["usd"]), dollars(cost["most_usd"]))
        )
        calls = _span(f"{cost['calls']:,}", f"{cost['most_calls']:,}") + " calls"
        say(f"To {cost['purpose']} with {cost['arm']}: {calls}, {usd}.")


def _span(least: str, most: str) -> str:
    return least if least == most else f"{least} to {most}"


def show_prompt(prompt: dict[str, Any]) -> None:
    from models_registry.wire.messages import text_of

    say(f"\n--- {prompt['id']} {prompt['category']}")
    for turn in prompt["messages"]:
        text = text_of(turn) + "".join(
            c["function"]["arguments"] for c in turn.get("tool_calls", ())
        )
        say(f"{turn['role']}: {text[:1000]}{'…' * (len(text) > 1000)}")


def show_examples(preview: dict[str, Any]) -> None:
    """As they were read, or with each replaced part marked as ⟦original → stand-in⟧."""
    for prompt in () if preview["scrubbed"] else preview["examples"]:
        show_prompt(prompt)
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


def title(replay_set: dict[str, Any]) -> str:
    version = replay_set["version"]
    return replay_set["name"] + (f" (version {version})" if version > 1 else "")
