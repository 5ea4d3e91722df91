"""How an app asks a question of those above it, which it can't import."""

from typing import Any

from django.dispatch import Signal


def ask(signal: Signal, **arguments: Any) -> list[Any]:
    """Send the signal, and return what its receivers returned, where that is something."""
    return [reply for _, reply in signal.send(None, **arguments) if reply is not None]
