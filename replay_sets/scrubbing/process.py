"""Scrubbing in a process of its own, so that the model's memory goes back when it ends."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import orjson

from replay_sets.scrubbing.protocol import Scrubbed, ScrubSettings

IMPORT_ROOT = Path(__file__).resolve().parents[2]


class ScrubbingFailed(Exception):
    """The message says why, and quotes no prompt."""


class Stopped(Exception):
    """The process was ended from outside. Trying again may work."""


class ScrubberProcess:
    """Starts on first use. It ends with `close`, or when its parent does."""

    def __init__(self, settings: ScrubSettings) -> None:
        self.settings = settings
        self.process: subprocess.Popen[bytes] | None = None

    def scrub(self, items: list[dict[str, Any]]) -> list[Scrubbed]:
        return [Scrubbed(**each) for each in self._ask({"items": items})]

    def scrub_also(
        self, item: dict[str, Any], details: list[str], stand_ins: list[str]
    ) -> Scrubbed:
        return Scrubbed(**self._ask({"item": item, "details": details, "stand_ins": stand_ins}))

    def labels(self, labels: list[str]) -> list[str]:
        return self._ask({"labels": labels})

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def _ask(self, request: object) -> Any:
        if not self.process:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "replay_sets.scrubbing"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=IMPORT_ROOT,
                env=os.environ | {"HF_HUB_DISABLE_PROGRESS_BARS": "1"},
            )
            self._ask(self.settings)
        assert self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(orjson.dumps(request) + b"\n")
            self.process.stdin.flush()
            reply = orjson.loads(self.process.stdout.readline())
        except (BrokenPipeError, orjson.JSONDecodeError):
            raise Stopped from None
        if "error" in reply:
            raise ScrubbingFailed(reply["error"])
        return reply["answer"]
