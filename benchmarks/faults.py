"""Break an installation in the middle of an evaluation, with simulated reviewers voting.

    .venv/bin/python -m benchmarks.faults [FAULT ...]

After each fault it checks that no acknowledged vote is lost, that each answer exists once,
that only calls in flight were paid for again, and how soon the evaluation finished by itself.
`full-disk` mounts a small tmpfs, so it needs root.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import cycle
from pathlib import Path

import httpx
import psutil
import redis

from benchmarks import provider
from config.installation.processes import wait_until
from tests.support import remote
from tests.support.installation import Installation

PROMPTS, AT_ONCE, REVIEWERS = 100, 32, 2
ANSWERS = PROMPTS * 2 * 3
FAULT_SECONDS = 20
LONGEST_RECOVERY = 90
# How many calls a fault may have paid for again. The others may repeat none.
MOST_REPEATED = {
    **dict.fromkeys(("kill-worker", "kill-all", "full-disk"), AT_ONCE),
    **dict.fromkeys(("provider-hang", "provider-drip"), 2),  # a health check for each arm
}


def kill(*names: str, installation: Installation, url: str) -> None:
    pids = installation.pids()
    leaders = [psutil.Process(pids[name]) for name in names]
    # The launcher's children are killed by name, or left for it to find.
    children = [c for p in leaders if p.pid != pids["up"] for c in p.children(recursive=True)]
    for process in leaders + children:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGKILL)
    if "up" in names:
        installation.launcher.wait()
        installation.up()


def flush_redis(installation: Installation, url: str) -> None:
    (socket,) = installation.folder.sockets.glob("redis*")
    redis.Redis(unix_socket_path=str(socket)).flushall()


def fill_disk(installation: Installation, url: str) -> None:
    ballast, deadline = installation.folder.path / "ballast", time.monotonic() + FAULT_SECONDS
    with ballast.open("wb", buffering=0) as file:
        while time.monotonic() < deadline:
            try:
                file.write(bytes(2**20))
            except OSError:
                time.sleep(0.05)
    ballast.unlink()


def upset_provider(fault: str, installation: Installation, url: str) -> None:
    provider.set_fault(url, fault)
    time.sleep(FAULT_SECONDS)
    provider.set_fault(url, "")


FAULTS: dict[str, Callable[..., None]] = {
    **{f"kill-{name}": partial(kill, name) for name in ("worker", "web", "redis", "postgres")},
    "kill-all": partial(kill, "up", "worker", "errands", "beat", "web", "redis", "postgres"),
    "flush-redis": flush_redis,
    "full-disk": fill_disk,
    **{f"provider-{fault}": partial(upset_provider, fault) for fault in ("fail", "hang", "drip")},
}


def review(api: httpx.Client, acknowledged: set[str], done: threading.Event) -> None:
    """Vote as a person would: send the same vote again until it is acknowledged."""
    choices, vote = cycle(["left", "right"]), None
    while not done.wait(0.4):
        with suppress(httpx.HTTPError):
            if vote is None and (pair := api.post("reviews/next/")).status_code == 200:
                vote = pair.json()["lease"], next(choices)
            if vote:
                body = {"choice": vote[1], "note": vote[0]}
                response = api.post(f"reviews/{vote[0]}/vote/", json=body)
                if response.is_success:
                    acknowledged.add(vote[0])
                if response.status_code < 500:
                    vote = None


@contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300m", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", folder], check=True)


def finished(api: httpx.Client, evaluation: int) -> bool:
    time.sleep(0.5)
    with suppress(httpx.HTTPError):
        return (
            api.get(f"evaluations/{evaluation}/").raise_for_status().json()["status"] == "finished"
        )
    return False


def trial(name: str) -> bool:
    with ExitStack() as stack:
        url = stack.enter_context(provider.serving())
        folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        if name == "full-disk":
            stack.enter_context(small_disk(Path(folder) / "data"))
        installation = stack.enter_context(Installation(folder)).up()
        api, acknowledged, done = installation.client(), set(), threading.Event()
        tokens = [
            installation.add_user(f"simulated-{n}", "reviewer")["token"] for n in range(REVIEWERS)
        ]
        models = ("paced-a", "paced-b")
        evaluation = remote.evaluate(
            api, url, PROMPTS, models, concurrency=AT_ONCE, **remote.ENDLESS
        )
        stack.callback(done.set)
        for token in tokens:
            arguments = (installation.client(token), acknowledged, done)
            threading.Thread(target=review, args=arguments, daemon=True).start()
        assert wait_until(lambda: len(acknowledged) >= 8, 60)

        FAULTS[name](installation=installation, url=url)
        ended = time.monotonic()
        if not wait_until(lambda: finished(api, evaluation), LONGEST_RECOVERY):
            print(f"{name}: FAILED to finish\n{installation.log.read_text()[-4000:]}")
            return False
        seconds = time.monotonic() - ended
        answers = remote.rows(api, f"evaluations/{evaluation}/answers/")
        votes = remote.rows(api, f"evaluations/{evaluation}/votes/")
        lost = len(acknowledged - {vote["note"] for vote in votes})
        once = (
            len({(a["arm"], a["prompt"], a["repeat"]) for a in answers}) == len(answers) == ANSWERS
        )
        errors = sum(answer["outcome"] != "ok" for answer in answers)
        again = sum(not call["fault"] for call in provider.take_log(url)["calls"]) - (
            ANSWERS - errors
        )
        passed = once and not lost and again <= MOST_REPEATED.get(name, 0) and not errors
        print(
            f"{name}: {'ok' if passed else 'FAILED'}. Finished {seconds:.0f} s after the fault;"
            f" {lost} of {len(acknowledged)} votes lost; {len(answers)} answers, {errors} errors;"
            f" {again} calls paid again",
            flush=True,
        )
        return passed


if __name__ == "__main__":
    possible = [name for name in FAULTS if name != "full-disk" or os.geteuid() == 0]
    sys.exit(not all(list(map(trial, sys.argv[1:] or possible))))
