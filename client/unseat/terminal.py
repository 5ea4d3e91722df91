"""Telling the person what is going on, on standard error. Standard output is for results."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Self

from unseat.shared.markdown import CONTROL

if TYPE_CHECKING:
    from tqdm import tqdm

BAR = "{desc} {bar} {n:,}/{total_fmt} {elapsed}"
LOG_SECONDS = 30  # between the lines of a bar that nobody watches, as in a CI log

_silent = ContextVar("silent", default=False)


def printable(text: str) -> str:
    """Without the control characters by which a provider's text could steer a terminal."""
    return CONTROL.sub(" ", text)


def say(text: str) -> None:
    if not _silent.get():
        print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def silenced(silent: bool) -> Iterator[None]:
    earlier = _silent.set(silent)
    try:
        yield
    finally:
        _silent.reset(earlier)


class Progress:
    """A bar for a loop that polls, in a terminal, a notebook or a log.

    A `transient` one is gone once it ends, and so is kept out of logs.
    """

    def __init__(self, *, transient: bool = False) -> None:
        self._transient = transient
        self._bar: tqdm | None = None
        self._told: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def update(self, label: str, done: int, total: int) -> None:
        if self._bar is None:
            from tqdm import tqdm

            watched = sys.stderr.isatty() or "ipykernel" in sys.modules
            self._bar = tqdm(
                desc=label,
                initial=done,
                total=total or None,
                bar_format=BAR,
                ncols=72,
                leave=not self._transient,
                disable=_silent.get() or (self._transient and not watched),
                miniters=0,
                mininterval=0 if watched else LOG_SECONDS,
            )
        self._bar.desc, self._bar.total = label, total or None
        self._bar.update(done - self._bar.n)

    def tell(self, waiting_on: Iterable[str], warnings: Iterable[str] = ()) -> None:
        """Say each once, above the bar."""
        for text in (*(f"Waiting for {trouble}" for trouble in waiting_on), *warnings):
            if text not in self._told:
                self._told.add(text)
                if self._bar is not None:
                    self._bar.clear()
                say(text)
