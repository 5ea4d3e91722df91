"""The data folder: an installation's database, secret key, logs and locks."""

import fcntl
import json
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import platformdirs

from config.installation.errors import Problem

DEFAULT_PORT = 8000


@dataclass(frozen=True)
class Address:
    """Where the installation answers: to commands on this machine, and to everyone."""

    local_url: str = f"http://127.0.0.1:{DEFAULT_PORT}"
    public_url: str = local_url


class Folder:
    """The folder that UNSEAT_DATA_DIR names, or the user's default. It is made if missing."""

    def __init__(self, path: Path | None = None) -> None:
        named = path or os.environ.get("UNSEAT_DATA_DIR") or platformdirs.user_data_path("unseat")
        self.path = Path(named).expanduser().resolve()
        self.run = self.path / "run"
        self.logs = self.path / "logs"
        self.postgres = self.path / "postgres"
        self.backups = self.path / "backups"
        self.secret_key_file = self.path / "secret-key"
        self.token_file = self.path / "token"
        self._make()

    def _make(self) -> None:
        try:
            for path in (self.path, self.run, self.logs):
                path.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise Problem(
                f"{self.path} can't be the data folder: {error.strerror}. "
                "Name another in UNSEAT_DATA_DIR."
            ) from error
        if self.run.stat().st_uid != os.geteuid():
            owner = self.run.owner()
            raise Problem(f"The installation in {self.path} belongs to {owner}. Run as {owner}.")

    @cached_property
    def id(self) -> str:
        """Differs for a copy of the folder, and for a new folder in its place."""
        return sha256(bytes(self.path) + _secret(self.run / "id").encode()).hexdigest()[:16]

    @property
    def sockets(self) -> Path:
        """Outside the folder, because a socket's path may have only about 100 bytes."""
        return Path(f"/tmp/unseat-{self.id}")

    def secret_key(self) -> str:
        return os.environ.get("UNSEAT_SECRET_KEY") or _secret(self.secret_key_file)

    def address(self) -> Address:
        """That of the running installation, or of its last run."""
        with suppress(FileNotFoundError):
            return Address(**json.loads((self.run / "address.json").read_text()))
        return Address()

    def save_address(self, address: Address) -> None:
        write_private(self.run / "address.json", json.dumps(asdict(address)))

    @contextmanager
    def lock_file(self, name: str) -> Iterator[int]:
        """For `lockf`, whose locks end with their process and don't pass to its children."""
        with (self.run / f"{name}.lock").open("a+") as file:
            yield file.fileno()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Be the only process that is starting, stopping or migrating anything."""
        with self.lock_file("turn") as file:
            fcntl.lockf(file, fcntl.LOCK_EX)
            yield

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """Keep `unseat up` and `unseat restore` out."""
        with self.lock_file("up") as file:
            if not try_lock(file):
                raise Problem(
                    f"Unseat is already running on {self.path}, at {self.address().public_url}. "
                    "`unseat down` stops it."
                )
            yield


def try_lock(file: int) -> bool:
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def say(message: str) -> None:
    """Tell the person at the terminal, leaving stdout to the command's result."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def _draft(path: Path, text: str) -> Iterator[Path]:
    """A complete file beside `path` that only this user can read."""
    descriptor, name = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(text)
            file.flush()
            os.fsync(file)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    with _draft(path, text) as draft:
        draft.replace(path)


def _secret(path: Path) -> str:
    """The random text in this file, made on first use. Of two racing makers, one wins."""
    if not path.exists():
        with _draft(path, secrets.token_urlsafe(48)) as draft, suppress(FileExistsError):
            path.hardlink_to(draft)
    if secret := path.read_text().strip():
        return secret
    raise Problem(f"{path} is empty. Put its text back, or delete it to have a new one made.")
