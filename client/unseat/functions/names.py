"""FILE.py:FUNCTION, and the name by which the installation knows it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from unseat.shared.function_names import IN_A_FILE


@dataclass(frozen=True)
class InFile:
    name: str
    """The same in every checkout of a project."""
    file: Path
    attribute: str
    start: Path
    """The folder from which it is named."""

    @classmethod
    def parse(cls, written: str, start: Path | None = None) -> Self | None:
        match = IN_A_FILE.fullmatch(written)
        return cls.at(Path(match["file"]), match["attribute"], start) if match else None

    @classmethod
    def at(cls, file: Path, attribute: str, start: Path | None = None) -> Self:
        start, file = (start or Path()).resolve(), Path(os.path.normpath(file.expanduser()))
        shown = file.relative_to(start) if file.is_relative_to(start) else file
        return cls(f"{shown.as_posix()}:{attribute}", start / file, attribute, start)
