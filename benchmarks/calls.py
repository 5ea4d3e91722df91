"""Model calls a second, the error in recorded latency, and memory, beside the peers.

    .venv/bin/python -m benchmarks.calls [--promptfoo PATH] [--inspect PATH] [--paced 6000]

Unseat is timed from its first call to its last answer stored; the peers, which don't stream,
from their first call to their last reply. Install them outside the project, and run all of
this with no network: `unshare -n sh -c 'ip link set lo up; ...'`.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from benchmarks import provider
from benchmarks.startup import megabytes
from tests.support import remote
from tests.support.installation import Installation, database

INSTANT_CALLS, INSTANT_AT_ONCE, PACED_AT_ONCE = 2000, 64, 256

INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample

@task
def calls():
    return Task(dataset=[Sample(input=f"Question {n}") for n in range(%d)])
"""


def unseat(
    installation: Installation, url: str, speed: str, calls: int, at_once: int
) -> tuple[float, int]:
    """Calls a second, and the evaluation's id."""
    api, models = installation.client(), (f"{speed}-a", f"{speed}-b")
    evaluation = remote.evaluate(
        api, url, calls // 2, models, concurrency=at_once, repeats=1, stop_early=False
    )
    with database(installation.folder) as server:
        while server.execute(
            "SELECT 1 FROM models_registry_call WHERE outcome = '' LIMIT 1"
        ).fetchone():
            time.sleep(0.02)
    stored = time.time()
    made = provider.read_log(url)["calls"]
    assert len(made) == calls, len(made)
    remote.wait_for_answers(api, evaluation)
    return calls / (stored - made[0]["start"]), evaluation


def peer_rate(url: str, command: list[str], folder: Path, **environment: str) -> float:
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    calls = provider.take_log(url)["calls"]
    assert len(calls) == INSTANT_CALLS, done.stdout + done.stderr
    return len(calls) / (max(call["end"] for call in calls) - calls[0]["start"])


def promptfoo(program: str, url: str, folder: Path) -> float:
    settings = {"apiBaseUrl": url, "apiKey": "none"}
    config = {
        "prompts": ["{{q}}"],
        "providers": [{"id": f"openai:chat:instant-{arm}", "config": settings} for arm in "ab"],
        "tests": [{"vars": {"q": f"Question {n}"}} for n in range(INSTANT_CALLS // 2)],
    }
    (folder / "config.json").write_text(json.dumps(config))
    flags = "--no-cache --no-table --no-progress-bar --no-share"
    return peer_rate(
        url,
        [program, "eval", "-c", "config.json", *flags.split(), "-j", str(INSTANT_AT_ONCE)],
        folder,
        PROMPTFOO_DISABLE_TELEMETRY="1",
        PROMPTFOO_DISABLE_UPDATE="1",
        PROMPTFOO_CONFIG_DIR=tempfile.mkdtemp(dir=folder),
    )


def inspect(program: str, url: str, folder: Path) -> float:
    (folder / "task.py").write_text(INSPECT_TASK % (INSTANT_CALLS // 2))
    flags = f"--max-connections {INSTANT_AT_ONCE // 2} --max-tasks 2 --display none --no-score"
    models = "openai-api/mock/instant-a,openai-api/mock/instant-b"
    command = [program, "eval", "task.py", "--model", models, *flags.split()]
    return peer_rate(url, command, folder, MOCK_BASE_URL=url, MOCK_API_KEY="none")


def instant(installation: Installation, url: str, options: argparse.Namespace) -> None:
    rates: dict[str, list[float]] = {"Unseat": [], "promptfoo": [], "Inspect": []}
    for _ in range(options.rounds):
        rates["Unseat"].append(
            unseat(installation, url, "instant", INSTANT_CALLS, INSTANT_AT_ONCE)[0]
        )
        provider.take_log(url)
        if options.promptfoo:
            rates["promptfoo"].append(promptfoo(options.promptfoo, url, installation.directory))
        if options.inspect:
            rates["Inspect"].append(inspect(options.inspect, url, installation.directory))
    for name, seen in rates.items():
        if seen:
            median = statistics.median(seen)
            ratio = statistics.median(rates["Unseat"]) / median
            runs = ", ".join(f"{rate:.0f}" for rate in seen)
            print(f"instant, {name}: {median:.0f} calls a second ({runs}); ratio {ratio:.1f}")


def paced(installation: Installation, url: str, calls: int) -> None:
    memory: list[float] = []
    probe = threading.Timer(
        0.8 * calls / PACED_AT_ONCE, lambda: memory.append(megabytes(installation))
    )
    probe.start()
    rate, evaluation = unseat(installation, url, "paced", calls, PACED_AT_ONCE)
    probe.join()
    truth = {(c["model"], c["prompt"]): c["ttft_ms"] for c in provider.take_log(url)["calls"]}
    answers = remote.rows(installation.client(), f"evaluations/{evaluation}/answers/")
    errors = [
        abs(row["ttft_ms"] - truth[row["model_version"], f"Question {row['prompt']}"])
        for row in answers
        if row["ttft_ms"] is not None
    ]
    print(f"timings dropped because Unseat stalled: {len(answers) - len(errors)}")
    print(f"paced, {calls} calls: {rate:.0f} a second, {rate / PACED_AT_ONCE:.0%} of the ideal")
    p95 = statistics.quantiles(errors, n=20)[-1]
    print(
        f"error in time to first token: median {statistics.median(errors):.1f} ms, p95 {p95:.1f} ms"
    )
    print(f"memory under that load: {memory[0]:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--promptfoo")
    parser.add_argument("--inspect")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--paced", type=int, default=6000)
    options = parser.parse_args()
    with (
        provider.serving() as url,
        tempfile.TemporaryDirectory() as folder,
        Installation(folder) as installation,
    ):
        installation.up()
        instant(installation, url, options)
        if options.paced:
            paced(installation, url, options.paced)


if __name__ == "__main__":
    main()
