"""How soon a reviewer sees the next pair painted in Chromium.

    .venv/bin/python -m benchmarks.review_paint [--pairs 4000] [--votes 200]

It runs a real installation, whose answers (generated Markdown with lists, code, a table and a
formula) come from a loopback server. The simulated votes keep the contest open.
Paint is timed from the key event to the end of the frame that shows the next pair.
"""

import argparse
import random
import statistics
import tempfile
from itertools import cycle

from playwright.sync_api import sync_playwright

from tests.support import remote
from tests.support.browser import system_chromium
from tests.support.installation import Installation
from tests.support.provider import ModelServer, Received, Script

WORDS = ["request", "cache", "the", "of", "latency", "returns", "a", "list", "when", "value", "is"]
READING_MS = 400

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


def in_chromium(login_url: str, url: str, votes: int) -> list[float]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=system_chromium()).new_page(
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
        api, whole = installation.client(), {"repeats": 1, "stop_early": False}
        evaluation = remote.evaluate(api, server.url, options.pairs, **whole, **remote.ENDLESS)
        remote.wait_for_answers(api, evaluation)
        reviewer = installation.add_user("simulated-reviewer", "reviewer")
        paints = in_chromium(reviewer["login_url"], installation.url, options.votes)
        report("from the key to the next pair, painted", paints)


if __name__ == "__main__":
    main()
