"""The team's own source files that a file imports, found by reading it.

What the process happens to have imported would differ between a script and `unseat serve`.
"""

import ast
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

IMPORT_BY_NAME = ("import_module", "__import__")
LOADERS = (*IMPORT_BY_NAME, "spec_from_file_location", "run_module", "run_path")


@dataclass
class Sources:
    digests: dict[Path, str] = field(default_factory=dict)
    """Comments and layout do not count."""
    imported_late: dict[str, list[Path]] = field(default_factory=dict)
    """Where the packages are that are imported only once a function runs."""


def sources_of(files: Iterable[Path]) -> Sources:
    found, unread = Sources(), [file.resolve() for file in files]
    searched: set[Path] = set()
    while unread:
        file = unread.pop()
        if file in found.digests:
            continue
        if (tree := _parsed(file)) is None:
            continue
        found.digests[file] = _digest(tree)
        late = {
            node
            for function in ast.walk(tree)
            if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
            for node in ast.walk(function)
        }
        for node in ast.walk(tree):
            names = _imported_by(node, file)
            if _name_called(node) in LOADERS and not names:
                searched.add(file.parents[len(package_of(file))])
            for name in names:
                package, *inner = name.split(".")
                places = places_of(package)
                unread += [each for place in places for each in _files_along(place, inner)]
                if places and node in late:
                    found.imported_late[package] = places
    for file in {each for folder in searched for each in _code_under(folder)}:
        if file not in found.digests and (tree := _parsed(file)):
            found.digests[file] = _digest(tree)
    return found


def _parsed(file: Path) -> ast.Module | None:
    try:
        return ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):  # so it can't be imported either
        return None


def _digest(tree: ast.Module) -> str:
    return sha256(ast.dump(tree).encode()).hexdigest()


def _code_under(folder: Path) -> Iterator[Path]:
    """All that a file may load when it works out a module's name or path as it runs."""
    yield from filter(is_own, folder.glob("*.py"))
    for inner in folder.glob("*/"):
        if inner.name.isidentifier() and not inner.is_symlink() and any(inner.glob("*.py")):
            yield from _code_under(inner)


def package_of(file: Path) -> list[str]:
    """The names of the packages that hold it, outermost first."""
    names: list[str] = []
    for folder in file.parents:
        if not (folder / "__init__.py").exists():
            break
        names.insert(0, folder.name)
    return names


def places_of(package: str) -> list[Path]:
    """The file or folders that `import package` would read, if they are the team's own."""
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or [spec.origin or ""] * spec.has_location
    return [path for place in places if is_own(path := Path(place).resolve())]


def is_own(path: Path) -> bool:
    """Whether it is no part of Python, an installed package or this client."""
    return not any(path.is_relative_to(folder) for folder in _libraries())


@cache
def _libraries() -> list[Path]:
    named = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    installed = [place for place in sys.path if place.endswith("-packages")]
    folders = [*named, *installed, site.getusersitepackages(), str(Path(__file__).parents[1])]
    return [Path(folder).resolve() for folder in folders]


def _name_called(node: ast.AST) -> str:
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name
    return ""


def _imported_by(node: ast.AST, file: Path) -> list[str]:
    match node:
        case ast.Call(args=[ast.Constant(str(name))], keywords=[]) if not name.startswith("."):
            return [name] if _name_called(node) in IMPORT_BY_NAME else []
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if not isinstance(node, ast.ImportFrom):
        return []
    package = package_of(file) or [file.parent.name]
    start = package[: max(len(package) - node.level + 1, 0)] if node.level else []
    start += [node.module] if node.module else []
    return [".".join([*start, alias.name]) for alias in node.names]


def _files_along(place: Path, inner: list[str]) -> Iterator[Path]:
    if place.suffix == ".py":
        yield place
        return
    for depth in range(len(inner) + 1):
        step = place.joinpath(*inner[:depth])
        yield from filter(Path.is_file, [step / "__init__.py", step.with_name(f"{step.name}.py")])
