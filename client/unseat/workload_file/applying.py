"""Making an installation match `unseat.yaml`. The server works out the difference."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import ndiff
from typing import Any

from unseat import importing
from unseat.client import Client
from unseat.contestants import description
from unseat.errors import BadInput
from unseat.records import Json, Workload
from unseat.shared.import_options import Kind, names_of
from unseat.terminal import printable
from unseat.workload_file.document import Place, Problem, dotted
from unseat.workload_file.reading import WorkloadFile

ONE_LINE = 60  # characters. A longer text is shown line by line


@dataclass(frozen=True)
class Difference:
    """What applying the file would change. Nothing has changed yet."""

    client: Client
    file: WorkloadFile
    changes: list[Json]
    workload: Workload | None
    """As it is now."""
    replay_set: int | None
    """The set that has the file's prompts already."""

    def __str__(self) -> str:
        return printable("\n".join(line for change in self.changes for line in _lines(change)))

    def apply(self, ask: importing.Ask | None = None) -> Workload:
        """The prompts are imported first. All else changes together, or not at all."""
        client, file = self.client, self.file
        if self.workload and not self.changes:
            return self.workload
        replay_set = self.replay_set
        if replay_set is None:
            needs_arms = file.import_options().keys() & names_of(Kind.ARM)
            fields = _import_fields(client, file, _send(client, file)["arms"] if needs_arms else {})
            made = importing.upload(client, file.prompts(), file.privacy, ask=ask, **fields)
            replay_set = made["id"]
        return _send(client, file, workload=_workload(file, replay_set))["workload"]


def difference(client: Client, file: WorkloadFile) -> Difference:
    """It also refuses whatever the server would, before anything is stored."""
    workload = client.workload_named(file.name)
    trial = _send(client, file, workload=_workload(file, None), dry_run=True)
    changes, replay_set = trial["changes"], _imported_already(client, file, trial["arms"])
    if not workload or workload["replay_set"] != replay_set:
        before = workload and _set_in_words(client, workload["replay_set"])
        after = _set_in_words(client, replay_set) if replay_set else file.prompts().name
        changes = [*changes, {"path": "prompts", "before": before, "after": after}]
    return Difference(client, file, changes, workload, replay_set)


def _workload(file: WorkloadFile, replay_set: int | None) -> Json:
    return {"name": file.name, "replay_set": replay_set, **file.settings()}


def _send(client: Client, file: WorkloadFile, **body: Any) -> Json:
    arms = {name: description(file.contestant(name)) for name in file.places_of_arms()}
    body |= {"providers": file.providers(), "arms": arms}
    try:
        return client.post("apply/", **body)
    except BadInput as error:
        raise file.document.refusal(*_located(file, error.fields, ())) from None


def _located(file: WorkloadFile, errors: Any, place: Place) -> Iterator[Problem]:
    """The server's refusals, each at the place in the file that it is about."""
    if isinstance(errors, dict):
        for name, error in errors.items():
            general = name in ("workload", "non_field_errors", "spec", "detail", "__all__")
            yield from _located(file, error, place if general else (*place, name))
    elif isinstance(errors, list):
        for error in errors:
            yield from _located(file, error, place)
    else:
        if len(place) > 1 and place[0] == "arms":
            place = (*file.places_of_arms().get(str(place[1]), ()), *place[2:])
        yield place, f"{dotted(place)}: {errors}" if place else str(errors)


def _imported_already(
    client: Client, file: WorkloadFile, arms: dict[str, int | None]
) -> int | None:
    fields, prompts = _import_fields(client, file, arms), file.prompts()
    if None in fields.values():  # an arm that does not exist yet has imported nothing
        return None
    try:
        found = client.upload("replay-sets/find/", prompts, privacy=file.privacy, **fields)
    except BadInput as error:
        raise file.document.refusal((("prompts",), f"{prompts.name}: {error}")) from None
    return found and found["id"]


def _import_fields(client: Client, file: WorkloadFile, arms: dict[str, int | None]) -> Json:
    options = file.import_options()
    ids = {name: arms[options.pop(name)] for name in names_of(Kind.ARM) if name in options}
    return importing.as_fields(client, options) | ids


def _set_in_words(client: Client, set_id: int) -> str:
    found = client.replay_set(set_id)
    return f"set {set_id}, {importing.title(found)}, of {found['prompt_count']:,} prompts"


def _lines(change: Json) -> list[str]:
    path, before, after = change["path"], change["before"], change["after"]
    sign = "+" if before is None else "-" if after is None else "~"
    sides = [_shown(side) for side in (before, after) if side is not None]
    if all(len(side) <= ONE_LINE and "\n" not in side for side in sides):
        return [f"{sign} {path}: {' → '.join(sides)}"]
    old, new = (_shown(side).splitlines() if side is not None else [] for side in (before, after))
    return [f"{sign} {path}:", *(f"    {line}" for line in ndiff(old, new) if line[0] in "+-")]


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(map(_shown, value))
    if isinstance(value, dict):
        pairs = [f"{key}: {json.dumps(each, ensure_ascii=False)}" for key, each in value.items()]
        return ", ".join(pairs)
    return json.dumps(value)
