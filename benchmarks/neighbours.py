"""What slow neighbours cost an evaluation and a webhook, and what waiting for reviewers costs.

    .venv/bin/python -m benchmarks.neighbours [EVALUATIONS]

First 30 evaluations only wait for reviewers. Then as many again each get a scorer that never
answers, beside as many webhooks that never answer and four downloads that drip.
"""

import socket
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psutil

from benchmarks import provider
from tests.support import remote
from tests.support.installation import Installation, database

PROMPTS, IDLE_SECONDS = 10, 30
DOWNLOADS = ["mmlu-pro", "gpqa-diamond", "hle", "gaia"]  # those that HF_ENDPOINT redirects


class Neighbour(BaseHTTPRequestHandler):
    """A download drips, a post to /healthy is answered, and any other post hangs."""

    heard: list[float] = []

    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        with suppress(OSError):
            while self.wfile.write(b" "):
                time.sleep(1)

    def do_POST(self) -> None:
        if self.path != "/healthy":
            self.rfile.read()  # until the sender gives up
            return
        self.heard.append(time.monotonic())
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def first_pair(api: httpx.Client, url: str) -> float:
    """Seconds from starting an evaluation until a reviewer is handed a pair of it."""
    proposal = remote.propose(api, url, PROMPTS, ("a", "b"))
    started = time.monotonic()
    evaluation = remote.create(api, "evaluations/", **proposal)
    ask = {"url": "reviews/next/", "json": {"evaluation": evaluation}}
    assert remote.eventually(lambda: api.post(**ask).status_code == 200, 300)
    seconds = time.monotonic() - started
    remote.wait_for_answers(api, evaluation, 300)
    return seconds


def used(installation: Installation) -> tuple[float, int]:
    """Processor seconds, those of ended processes included, and transactions so far."""
    launcher = psutil.Process(installation.pids()["up"])
    seconds = 0.0
    for process in [launcher, *launcher.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    with database(installation.folder) as server:
        ((count,),) = server.execute("SELECT sum(xact_commit)::int FROM pg_stat_database")
    return seconds, count


def idle_trial(installation: Installation, url: str, count: int) -> None:
    api = installation.client()
    for evaluation in [remote.evaluate(api, url, PROMPTS, ("a", "b")) for _ in range(count)]:
        remote.wait_for_answers(api, evaluation)
    time.sleep(15)
    before = used(installation)
    time.sleep(IDLE_SECONDS)
    core, rate = ((b - a) / IDLE_SECONDS for a, b in zip(before, used(installation), strict=True))
    print(f"{count} evaluations waiting: {core:.1%} of a core, {rate:.1f} transactions a second")


def neighbours_trial(installation: Installation, url: str, neighbour: str, count: int) -> None:
    api = installation.client()
    alone = statistics.median(first_pair(api, url) for _ in range(3))
    scored = []
    for number in range(count):
        remote.create(api, "webhooks/", name=f"hung-{number}", url=f"{neighbour}/hung")
        scored.append(proposal := remote.propose(api, url, PROMPTS, ("a", "b")))
        rules = f"workloads/{proposal['workload']}/acceptance/"
        api.put(rules, json={"endpoint_url": f"{neighbour}/hung"}).raise_for_status()
    for evaluation in [remote.create(api, "evaluations/", **proposal) for proposal in scored]:
        remote.wait_for_answers(api, evaluation, 300)
    downloads = [remote.create(api, "benchmarks/", kind=kind) for kind in DOWNLOADS]
    dripping_since = time.monotonic()
    time.sleep(5)
    beside = statistics.median(first_pair(api, url) for _ in range(3))
    print(
        f"first pair: {alone:.1f} s alone, {beside:.1f} s beside {count} hung scorers and webhooks"
    )

    evaluation = remote.evaluate(api, url, PROMPTS, ("a", "b"))
    remote.wait_for_answers(api, evaluation, 300)
    remote.create(api, "webhooks/", name="healthy", url=f"{neighbour}/healthy")
    paused = time.monotonic()
    api.post(f"evaluations/{evaluation}/pause/").raise_for_status()
    assert remote.eventually(lambda: Neighbour.heard, 300)
    print(f"a healthy webhook among them: {Neighbour.heard[0] - paused:.1f} s")

    def given_up() -> bool:
        return all(api.get(f"benchmarks/{pk}/").json()["status"] == "failed" for pk in downloads)

    assert remote.eventually(given_up, 300, 1)
    print(f"the downloads that drip were given up within {time.monotonic() - dripping_since:.0f} s")


@contextmanager
def beside_neighbours() -> Iterator[tuple[Installation, str, str]]:
    """A running installation, the provider's URL and the neighbours', where downloads go too."""
    ThreadingHTTPServer.request_queue_size = socket.SOMAXCONN
    with provider.serving() as url, ThreadingHTTPServer(("127.0.0.1", 0), Neighbour) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        neighbour = f"http://127.0.0.1:{server.server_port}"
        try:
            with (
                tempfile.TemporaryDirectory() as folder,
                Installation(folder, HF_ENDPOINT=neighbour, HF_TOKEN="unused") as installation,
            ):
                yield installation.up(), url, neighbour
        finally:
            server.shutdown()


def main(count: int) -> None:
    with beside_neighbours() as (installation, url, neighbour):
        idle_trial(installation, url, count)
        neighbours_trial(installation, url, neighbour, count)
        print(installation.log.read_text().partition("\n")[2], end="")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30)
