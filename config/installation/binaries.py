"""The programs of PostgreSQL and Redis, from conda-forge unless UNSEAT_SERVER_PATH has them."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

from config.installation.errors import Problem
from config.installation.folder import say

POSTGRES_MAJOR = 18  # data folders depend on it
PACKAGES = [f"postgresql {POSTGRES_MAJOR}.*", "redis-server"]
COMPLETE = "complete"


def program(name: str) -> str:
    """The program's path. The first call on a machine downloads the servers."""
    if search := os.environ.get("UNSEAT_SERVER_PATH"):
        if found := shutil.which(name, path=search):
            return str(Path(found).absolute())
        raise Problem(f"{name} is in none of the folders of UNSEAT_SERVER_PATH ({search}).")
    if not downloaded():
        _download_once(prefix())
    return str(prefix() / "bin" / name)


def prefix() -> Path:
    # Root's servers run as `nobody`, who can't enter root's home folder.
    cache = platformdirs.site_cache_path if os.geteuid() == 0 else platformdirs.user_cache_path
    return Path(os.environ.get("UNSEAT_CACHE_DIR") or cache("unseat")).resolve() / (
        f"servers-{POSTGRES_MAJOR}"
    )


def downloaded() -> bool:
    return (prefix() / COMPLETE).exists()


def _download_once(target: Path) -> None:
    say(f"Downloading PostgreSQL and Redis into {target}. This happens once.")
    # In a process of its own, since the launcher must have no threads when it forks.
    download = subprocess.run(
        [sys.executable, "-P", "-m", __name__, target], capture_output=True, text=True, umask=0o022
    )
    if not downloaded():
        raise Problem(
            f"PostgreSQL and Redis could not be installed: {download.stderr.strip()}\n"
            "Try again, name the folders of installed ones in UNSEAT_SERVER_PATH, "
            "or set DATABASE_URL and REDIS_URL."
        )


async def _download(target: Path) -> None:
    import rattler
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        if (target / COMPLETE).exists():
            return
        shutil.rmtree(target, ignore_errors=True)
        records = await rattler.solve(
            ["conda-forge"],
            PACKAGES,
            gateway=rattler.Gateway(cache_dir=Path(scratch, "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, target, Path(scratch, "packages"), show_progress=False)
        (target / COMPLETE).touch()


if __name__ == "__main__":
    try:
        asyncio.run(_download(Path(sys.argv[1])))
    except Exception as error:
        sys.exit(str(error))
