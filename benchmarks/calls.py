"""Model calls a second, the error in recorded latency, and memory, beside the peers.

    .venv/bin/python -m benchmarks.calls [--promptfoo PATH] [--inspect PATH] [--paced 6000]
    .venv/bin/python -m benchmarks.calls --endpoint [--promptfoo PATH]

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
    installation: Installation, url: str, speed: str, calls: int, at_once: int, kind: str = "openai"
) -> tuple[float, int]:
    """Calls a second, and the evaluation's id."""
    api, models = installation.client(), (f"{speed}-a", f"{speed}-b")
    address = f"{url}/answer" if kind == "http" else url
    evaluation = remote.evaluate(
        api,
        address,
        calls // 2,
        models,
        kind=kind,
        concurrency=at_once,
        repeats=1,
        stop_early=False,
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


def run_peer(command: list[str], folder: Path, **environment: str) -> None:
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def logged_rate(url: str, calls: int) -> float:
    made = provider.take_log(url)["calls"]
    assert len(made) == calls, len(made)
    return calls / (max(call["end"] for call in made) - made[0]["start"])


def promptfoo_provider(url: str, model: str, kind: str) -> dict[str, object]:
    if kind != "http":
        return {"id": f"openai:chat:{model}", "config": {"apiBaseUrl": url, "apiKey": "none"}}
    settings = {
        "url": f"{url}/answer",
        "method": "POST",
        "headers": {"content-type": "application/json"},
        "body": {"prompt": "{{prompt}}", "model": model},
        "transformResponse": "json.text",
    }
    return {"id": "http", "label": model, "config": settings}


def promptfoo(program: str, url: str, calls: int, folder: Path, kind: str) -> float:
    providers = [promptfoo_provider(url, f"instant-{arm}", kind) for arm in "ab"]
    run_promptfoo(program, providers, calls, folder)
    return logged_rate(url, calls)


def run_promptfoo(program: str, providers: list[dict], calls: int, folder: Path) -> None:
    config = {
        "prompts": ["{{q}}"],
        "providers": providers,
        "tests": [{"vars": {"q": f"Question {n}"}} for n in range(calls // 2)],
    }
    (folder / "config.json").write_text(json.dumps(config))
    flags = "--no-cache --no-table --no-progress-bar --no-share"
    run_peer(
        [program, "eval", "-c", "config.json", *flags.split(), "-j", str(INSTANT_AT_ONCE)],
        folder,
        PROMPTFOO_DISABLE_TELEMETRY="1",
        PROMPTFOO_DISABLE_UPDATE="1",
        PROMPTFOO_DISABLE_DEBUG_LOG="1",  # with it, a fast run can crash as it exits
        PROMPTFOO_CONFIG_DIR=tempfile.mkdtemp(dir=folder),
    )


def inspect(program: str, url: str, calls: int, folder: Path) -> float:
    (folder / "task.py").write_text(INSPECT_TASK % (calls // 2))
    flags = f"--max-connections {INSTANT_AT_ONCE // 2} --max-tasks 2 --display none --no-score"
    models = "openai-api/mock/instant-a,openai-api/mock/instant-b"
    command = [program, "eval", "task.py", "--model", models, *flags.split()]
    run_peer(command, folder, MOCK_BASE_URL=url, MOCK_API_KEY="none")
    return logged_rate(url, calls)


def instant(installation: Installation, url: str, options: argparse.Namespace) -> None:
    rates: dict[str, list[float]] = {"Unseat": [], "promptfoo": [], "Inspect": []}
    calls, folder = options.calls, installation.directory
    kind, called = ("http", "endpoint") if options.endpoint else ("openai", "model")
    for _ in range(options.rounds):
        rates["Unseat"].append(
            unseat(installation, url, "instant", calls, INSTANT_AT_ONCE, kind)[0]
        )
        provider.take_log(url)
        if options.promptfoo:
            rates["promptfoo"].append(promptfoo(options.promptfoo, url, calls, folder, kind))
        if options.inspect:
            rates["Inspect"].append(inspect(options.inspect, url, calls, folder))
    for name, seen in rates.items():
        if seen:
            median = statistics.median(seen)
            ratio = statistics.median(rates["Unseat"]) / median
            runs = ", ".join(f"{rate:.0f}" for rate in seen)
            print(
                f"instant {called}, {name}: {median:.0f} calls a second ({runs}); ratio {ratio:.1f}"
            )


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
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--inspect")
    either.add_argument("--endpoint", action="store_true", help="call an application, not a model")
    parser.add_argument("--calls", type=int, default=INSTANT_CALLS, help="an even number")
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
        if options.paced and not options.endpoint:
            paced(installation, url, options.paced)


if __name__ == "__main__":
    main()
