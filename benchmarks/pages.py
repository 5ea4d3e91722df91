"""Every page and list on a large installation: 40,000 prompts, 240,000 answers, 100,000 votes.

    .venv/bin/python -m benchmarks.pages [--prompts 40000] [--keep FOLDER]

The answers are really generated, against a loopback server; the simulated votes are written
straight into the database. It times each address that tests/access lists, slowest first.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks import provider
from benchmarks.startup import megabytes
from tests.support import remote
from tests.support.installation import ROOT, Installation

TIMES = 12
DOWNLOADS = ("/export/", "/export/csv/", "evaluations/1/answers/", "evaluations/1/votes/")

VOTES = """
from django.db import connection, transaction
from django.db.models import F
from accounts.models import User
from common.bulk import insert_rows
from judging.verdicts.causes import Cause
from judging.verdicts.refresh import refresh, verdicts
from reviews.models import Pair, Vote
names = [f"voter-{n}" for n in range(20)]
people = [User.objects.create(username=n, role="reviewer", simulated=True).pk for n in names]
pairs = list(Pair.objects.order_by("position").values_list("pk", "position"))[:-100]
rows = [(pk, n, turn) for pk, n in pairs for turn in range(2 + n % 2)]
insert_rows(Vote, {
    "pair_id": [pk for pk, _, _ in rows],
    "reviewer_id": [people[(n + turn) % 20] for _, n, turn in rows],
    "kind": ["second" if turn else "first" for _, _, turn in rows],
    "choice": ["left" if n % 3 else "right" for _, n, _ in rows],
    "score": [float((n + (turn and n % 7 == 0)) % 2) for _, n, turn in rows],
}, seconds=20)
Pair.objects.filter(position__lte=pairs[-1][1]).update(human_score=F("position") % 2)
with transaction.atomic():
    refresh(verdicts().latest("pk").pk, Cause.VOTE)
connection.cursor().execute("VACUUM ANALYZE")
"""


def fill(installation: Installation, prompts: int) -> None:
    with provider.serving() as url:
        api, started = installation.client(), time.monotonic()
        options = {"concurrency": 64, "stop_early": False, "bar": 0.4999, "target": 0.5001}
        evaluation = remote.evaluate(api, url, prompts, ("instant-a", "instant-b"), **options)
        print(f"uploading and starting: {time.monotonic() - started:.1f} s", flush=True)
        memory = []
        while (answers := api.get(f"evaluations/{evaluation}/").json()["answers"])[
            "done"
        ] < answers["total"]:
            memory.append(megabytes(installation))
            time.sleep(1)
        seconds = time.monotonic() - started
        print(f"{answers['done']:,} answers in {seconds:.0f} s")
        print(f"memory: median {statistics.median(memory):.0f} MB, peak {max(memory):.0f} MB")
    installation.manage("shell", "-c", VOTES)


def addresses() -> list[str]:
    lines = (
        line
        for file in (ROOT / "tests/access").glob("*.txt")
        for line in file.read_text().splitlines()
    )
    listed = (line.split()[0].replace("/0/", "/1/") for line in lines if line.startswith("/"))
    return [
        path for path in listed if not path.startswith("/sign-") and not path.endswith(DOWNLOADS)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=int, default=40_000)
    parser.add_argument("--keep", type=Path, help="A folder to keep the data in, or to reuse.")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Installation(options.keep or scratch) as installation,
    ):
        is_new = not installation.folder.postgres.exists()
        installation.up()
        if is_new:
            fill(installation, options.prompts)
        browser = httpx.Client(base_url=installation.url, timeout=120, trust_env=False)
        browser.get(installation.sign_in_url)
        worst, first = {}, {}
        for path in addresses():
            if (response := browser.get(path)).status_code == 200:
                first[path] = response.elapsed.total_seconds() * 1000
                times = [browser.get(path).elapsed.total_seconds() * 1000 for _ in range(TIMES)]
                worst[path] = statistics.quantiles(times, n=20, method="inclusive")[-1]
        for path in sorted(worst, key=worst.get, reverse=True):
            print(f"{worst[path]:5.0f} ms at p95, {first[path]:5.0f} ms at first  {path}")
        print(f"{sum(ms < 200 for ms in worst.values())} of {len(worst)} are under 200 ms at p95")


if __name__ == "__main__":
    main()
