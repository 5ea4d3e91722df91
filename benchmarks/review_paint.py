"""How soon a reviewer has the next pair: painted in Chromium, and over REST.

    .venv/bin/python -m benchmarks.review_paint [--pairs 4000] [--votes 200]

It runs a real installation, whose answers (generated Markdown with lists, code, a table and a
formula) come from a loopback server. The simulated votes keep the contest open.
Paint is timed from the key event to the end of the frame that shows the next pair.
"""

import argparse
import json
import random
import shutil
import statistics
import tempfile
import time
from itertools import cycle

import httpx
from playwright.sync_api import sync_playwright

from config.launcher.processes import wait_until
from tests.support.browser import CHROMIUMS
from tests.support.installation import Installation
from tests.support.provider import ModelServer, Received, Script

WORDS = ["request", "cache", "the", "of", "latency", "returns", "a", "list", "when", "value", "is"]
READING_MS = 400
# Too close together for a few hundred votes to decide.
POLICY = {"bar": 0.5, "target": 0.51, "repeats": 1, "stop_early": False}
QUIET = {"probes": False, "latency_days": 0}

STOPWATCH = """
window.paints = [];
addEventListener("keydown", (event) => (window.pressedAt = event.timeStamp), true);
new MutationObserver(() => requestAnimationFrame(() => {
  const afterFrame = new MessageChannel();
  afterFrame.port1.onmessage = () => paints.push(performance.now() - pressedAt);
  afterFrame.port2.postMessage(0);
})).observe(document.getElementById("stage"), { childList: true });
"""


def answer(request: Received) -> Script:
    chance = random.Random(request.model + request.prompt)

    def words(count: int) -> str:
        return " ".join(chance.choices(WORDS, k=count))

    parts = [
        f"## {words(4)}\n\n{words(chance.randint(30, 200))}",
        "\n".join(f"- **{words(2)}**: {words(15)}" for _ in range(chance.randint(2, 8))),
        "```python\n" + f"print(len('{words(4)}') + 1)\n" * chance.randint(3, 30) + "```",
        "| a | b |\n|---|---|\n" + f"| {words(2)} | {words(3)} |\n" * 4,
        rf"$$\sum_{{i=1}}^{{{chance.randint(2, 999)}}} \frac{{1}}{{i^2}}$$",
    ]
    return Script(["\n\n".join(parts)])


def evaluate(api: httpx.Client, server_url: str, pairs: int) -> None:
    def create(path: str, **body: object) -> int:
        return api.post(path, json=body).raise_for_status().json()["id"]

    provider = create("providers/", name="loopback", base_url=server_url, max_concurrency=32)
    old, new = (create("arms/", name=name, provider=provider, model=name) for name in ("a", "b"))
    prompts = "\n".join(json.dumps({"prompt": f"Question {number}"}) for number in range(pairs))
    upload = {"data": {"name": "set", "privacy": "keep"}, "files": {"file": ("set.jsonl", prompts)}}
    replay_set = api.post("replay-sets/", **upload).raise_for_status().json()["id"]
    assert wait_until(lambda: api.get(f"replay-sets/{replay_set}/").json()["status"] == "ready", 60)
    workload = create(
        "workloads/", name="work", incumbent=old, replay_set=replay_set, policy=POLICY | QUIET
    )
    evaluation = create("evaluations/", workload=workload, challengers=[new])
    while api.get(f"evaluations/{evaluation}/").json()["answers"]["done"] < 2 * pairs:
        time.sleep(1)


def over_rest(api: httpx.Client, votes: int) -> list[float]:
    lease, times = api.post("reviews/next/").json()["lease"], []
    for _, choice in zip(range(votes), cycle(["left", "right"])):
        start = time.perf_counter()
        api.post(f"reviews/{lease}/vote/", json={"choice": choice}).raise_for_status()
        lease = api.post("reviews/next/").json()["lease"]
        times.append((time.perf_counter() - start) * 1000)
    return times


def in_chromium(login_url: str, url: str, votes: int) -> list[float]:
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, CHROMIUMS)), None)
        page = playwright.chromium.launch(executable_path=path).new_page(
            viewport={"width": 1440, "height": 900}
        )
        page.goto(login_url)
        page.goto(f"{url}/review/")
        page.locator(".pair").wait_for()
        page.evaluate(STOPWATCH)
        for _, key in zip(range(2 * votes), cycle(["ArrowLeft", "ArrowRight"])):
            page.wait_for_timeout(READING_MS)
            if len(paints := page.evaluate("paints")) >= votes:
                return paints
            page.keyboard.press(key)  # now and then it answers a guess instead
    raise RuntimeError("The page stopped showing pairs.")


def report(name: str, times: list[float]) -> None:
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{name}: median {median:.1f} ms, p95 {p95:.1f} ms, of {len(times)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=4000)
    parser.add_argument("--votes", type=int, default=200)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory,
        ModelServer() as server,
        Installation(directory) as installation,
    ):
        server.answer = answer
        installation.up()
        evaluate(installation.client(), server.url, options.pairs)
        reviewer = installation.add_user("simulated-reviewer", "reviewer")
        rest = over_rest(installation.client(reviewer["token"]), options.votes)
        report("a vote and the next pair, over REST", rest)
        paints = in_chromium(reviewer["login_url"], installation.url, options.votes)
        report("from the key to the next pair, painted", paints)


if __name__ == "__main__":
    main()
