"""How long the benchmark hub takes, through REST and its pages, on a real installation.

    python -m benchmarks.hub [--items 12000] [--arms 30] [--runs 10]

The items are made up, in MMLU-Pro's format, and the model is an instant loopback server.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import orjson

from tests.support.installation import Installation
from tests.support.provider import ModelServer


@contextmanager
def timed(work: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{work}: {time.perf_counter() - start:.2f} s")


def items(count: int) -> bytes:
    shared = {"options": [f"Option {n} " * 5 for n in range(10)], "answer": "B"}
    rows = (
        {"question_id": n, "question": f"Question {n} " * 25, "category": f"c{n % 14}", **shared}
        for n in range(count)
    )
    return b"\n".join(map(orjson.dumps, rows))


def measure(site: Installation, model_url: str, options: argparse.Namespace) -> None:
    api = site.client()

    def post(path: str, **body: Any) -> Any:
        return api.post(f"{path}/", json=body).raise_for_status().json()

    def wait(run: int) -> None:
        while api.get(f"benchmark-runs/{run}/").json()["status"] == "running":
            time.sleep(0.1)

    provider = post("providers", name="local", base_url=model_url, max_concurrency=64)["id"]
    arms = [post("arms", provider=provider, model=f"m{n}")["id"] for n in range(options.arms)]
    file = {"file": ("test.jsonl", items(options.items))}
    with timed(f"upload {options.items:,} items"):
        benchmark = api.post("benchmarks/", data={"kind": "mmlu-pro"}, files=file).json()["id"]
    for size in (300, options.items):
        body = {"benchmark": benchmark, "arm": arms[0], "size": size}
        with timed(f"draw and price {size:,} items"):
            post("benchmark-runs/plan", **body)
        with timed(f"run {size:,} items"):
            wait(largest := post("benchmark-runs", **body)["id"])
    small = [
        post("benchmark-runs", benchmark=benchmark, arm=arm, size=2)["id"]
        for arm in arms * options.runs
    ]
    for run in small:
        wait(run)

    with httpx.Client(base_url=site.url, follow_redirects=True, trust_env=False) as browser:
        browser.get(site.sign_in_url, headers={"Sec-Fetch-Dest": "document"})
        for page in ("", f"scorecards/{arms[0]}/", "runs/", f"runs/{largest}/", "archive/"):
            replies = [browser.get(f"/benchmarks/{page}", follow_redirects=False) for _ in range(7)]
            seconds = median(reply.raise_for_status().elapsed.total_seconds() for reply in replies)
            print(f"/benchmarks/{page} with {len(small) + 2} runs: {seconds * 1000:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--items", type=int, default=12_000)
    parser.add_argument("--arms", type=int, default=30)
    parser.add_argument("--runs", type=int, default=10, help="small runs for each arm")
    options = parser.parse_args()
    with TemporaryDirectory() as folder, Installation(folder) as site, ModelServer() as model:
        model.answer = lambda request: "The answer is (B)"
        measure(site.up(), model.url, options)


if __name__ == "__main__":
    main()
