"""What signing in adds to a request, and how the accounts and webhook pages scale.

    .venv/bin/python -m benchmarks.accounts [--entries 100000] [--requests 50]

It runs a real installation with 500 people, and with ENTRIES audit entries and deliveries.
"""

import argparse
import statistics
import tempfile
import time

import httpx

from tests.support.installation import Installation

FILL = """
from django.db import connection
from django.utils import timezone
from accounts.models import AuditEntry, User
from judging.webhooks.models import Delivery
from judging.webhooks.services import add_webhook
from tests.support import make

make.workload(prompts=1)
people = User.objects.bulk_create(User(username=f"p{n}", role="reviewer") for n in range(500))
AuditEntry.objects.bulk_create((
    AuditEntry(actor=people[n % 500],
               action=f"kind{n % 20}.x", subject=f"arm {n}", details={"n": n})
    for n in range(ENTRIES)
), batch_size=5000)
hook, _ = add_webhook(actor=people[0], name="off", url="https://unused.invalid", active=False)
attempts = [{"at": timezone.now().isoformat(), "status": 200, "error": ""}]
Delivery.objects.bulk_create((
    Delivery(webhook=hook, body="{}", status="delivered", attempts=attempts, due_at=None)
    for _ in range(ENTRIES)
), batch_size=5000)
connection.cursor().execute("ANALYZE")
"""
BY_TOKEN = ["me/", "workloads/1/default/", "audit/", "audit/?search=arm+77"]
BY_SESSION = [
    "/api/v1/me/",
    "/people/",
    "/audit/",
    "/audit/?action=kind7",
    "/audit/?search=arm+77",
    "/audit/?since=2020-01-01&until=2100-01-01",
    "/webhooks/",
    "/webhooks/1/",
]


def report(client: httpx.Client, way: str, path: str, requests: int) -> None:
    times = []
    for _ in range(requests):
        start = time.perf_counter()
        client.get(path).raise_for_status()
        times.append((time.perf_counter() - start) * 1000)
    p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
    print(f"{way:8} {path:44} p50 {statistics.median(times):6.1f} ms   p95 {p95:6.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--requests", type=int, default=50)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory,
        Installation(directory) as unseat,
    ):
        unseat.up()
        unseat.manage("shell", "-c", FILL.replace("ENTRIES", str(options.entries)))
        with unseat.client() as api:
            for path in BY_TOKEN:
                report(api, "token", path, options.requests)
        with httpx.Client(base_url=unseat.url, trust_env=False) as browser:
            browser.get(unseat.sign_in_url, headers={"Sec-Fetch-Dest": "document"})
            for path in BY_SESSION:
                report(browser, "session", path, options.requests)


if __name__ == "__main__":
    main()
