"""Calls a second to an instant Python function beside promptfoo's Python provider, the error in a
function's recorded time, and the time to import the client.

    .venv/bin/python -m benchmarks.functions [--promptfoo PATH] [--calls 2000] [--rounds 3]

Both are timed from the function's first call: Unseat to its last answer stored, and promptfoo to
its last reply. promptfoo runs with its default of one Python worker and with several, and the
faster counts. Run it with no network, as `benchmarks.calls` says.
"""

import argparse
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.calls import INSTANT_CALLS, run_promptfoo
from tests.support import remote
from tests.support.installation import Installation, database

PROMPTFOO_WORKERS = (1, 4)
TIMED_CALLS = 400

APP = """
import asyncio, os, random, time

LOG = os.open(os.environ["CALL_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)

def instant(prompt):
    os.write(LOG, f"{time.time()}\\n".encode())
    return f"A reply to {prompt}"

def a(request):
    return instant(request["prompt"]) + " from a"

def b(request):
    return instant(request["prompt"]) + " from b"

def call_api(prompt, options, context):
    return {"output": instant(prompt)}

def plain(request):
    started = time.perf_counter()
    time.sleep(random.uniform(0.02, 0.2))
    return str((time.perf_counter() - started) * 1000)

async def awaited(request):
    started = time.perf_counter()
    await asyncio.sleep(random.uniform(0.02, 0.2))
    return str((time.perf_counter() - started) * 1000)
"""


def evaluate(installation: Installation, sides: tuple[str, str], calls: int) -> int:
    """Through `unseat evaluate`, with each side's usual limit of 16 calls at once."""
    (installation.directory / "prompts.jsonl").write_text(remote.questions(calls // 2))
    flags = f"--incumbent app.py:{sides[0]} --challenger app.py:{sides[1]} --privacy keep --yes"
    policy = "--policy repeats=1 --policy stop_early=false"
    done = installation.run("evaluate", "prompts.jsonl", *f"{flags} {policy}".split(), timeout=600)
    assert done.returncode == 0, done.stderr
    return int(done.stdout.partition("Evaluation ")[2].split()[0])


def take_log(log: Path, calls: int) -> list[float]:
    moments = sorted(map(float, log.read_text().split()))
    assert len(moments) == calls, len(moments)
    log.unlink()
    return moments


def unseat_rate(installation: Installation, log: Path, calls: int) -> float:
    evaluate(installation, ("a", "b"), calls)
    with database(installation.folder) as server:
        (stored,) = server.execute("SELECT max(finished_at) FROM models_registry_call").fetchone()
    return calls / (stored.timestamp() - take_log(log, calls)[0])


def promptfoo_rate(program: str, folder: Path, log: Path, calls: int, workers: int) -> float:
    settings = {"pythonExecutable": sys.executable, "workers": workers}
    providers = [{"id": "file://app.py", "label": arm, "config": settings} for arm in "ab"]
    run_promptfoo(program, providers, calls, folder)
    moments = take_log(log, calls)
    return calls / (moments[-1] - moments[0])


def rates(installation: Installation, log: Path, options: argparse.Namespace) -> None:
    seen: dict[str, list[float]] = defaultdict(list)
    for _ in range(options.rounds):
        seen["Unseat"].append(unseat_rate(installation, log, options.calls))
        for workers in PROMPTFOO_WORKERS if options.promptfoo else ():
            rate = promptfoo_rate(options.promptfoo, log.parent, log, options.calls, workers)
            seen[f"promptfoo, workers: {workers}"].append(rate)
    for name, its in seen.items():
        median, runs = statistics.median(its), ", ".join(f"{rate:.0f}" for rate in its)
        ratio = statistics.median(seen["Unseat"]) / median
        print(f"instant function, {name}: {median:.0f} calls a second ({runs}); ratio {ratio:.1f}")


def recorded_times(installation: Installation) -> None:
    """Each function answers with the time that it took, by its own clock."""
    evaluation = evaluate(installation, ("plain", "awaited"), TIMED_CALLS)
    answers = remote.rows(installation.client(), f"evaluations/{evaluation}/answers/")
    errors = [abs(row["total_ms"] - float(row["text"])) for row in answers]
    p95 = statistics.quantiles(errors, n=20)[-1]
    print(f"error in recorded time: median {statistics.median(errors):.2f} ms, p95 {p95:.2f} ms")


def import_time(installation: Installation) -> None:
    code = "import time; t = time.perf_counter(); import unseat; print(time.perf_counter() - t)"
    seconds = [float(installation.python("-c", code).stdout) for _ in range(5)]
    print(f"import unseat: {statistics.median(seconds):.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--promptfoo")
    parser.add_argument("--calls", type=int, default=INSTANT_CALLS, help="an even number")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "calls.log")
        os.environ["CALL_LOG"] = str(log)
        Path(folder, "app.py").write_text(APP)
        with Installation(folder) as installation:
            installation.up()
            rates(installation, log, options)
            recorded_times(installation)
            import_time(installation)


if __name__ == "__main__":
    main()
