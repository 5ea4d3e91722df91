"""What a long history costs: a new price for an incumbent with 330 verdicts, and recurring work.

    .venv/bin/python -m benchmarks.history [--prompts 500]

The verdicts are copies of real ones, with simulated votes. Processor time includes PostgreSQL's.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from random import Random

from benchmarks import provider
from benchmarks.neighbours import used
from tests.support import remote
from tests.support.installation import Installation, browser_for, database
from tests.support.random_team import RandomTeam

PAGES = ["/", "/verdicts/", "/evaluations/", "/workloads/", "/review/", "/metrics"]
PAGES += ["/api/v1/verdicts/", "/api/v1/evaluations/"]
TIME_PERIODIC_TASKS = """
from django.db import connection
from django.test.utils import CaptureQueriesContext
from benchmarks.history import milliseconds
from config.celery import PERIODIC, app
app.loader.import_default_modules()
for name in PERIODIC:
    with CaptureQueriesContext(connection) as queries:
        app.tasks[name]()
    print(f"{milliseconds(app.tasks[name]):6.1f} ms  {name}, {len(queries)} queries")
"""


def milliseconds(work: Callable[[], object]) -> float:
    """The quickest of several tries, since others may share the machine."""

    def once() -> float:
        started = time.perf_counter()
        work()
        return (time.perf_counter() - started) * 1000

    return min(once() for _ in range(7))


def won_evaluation(installation: Installation, url: str, prompts: int) -> dict:
    api, chance = installation.client(), Random(1)
    evaluation = remote.evaluate(api, url, prompts, ("a", "b"), latency_vetoes=False)
    path = f"verdicts/{api.get(f'evaluations/{evaluation}/').json()['verdicts'][0]}/"
    for side in ("challenger", "incumbent"):
        remote.create(api, f"arms/{api.get(path).json()[side]}/prices/", input=1, output=1)

    def finished() -> bool:
        while RandomTeam(api, []).review_one(api, chance, "other"):
            pass
        return api.get(f"evaluations/{evaluation}/").json()["status"] == "finished"

    assert remote.eventually(finished, 600, 0.5)
    return api.get(path).json()


def copy(installation: Installation, verdict: dict, copies: int) -> None:
    code = f"copy_evaluation({verdict['evaluation']}, {copies})"
    installation.manage("shell", "-c", f"from tests.support.history import *; {code}")


def time_recurring_work(installation: Installation, verdicts: int) -> None:
    print(f"With {verdicts:,} finished verdicts:")
    print(installation.manage("shell", "-v0", "-c", TIME_PERIODIC_TASKS).stdout, end="")
    with browser_for(installation.add_user(f"admin-{verdicts}", "admin")["login_url"]) as browser:
        for path in PAGES:
            print(
                f"{milliseconds(lambda p=path: browser.get(p).raise_for_status()):6.1f} ms  {path}"
            )


def time_change(installation: Installation, name: str, path: str, body: dict) -> None:
    api, before = installation.client(), used(installation)[0]
    seconds = api.post(path, json=body).raise_for_status().elapsed.total_seconds()
    with database(installation.folder) as server:
        asked = "SELECT FROM judging_refreshrequest LIMIT 1"
        assert remote.eventually(lambda: not server.execute(asked).rowcount, 600)
        time.sleep(1)  # for the advances that it set off
    processor = used(installation)[0] - before
    print(f"{name}: the request {seconds:.2f} s, {processor:.1f} s of processor time in all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=int, default=500, help="In the repriced verdicts.")
    options = parser.parse_args()
    with (
        provider.serving() as url,
        tempfile.TemporaryDirectory() as folder,
        Installation(folder) as installation,
    ):
        installation.up()
        small = won_evaluation(installation, url, 30)
        copy(installation, small, 39)
        time_recurring_work(installation, 40)
        large = won_evaluation(installation, url, options.prompts)
        copy(installation, large, 329)
        copy(installation, small, 3630)
        time_recurring_work(installation, 4000)
        prices = f"arms/{large['incumbent']}/prices/"
        for name, path, body in [
            ("a price for 330 verdicts", prices, {"input": 1.2, "output": 1.2}),
            ("one that turns them all to keep", prices, {"input": 0.1, "output": 0.1}),
            ("one that turns them all back", prices, {"input": 1, "output": 1}),
            ("a promotion that makes 329 stale", f"verdicts/{large['id']}/promote/", {}),
        ]:
            time_change(installation, name, path, body)


if __name__ == "__main__":
    main()
