"""What `unseat.yaml` says, with its files read and its variables filled in."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from unseat import importing
from unseat.contestants import Contestant
from unseat.errors import BadInput
from unseat.files import Upload, read_text
from unseat.functions.names import InFile
from unseat.records import Json
from unseat.shared.import_options import Kind, names_of
from unseat.workload_file.document import Document, Place, dotted

VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
SECRET_HEADER = re.compile("auth|key|token|secret|cookie|pass|sign|cred|session|jwt", re.IGNORECASE)
# Only these take variables. Elsewhere, as in a prompt, `${…}` is text.
WITH_VARIABLES = ("api_key", "token", "url", "base_url")
# What is not stored with the workload. All else is.
NOT_THE_WORKLOADS = (
    "workload", "prompts", "privacy", "import_options", "providers", "arms", "challengers",
)  # fmt: skip


class WorkloadFile:
    """A variable is read only when its part is asked for, so a command needs only its own."""

    def __init__(self, path: Path) -> None:
        self.document = Document(path)
        self._values: Json = self.document.values
        self._folder = path.parent
        self.name: str = self._values["workload"]
        self.privacy: str = self._values["privacy"]
        self.incumbent: str = self._values["incumbent"]
        self.challengers: list[str] = self._values.get("challengers", [])
        self.judge: str | None = self._values.get("judge")
        self.policy: Json = self._values.get("policy", {})
        self._refuse_written_secrets()

    def prompts(self) -> Upload:
        with self._at("prompts"):
            return Upload.of(self._path(self._values["prompts"]))

    def import_options(self) -> Json:
        """Arms are named as in the file."""
        return importing.with_rewriter(
            self._section("import_options"), self.privacy, self.incumbent
        )

    def providers(self) -> dict[str, Json]:
        names = self._values.get("providers", {})
        return {name: self._section("providers", name) for name in names}

    def settings(self) -> Json:
        """What is stored with the workload. Arms are named as in the file."""
        found = {key: v for key, v in self._section().items() if key not in NOT_THE_WORKLOADS}
        if "scoring_endpoint" in found:
            found["scoring_endpoint"] = self._section("scoring_endpoint")
        return found

    def places_of_arms(self) -> dict[str, Place]:
        """Every arm that the file defines or names, and where."""
        named: list[tuple[str | None, Place]] = [
            (self.incumbent, ("incumbent",)),
            *((name, ("challengers", n)) for n, name in enumerate(self.challengers)),
            (self.judge, ("judge",)),
            (self._values.get("rubric", {}).get("judge"), ("rubric", "judge")),
            *(
                (self._values.get("import_options", {}).get(option), ("import_options", option))
                for option in names_of(Kind.ARM)
            ),
            *((name, ("arms", name)) for name in self._values.get("arms", {})),
        ]
        return {name: place for name, place in named if name is not None}

    def contestant(self, name: str) -> Contestant:
        """One of the file's arms, or whatever `--challenger` takes."""
        if name not in self._values.get("arms", {}):
            written_here = name in self.places_of_arms()
            return Contestant(self._located(name) if written_here else name)
        arm = self._section("arms", name)
        target = next(arm.pop(key) for key in ("model", "url", "function") if key in arm)
        return Contestant(self._located(target), name=name, **arm)

    def functions(self) -> list[Contestant]:
        """The arms that are Python functions."""
        arms = self._values.get("arms", {})
        targets = {
            n: arms[n].get("function", "") if n in arms else n for n in self.places_of_arms()
        }
        return [self.contestant(name) for name, target in targets.items() if InFile.parse(target)]

    def _located(self, target: str) -> str | InFile:
        """A function's file is named from the folder of this one."""
        return InFile.parse(target, self._folder) or target

    def _path(self, written: str) -> Path:
        return self._folder / Path(written).expanduser()

    def _section(self, *place: str) -> Json:
        """A copy, in which `system_prompt_file` has become `system_prompt`, and so on."""
        section: Any = self._values
        for step in place:
            section = section.get(step, {})
        filled = {}
        for key, value in section.items():
            with self._at(*place, key):
                if key.endswith("_file"):
                    key = key.removesuffix("_file")
                    if key in section:
                        raise BadInput(f"Give {key} or {key}_file, not both.")
                    value = read_text(self._path(value))
                elif key in WITH_VARIABLES:
                    value = _with_variables(value)
            if key == "headers":
                value = {name: self._header(*place, key, name, text=value[name]) for name in value}
            filled[key] = value
        return filled

    def _header(self, *place: str, text: str) -> str:
        with self._at(*place):
            return _with_variables(text)

    def _refuse_written_secrets(self) -> None:
        written = [
            (kind, name, "headers", header)
            for kind in ("providers", "arms")
            for name, settings in self._values.get(kind, {}).items()
            for header, value in settings.get("headers", {}).items()
            if SECRET_HEADER.search(header) and not VARIABLE.search(value)
        ]
        if written:
            advice = "must name a variable, as in ${MY_KEY}. A key does not belong in this file."
            raise self.document.refusal(*((at, f"{dotted(at)} {advice}") for at in written))

    @contextmanager
    def _at(self, *place: str) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            raise self.document.refusal((place, str(error))) from None


def _with_variables(text: str) -> str:
    def value(variable: re.Match[str]) -> str:
        if found := os.environ.get(variable[1], "").strip():
            return found
        raise BadInput(f"The variable {variable[1]} is not set.")

    return VARIABLE.sub(value, text)
