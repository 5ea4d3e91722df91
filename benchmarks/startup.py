"""How long `unseat --help` and `unseat up` take, and how much memory an installation holds.

    .venv/bin/python -m benchmarks.startup

Memory is the proportional set size of every process, PostgreSQL and Redis included (Linux only).
"""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from tests.support.installation import ROOT, Installation

PATHS = ["/sign-in/", "/api/v1/arms/", "/api/v1/schema/", "/metrics"]


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def megabytes(installation: Installation) -> float:
    launcher = psutil.Process(installation.pids()["up"])
    total = 0
    for process in [launcher, *launcher.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6


def report(what: str, times: list[float]) -> None:
    print(f"{what}: median {statistics.median(times):.2f} s, worst {max(times):.2f} s")


def show_help() -> None:
    subprocess.run([ROOT / "scripts/unseat", "--help"], check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    show_help()
    report("scripts/unseat --help", [seconds(show_help) for _ in range(10)])
    with tempfile.TemporaryDirectory() as directory, Installation(directory) as installation:
        print(f"unseat up, in a new data folder: {seconds(installation.up):.2f} s")
        stops, starts = [], []
        for _ in range(5):
            stops.append(seconds(installation.stop))
            starts.append(seconds(installation.up))
        report("unseat up, again", starts)
        report("stopping", stops)

        with installation.client() as api:
            for path in PATHS * 4:
                api.get(installation.url + path, headers={"Connection": "close"})
        time.sleep(30)  # every worker process has run a sweep by now
        print(f"memory when idle: {megabytes(installation):.0f} MB")


if __name__ == "__main__":
    main()
