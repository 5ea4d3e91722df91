"""Decide whether a new LLM, or a new version of your application, should replace your default."""

from unseat.client import Client
from unseat.comparison import Comparison, compare
from unseat.contestants import Contestant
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
from unseat.verdicts import Verdict

__all__ = [
    "BadInput",
    "Client",
    "Comparison",
    "Conflict",
    "Contestant",
    "NotAllowed",
    "NotFound",
    "Stopped",
    "TimedOut",
    "Unreachable",
    "UnseatError",
    "Verdict",
    "compare",
]
