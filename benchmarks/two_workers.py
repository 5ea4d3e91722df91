"""Two worker machines share one evaluation, within the provider's limit, paying once a call.

    .venv/bin/python -m benchmarks.two_workers

The machines are two network namespaces, joined by a veth pair over which the second reaches the
model server. Both reach PostgreSQL and Redis through their sockets.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import provider
from benchmarks.isolation import ip, isolate
from config.installation.processes import wait_until
from tests.support import remote
from tests.support.installation import UNSEAT, Installation

PROMPTS, AT_ONCE = 600, 40
FIRST, SECOND = "10.77.0.1", "10.77.0.2"


def second_machine(installation: Installation) -> subprocess.Popen:
    sockets = installation.folder.sockets
    environment = installation.environment | {
        "DATABASE_URL": f"postgres://unseat@/{sockets}/postgres",
        "REDIS_URL": f"unix://{sockets}/redis",
        "UNSEAT_SECRET_KEY": installation.folder.secret_key(),
        "UNSEAT_DATA_DIR": str(installation.directory / "second"),
    }
    command = ["unshare", "--net", sys.executable, *UNSEAT, "worker"]
    worker = subprocess.Popen(command, env=environment)
    network = Path("/proc/self/ns/net").readlink()
    assert wait_until(lambda: Path(f"/proc/{worker.pid}/ns/net").readlink() != network, 5)
    ip(f"link set second netns {worker.pid}")
    for step in (f"addr add {SECOND}/24 dev second", "link set second up"):
        subprocess.run(["nsenter", "-n", "-t", str(worker.pid), "ip", *step.split()], check=True)
    return worker


def main() -> None:
    isolate()
    ip("link add first type veth peer name second")
    ip(f"addr add {FIRST}/24 dev first")
    ip("link set first up")
    with (
        provider.serving(FIRST) as url,
        tempfile.TemporaryDirectory() as folder,
        Installation(folder) as installation,
    ):
        worker = second_machine(installation.up())
        try:
            api, models = installation.client(), ("paced-a", "paced-b")
            options = {"concurrency": AT_ONCE, "repeats": 1, "stop_early": False}
            remote.wait_for_answers(api, remote.evaluate(api, url, PROMPTS, models, **options))
            log = provider.take_log(url)
        finally:
            worker.terminate()
            worker.wait()
    by_machine = Counter(call["from"] for call in log["calls"])
    distinct = {(call["model"], call["prompt"]) for call in log["calls"]}
    print(f"calls by machine: {dict(by_machine)}; {len(distinct)} distinct")
    print(f"most at once: {log['most_open']}, of a limit of {AT_ONCE}")
    shared = set(by_machine) == {FIRST, SECOND} and log["most_open"] <= AT_ONCE
    sys.exit(not (shared and len(log["calls"]) == len(distinct) == 2 * PROMPTS))


if __name__ == "__main__":
    main()
