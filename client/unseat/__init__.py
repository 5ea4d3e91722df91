"""Decide whether a new LLM, or a new version of your application, should replace your default."""

from unseat.client import Client
from unseat.errors import (
    BadInput,
    Conflict,
    NotAllowed,
    NotFound,
    Stopped,
    TimedOut,
    Unreachable,
    UnseatError,
)

__all__ = [
    "BadInput",
    "Client",
    "Conflict",
    "NotAllowed",
    "NotFound",
    "Stopped",
    "TimedOut",
    "Unreachable",
    "UnseatError",
]
