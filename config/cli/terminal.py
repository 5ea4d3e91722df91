"""What the commands say. Results go to standard output, and the rest to standard error."""

import re
from collections.abc import Iterable
from typing import NoReturn

import typer


def printable(text: str) -> str:
    """Without the control characters by which a provider's text could steer a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def say(text: str) -> None:
    typer.echo(printable(text), err=True)


def say_once(texts: Iterable[str], told: set[str]) -> None:
    """For a loop that polls. `told` remembers what has been said."""
    for text in texts:
        if text not in told:
            say(text)
            told.add(text)


def fail(message: str) -> NoReturn:
    say(f"Error: {message}")
    raise typer.Exit(1)
