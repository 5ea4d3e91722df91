"""From a contestant, as someone names it, to an arm. `compare` and every command come here."""

import os
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Any

from unseat.client import Client, given
from unseat.errors import BadInput
from unseat.functions.names import InFile
from unseat.records import Arm, Json
from unseat.shared.presets import from_environment

Target = str | InFile | Callable[[Json], Any]
"""PROVIDER/MODEL, an arm's name, an http(s) address, FILE.py:FUNCTION or a function."""


@dataclass(frozen=True)
class Contestant:
    """A target with settings. They are those of a model in `unseat.yaml`."""

    target: Target
    _: KW_ONLY
    name: str | None = None
    """For the arm, if a new one is made."""
    price: Mapping[str, float] | None = None
    """In USD: `input` and `output` for a million tokens, or `per_call`."""

    # For a model.
    system_prompt: str | None = None
    temperature: float | None = None
    reasoning: str | None = None
    max_tokens: int | None = None
    vision: bool | None = None
    tools: bool | None = None

    # For an application.
    version: str | None = None
    """Each version is an arm of its own. It is sent with each call, as `model`."""
    max_concurrency: int | None = None
    timeout: int | None = None

    # For an endpoint.
    headers: Mapping[str, str] | None = field(default=None, repr=False)
    request_template: Json | str | None = None
    answer_path: str | None = None


AnyContestant = Target | Contestant


def arm_for(
    client: Client,
    contestant: AnyContestant,
    system_prompt: str | None = None,
    *,
    function_name: str | None = None,
) -> Arm:
    """The arm that is this contestant, made if there is none. `system_prompt` replaces its own."""
    contestant = whole(contestant)
    if system_prompt is not None:
        contestant = replace(contestant, system_prompt=system_prompt)
    return client.post("arms/resolve/", **description(contestant, function_name))


def description(contestant: AnyContestant, function_name: str | None = None) -> Json:
    """What `arms/resolve/` takes, with the key that this process holds for a preset's model.

    A callable has a `function_name` once it is loaded (`serving.py`).
    """
    contestant = whole(contestant)
    settings = given({each.name: getattr(contestant, each.name) for each in fields(contestant)})
    target = settings.pop("target", None)
    plain = {name: dict(v) if isinstance(v, Mapping) else v for name, v in settings.items()}
    if name := function_name or (isinstance(target, InFile) and target.name):
        return {"spec": name, "is_function": True, **plain}
    if not isinstance(target, str):
        wanted = "model, so it can't judge" if callable(target) else "model, address or function"
        raise BadInput(f"{target!r:.60} is no {wanted}.")
    return {"spec": target, **from_environment(target, os.environ), **plain}


def whole(contestant: AnyContestant) -> Contestant:
    """With FILE.py:FUNCTION told from other names."""
    if not isinstance(contestant, Contestant):
        contestant = Contestant(contestant)
    function = InFile.parse(contestant.target) if isinstance(contestant.target, str) else None
    return replace(contestant, target=function) if function else contestant
