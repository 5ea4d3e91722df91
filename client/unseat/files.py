"""Reading the user's files, with errors that name them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO, Self

from unseat.errors import BadInput


@dataclass(frozen=True)
class Upload:
    """A file that can be sent more than once, as for a preview and then an import."""

    name: str
    source: Path | bytes

    @classmethod
    def of(cls, path: Path) -> Self:
        with _reading(path):  # a pipe has no size, and can be read only once
            return cls(path.name, path if path.is_file() else path.read_bytes())

    @property
    def stem(self) -> str:
        return Path(self.name).stem

    def open(self) -> IO[bytes]:
        if isinstance(self.source, bytes):
            return BytesIO(self.source)
        with _reading(self.source):
            return self.source.open("rb")


def read_text(path: Path) -> str:
    with _reading(path):
        return path.read_text(encoding="utf-8-sig")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"{path} can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8. Save it as UTF-8.") from None
