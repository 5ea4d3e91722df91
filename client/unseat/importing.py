"""From a file to a ready replay set, telling what happens on the way."""

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from unseat.client import Client
from unseat.contestants import arm_for
from unseat.errors import BadInput, Stopped
from unseat.files import Upload
from unseat.polling import Polling
from unseat.records import Json, ReplaySet
from unseat.shared.import_options import OPTIONS, Kind, names_of
from unseat.shared.money import dollars
from unseat.terminal import Progress, say

SHOWN = 5  # prompts of the sample

Ask = Callable[[str], bool]
"""Puts a yes-or-no question to the person. Where there is none, the work goes on unasked."""


def upload(
    client: Client,
    file: Upload,
    privacy: str,
    *,
    name: str | None = None,
    ask: Ask | None = None,
    **options: Any,
) -> ReplaySet:
    """The ready set for this file: an existing one with the same content, or a new one.

    `options` are those of `POST replay-sets/`.
    """
    if options.get("classifier") or options.get("second_pass") or privacy == "rebuild":
        preview(client, file, privacy, **options)
        if ask and not ask("Make these calls?"):
            raise Stopped("Nothing was imported.")
    hold = privacy != "keep" and ask is not None and sys.stdin.isatty()
    fields = {"name": name or file.stem[:200], "privacy": privacy, "hold": hold, "reuse": True}
    return finish(client, client.upload("replay-sets/", file, **fields, **options), ask)


def with_rewriter(options: Json, privacy: str, incumbent: object) -> Json:
    """Unless another arm is chosen the incumbent rewrites, since it sees this traffic anyway."""
    return {"rewriter": incumbent} | options if privacy == "rebuild" else options


def as_fields(client: Client, options: Json) -> Json:
    """An import's options as REST takes them: arms by their ids, and lists as text."""
    arms = {n: arm_for(client, options[n])["id"] for n in names_of(Kind.ARM) if options.get(n)}
    lists = {
        name: ("\n" if OPTIONS[name].kind == Kind.LINES else ", ").join(value)
        for name, value in options.items()
        if isinstance(value, list | tuple)
    }
    return options | lists | arms


def preview(client: Client, file: Upload, privacy: str, **options: Any) -> Json:
    shown = client.upload("replay-sets/preview/", file, privacy=privacy, **options)
    for line in _description(shown):
        say(line)
    return shown


def finish(client: Client, replay_set: ReplaySet, ask: Ask | None) -> ReplaySet:
    """Follow the build, and have its sample approved if it waits for that."""
    address = f"replay-sets/{replay_set['id']}/"
    replay_set = _wait(client, replay_set)
    if replay_set["status"] == "failed":
        raise BadInput(replay_set["error"])
    for line in _description(replay_set):
        say(line)
    if replay_set["status"] == "building":
        if ask:
            for prompt in client.get(f"{address}sample/")[:SHOWN]:
                show_prompt(prompt)
            say(f"\nRead more, and fix or drop prompts, at {client.url}/{address}")
        if not (ask and ask("Is the sample free of private data?")):
            raise Stopped(f"The set waits for approval: unseat set resume {replay_set['id']}")
        replay_set = client.post(f"{address}approve/")
    count, digest = replay_set["prompt_count"], replay_set["sha256"][:10]
    say(f"Prompt set {replay_set['id']}, {title(replay_set)}: {count:,} prompts, hash {digest}.")
    return replay_set


def _wait(client: Client, replay_set: ReplaySet) -> ReplaySet:
    """Until it is ready, has failed or needs an admin."""
    polling = Polling()
    with Progress(transient=True) as progress:
        while (now := replay_set["progress"]) and now["stage"] != "review":
            if now["paused"]:
                raise Stopped(f"{now['paused']} Go on with: unseat set resume {replay_set['id']}")
            progress.tell(now["waiting_on"])
            progress.update(now["label"], now["done"], now["total"])
            polling.pause()
            replay_set = client.replay_set(replay_set["id"])
    return replay_set


def _description(shown: Mapping[str, Any]) -> Iterator[str]:
    """The lines that tell of a set or a preview."""
    report = shown["report"]
    if "format" in report:
        first = "" if shown.get("complete", True) else "the first "
        yield f"Read {first}{report['rows']:,} rows ({report['format']}, {report['shape']})."
    for each in report.get("left_out", ()):
        yield f"  Left out {each['count']:,}: {each['reason']}"
    if traffic := report.get("traffic"):
        yield f"  Traffic: {traffic}."
    if count := report.get("related_prompts"):
        origin = f"The prompts come from only {count:,} conversation{'s' * (count > 1)}"
        yield f"  {origin}, so a verdict on them is less sure than it looks."
    for each in report.get("notes", ()):
        yield f"  {each['count']:,} {each['note']}"
    if replaced := report.get("replaced"):
        yield "  Replaced: " + ", ".join(f"{kind} {count:,}" for kind, count in replaced.items())
    for each in shown["mix"]:
        if each["wanted"] is not None and not shown.get("costs"):
            short = f" ({each['short']:,} short)" if each["short"] else ""
            counts = f"wanted {each['wanted']:,}, reached {each['reached']:,}{short}"
            yield f"  {each['category'] or 'No category'}: {counts}"
    for cost in shown.get("costs", ()):
        usd = (
            "unpriced"
            if cost["usd"] is None
            else _span(dollars(cost["usd"]), dollars(cost["most_usd"]))
        )
        calls = _span(f"{cost['calls']:,}", f"{cost['most_calls']:,}") + " calls"
        yield f"To {cost['purpose']} with {cost['arm']}: {calls}, {usd}."


def _span(least: str, most: str) -> str:
    return least if least == most else f"{least} to {most}"


def show_prompt(prompt: Json) -> None:
    say(f"\n--- {prompt['id']} {prompt['category']}")
    for turn in prompt["messages"]:
        text = text_of(turn) + "".join(
            c["function"]["arguments"] for c in turn.get("tool_calls", ())
        )
        say(f"{turn['role']}: {text[:1000]}{'…' * (len(text) > 1000)}")
    for name, value in prompt.get("metadata", {}).items():
        say(f"metadata: {name}: {str(value)[:1000]}")


def text_of(turn: Json) -> str:
    content = turn.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part["type"] == "text")


def title(replay_set: ReplaySet) -> str:
    version = replay_set["version"]
    return replay_set["name"] + (f" (version {version})" if version > 1 else "")
