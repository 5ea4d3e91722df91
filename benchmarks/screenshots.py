"""Take the manual's screenshots from the demo: `.venv/bin/python -m benchmarks.screenshots`."""

import tempfile

from playwright.sync_api import sync_playwright

from config.installation.processes import wait_until
from tests.support.browser import system_chromium
from tests.support.installation import ROOT, Installation

IMAGES = ROOT / "docs" / "images"


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Installation(folder) as installation,
        sync_playwright() as playwright,
    ):
        api = installation.up("--demo").client()
        assert wait_until(lambda: "The demo is set up" in installation.log.read_text(), 600)
        winners = api.get("verdicts/?decision=promote").json()["results"]
        raced = min(each["id"] for each in winners if not each["promoted"])
        page = playwright.chromium.launch(executable_path=system_chromium()).new_page()
        page.goto(installation.sign_in_url)

        page.set_viewport_size({"width": 1280, "height": 780})
        page.goto(f"{installation.url}/verdicts/{raced}/", wait_until="networkidle")
        page.screenshot(path=IMAGES / "verdict.png")
        page.locator("#challengers").screenshot(path=IMAGES / "race.png")

        page.set_viewport_size({"width": 1280, "height": 680})
        page.goto(f"{installation.url}/review/?evaluation=1")
        page.get_by_text("Simulated answers").first.wait_for()
        page.screenshot(path=IMAGES / "review.png")


if __name__ == "__main__":
    main()
