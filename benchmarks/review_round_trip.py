"""A vote and the next pair, with 1 and 16 reviewers, beside Label Studio.

    .venv/bin/python -m benchmarks.review_round_trip [--label-studio VENV]

Both hold 4,000 pairs, on the same PostgreSQL server, and reviewers never pause unless it says so.
Label Studio runs on gunicorn with four workers; install both in a virtual environment of their own.
"""

import argparse
import http.client
import json
import os
import random
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from benchmarks import provider
from config.installation.processes import wait_until
from tests.support import remote
from tests.support.installation import Installation, database

PAIRS, CROWD = 4000, 16
Reviewer = Callable[[], None]  # one round trip
Caller = Callable[..., dict]

LABELS = """<View><Text name="prompt" value="$prompt"/><Text name="a" value="$a"/>
<Text name="b" value="$b"/><Pairwise name="choice" toName="a,b"/></View>"""
LABEL_STUDIO_USERS = """
from organizations.models import Organization
from users.models import User
users = [User.objects.create_user(f"reviewer{n}@example.org", "unused") for n in range(%d)]
team = Organization.create_organization(created_by=users[0], legacy_api_tokens_enabled=True)
for user in users:
    team.add_user(user)
    user.active_organization = team
    user.save()
print("TOKENS", *(user.auth_token.key for user in users))
"""


def measure(name: str, reviewers: list[Reviewer], trips: int, pause: float = 0) -> float:
    """Each reviewer reads for about `pause` seconds between round trips."""

    def run(reviewer: Reviewer) -> list[float]:
        times = []
        for _ in range(trips + 2):
            time.sleep(random.uniform(0, 2 * pause))
            started = time.perf_counter()
            reviewer()
            times.append((time.perf_counter() - started) * 1000)
        return times[2:]

    with ThreadPoolExecutor(len(reviewers)) as pool:
        times = [ms for each in pool.map(run, reviewers) for ms in each]
    p95 = statistics.quantiles(times, n=20)[-1]
    print(f"{name}, {len(reviewers)} at once: p50 {statistics.median(times):.1f}, p95 {p95:.1f} ms")
    return p95


def connect(url: str, authorization: str) -> Caller:
    """A bare client, for both sides: httpx would take a fifth of the cores that they share."""
    address = urlsplit(url)
    connection = http.client.HTTPConnection(address.netloc, timeout=120)
    headers = {"Authorization": authorization, "Content-Type": "application/json"}

    def call(method: str, path: str, body: dict | None = None) -> dict:
        connection.request(method, address.path + path, body and json.dumps(body).encode(), headers)
        response = connection.getresponse()
        content = response.read()
        assert response.status in (200, 201), (response.status, content)
        return json.loads(content)

    return call


def unseat_reviewer(call: Caller, evaluation: int) -> Reviewer:
    choices, lease = cycle(["left", "right"]), None

    def round_trip() -> None:
        nonlocal lease
        if lease:
            call("POST", f"reviews/{lease}/vote/", {"choice": next(choices)})
        lease = call("POST", "reviews/next/", {"evaluation": evaluation})["lease"]

    return round_trip


def label_studio_reviewer(call: Caller, project: int) -> Reviewer:
    choice = {"from_name": "choice", "to_name": "choice", "type": "pairwise"}
    vote, task = {"result": [choice | {"value": {"selected": "left"}}]}, None

    def round_trip() -> None:
        nonlocal task
        if task:
            call("POST", f"tasks/{task}/annotations/", vote)
        task = call("GET", f"projects/{project}/next/")["id"]

    return round_trip


@contextmanager
def label_studio(venv: Path, installation: Installation) -> Iterator[list[Reviewer]]:
    sockets = str(installation.folder.sockets)
    with database(installation.folder) as server:
        server.execute("CREATE DATABASE label_studio")
    (package,) = venv.glob("lib/*/site-packages/label_studio")
    environment = os.environ | {
        "PYTHONPATH": str(package),
        "DJANGO_SETTINGS_MODULE": "core.settings.label_studio",
        "DJANGO_DB": "default",
        "POSTGRE_HOST": sockets,
        "POSTGRE_USER": "unseat",
        "POSTGRE_NAME": "label_studio",
        "LABEL_STUDIO_BASE_DATA_DIR": str(installation.directory / "label-studio"),
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "LOG_LEVEL": "ERROR",
    }

    def manage(*arguments: str) -> str:
        command = [venv / "bin/python", package / "manage.py", *arguments]
        done = subprocess.run(command, env=environment, cwd=package, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    manage("migrate")
    tokens = manage("shell", "-c", LABEL_STUDIO_USERS % CROWD).split("TOKENS")[1].split()[:CROWD]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serve = [
            venv / "bin/gunicorn",
            "--workers=4",
            "--preload",
            f"--bind=fd://{listener.fileno()}",
            "core.wsgi",
        ]
        web = subprocess.Popen(
            serve,
            env=environment,
            cwd=package,
            pass_fds=[listener.fileno()],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/api/"
    try:
        owner = {"Authorization": f"Token {tokens[0]}"}
        api = httpx.Client(base_url=url, headers=owner, timeout=120, trust_env=False)
        project = remote.create(api, "projects/", title="Pairs", label_config=LABELS)
        tasks = [
            {"prompt": f"Question {n}", "a": "plain " * 300, "b": "other " * 300}
            for n in range(PAIRS)
        ]
        for start in range(0, PAIRS, 1000):
            api.post(
                f"projects/{project}/import", json=tasks[start : start + 1000]
            ).raise_for_status()
        yield [label_studio_reviewer(connect(url, f"Token {token}"), project) for token in tokens]
    finally:
        web.terminate()
        web.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--label-studio", type=Path, metavar="VENV")
    options = parser.parse_args()
    with (
        provider.serving() as url,
        tempfile.TemporaryDirectory() as folder,
        Installation(folder) as installation,
    ):
        api, whole = installation.up().client(), {"concurrency": 64, "stop_early": False}
        models = ("instant-a", "instant-b")
        evaluation = remote.evaluate(api, url, PAIRS, models, repeats=1, **whole, **remote.ENDLESS)
        remote.wait_for_answers(api, evaluation)
        people = [installation.add_user(f"simulated-{n}", "reviewer") for n in range(CROWD)]

        def connected() -> list[Reviewer]:
            callers = (connect(str(api.base_url), f"Bearer {each['token']}") for each in people)
            return [unseat_reviewer(call, evaluation) for call in callers]

        crowd = connected()
        ours = [measure("Unseat", crowd[:1], 300), measure("Unseat", crowd, 40)]
        if options.label_studio:
            with label_studio(options.label_studio, installation) as theirs:
                peer = [
                    measure("Label Studio", theirs[:1], 100),
                    measure("Label Studio", theirs, 20),
                ]
            print(f"Ratios at p95: {peer[0] / ours[0]:.1f} and {peer[1] / ours[1]:.1f}")

        crowd = connected()  # the server may have closed their idle connections by now
        provider.take_log(url)
        load = remote.evaluate(api, url, 20_000, models, **whole)
        assert wait_until(lambda: provider.take_log(url)["calls"], 30)
        measure("Unseat while generating flat out", crowd[:1], 200)
        measure("Unseat while generating flat out", crowd, 40)
        measure("The same, a vote a second each", crowd, 20, pause=1)
        answers = api.get(f"evaluations/{load}/").json()["answers"]
        assert answers["done"] < answers["total"], "the load ended too soon"


if __name__ == "__main__":
    main()
