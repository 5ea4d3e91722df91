"""Running a script in a network namespace of its own, which reaches nothing. It needs root."""

import os
import subprocess
import sys


def isolate() -> None:
    if "UNSEAT_ISOLATED" not in os.environ:
        os.execvpe(
            "unshare", ["unshare", "--net", *sys.orig_argv], os.environ | {"UNSEAT_ISOLATED": "1"}
        )
    ip("link set lo up")


def ip(command: str) -> None:
    subprocess.run(["ip", *command.split()], check=True)
