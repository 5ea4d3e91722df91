"""Importing prompts, sampling a long log and reading a large set, on a real installation.

    python -m benchmarks.importing

The files are generated: chat requests of about 900 bytes, in four categories.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import httpx
import psutil

from tests.support.installation import Installation

WORDS = "order refund table value before customer report function quickly account error".split()  # noqa: SIM905
CATEGORIES = {"routine": 60, "coding": 20, "long-context analysis": 12, "hard reasoning": 8}


def write_log(path: Path, rows: int) -> Path:
    random = Random(rows)
    with path.open("w") as file:
        for row in range(rows):
            said = " ".join(random.choices(WORDS, k=random.randint(10, 180)))
            turns = {"system": "Be brief.", "user": f"{row} {said}", "assistant": "Done."}
            record = {
                "id": f"request-{row}",
                "messages": [{"role": role, "content": text} for role, text in turns.items()],
                "category": random.choices(list(CATEGORIES), list(CATEGORIES.values()))[0],
            }
            print(json.dumps(record), file=file)
    return path


def largest_process(installation_pids: list[int]) -> float:
    """MB resident in the largest of the web and worker processes."""
    parents = list(map(psutil.Process, installation_pids))
    family = [*parents, *(child for parent in parents for child in parent.children(True))]
    return max(process.memory_info().rss for process in family) / 1e6


def time_import(api: httpx.Client, pids: list[int], path: Path, **options: object) -> int:
    started, peak = time.perf_counter(), 0.0
    with path.open("rb") as file:
        fields = {"name": path.stem, "privacy": "keep", **options}
        made = api.post("replay-sets/", data=fields, files={"file": file}, timeout=600).json()
    while made["status"] == "building":
        time.sleep(0.25)
        peak = max(peak, largest_process(pids))
        made = api.get(f"replay-sets/{made['id']}/").json()
    seconds = time.perf_counter() - started
    if made["status"] != "ready":
        sys.exit(made["error"])
    print(
        f"{made['report']['rows']:,} rows ({path.stat().st_size / 1e6:.0f} MB) to"
        f" {made['prompt_count']:,} prompts: {seconds:.2f} s,"
        f" largest process {max(peak, largest_process(pids)):.0f} MB"
    )
    return made["id"]


def time_reads(api: httpx.Client, set_id: int) -> None:
    for path in ("", "prompts/", "prompts/?category=coding", "prompts/?q=absent", "sample/"):
        times = sorted(api.get(f"replay-sets/{set_id}/{path}").elapsed for _ in range(5))
        print(f"GET replay-sets/ID/{path}: {times[2].total_seconds() * 1000:.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as name, Installation(name) as installation:
        Path(name).chmod(0o755)
        api, log = installation.up().client(), Path(name) / "log.jsonl"
        pids = [installation.pids()[each] for each in ("web", "worker")]
        time_import(api, pids, write_log(log, 4000))
        time_import(api, pids, write_log(log, 400_000), sample=4000, mix="preset")
        time_reads(api, time_import(api, pids, write_log(log, 40_000)))


if __name__ == "__main__":
    main()
