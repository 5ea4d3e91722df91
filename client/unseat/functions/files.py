"""Importing a function's file.

Two versions of an application often have modules of the same names, in two folders. Python would
give the second the modules of the first, and so compare the first with itself.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from unseat.errors import BadInput
from unseat.functions.sources import Sources, is_own, package_of, places_of, sources_of

_imported: dict[Path, Sources] = {}


def import_file(file: Path, start: Path) -> tuple[ModuleType, Sources]:
    """It can import from its own folder, and from those between that and `start`."""
    package = package_of(file)
    root = file.parents[len(package)]
    folders = [root, *(each for each in root.parents if each.is_relative_to(start))]
    sys.path[:] = [*map(str, folders), *(p for p in sys.path if p not in map(str, folders))]
    invalidate_caches()
    _forget_modules_that_lead_elsewhere(folders)
    sources = sources_of([file])
    _forget_edited_modules(sources)
    with _without_bytecode():
        module = _import(file, package)
    _imported[file] = sources
    return module, sources


def require_apart(sources: Sources, name: str) -> None:
    """Call this once all functions are loaded."""
    for package, places in sources.imported_late.items():
        if (now := places_of(package))[:1] != places[:1]:
            raise BadInput(
                f"{name} imports `{package}` inside a function, and would get {now[0]} in place of"
                f" {places[0]}. Import it at the top of its file."
            )


def _import(file: Path, package: list[str]) -> ModuleType:
    if package:
        return import_module(".".join(package + [file.stem] * (file.stem != "__init__")))
    if "." not in file.stem and places_of(file.stem) == [file]:
        return import_module(file.stem)
    spec = spec_from_file_location(f"_{file.stem}", file)  # its own name is taken, as by `code`
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _forget_modules_that_lead_elsewhere(folders: list[Path]) -> None:
    """Whoever has imported them keeps them."""
    here: dict[str, Path] = {}
    for folder in reversed(folders):
        for entry in sorted(folder.iterdir()):
            if entry.suffix == ".py" or (entry.name.isidentifier() and any(entry.glob("*.py"))):
                here[entry.stem] = entry
    clashing = {name for name in here.keys() & sys.modules.keys() if name != "__main__"}
    for name, module in list(sys.modules.items()):
        package = name.partition(".")[0]
        place = _place_of(module) if package in clashing else None
        if place and is_own(place) and not place.is_relative_to(here[package].resolve()):
            _forget(package)


def _forget_edited_modules(now: Sources) -> None:
    """A notebook may name a file again after an edit."""
    for file, then in list(_imported.items()):
        if any(now.digests.get(each, digest) != digest for each, digest in then.digests.items()):
            del _imported[file]
            for name, module in list(sys.modules.items()):
                if name != "__main__" and _place_of(module) in then.digests:
                    _forget(name.partition(".")[0])


def _place_of(module: object) -> Path | None:
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file).resolve() if isinstance(file, str) else None


def _forget(package: str) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]


@contextmanager
def _without_bytecode() -> Iterator[None]:
    """Python would take it for current after an edit in the same second that kept the size."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before
