"""Run a release against simulated models, and keep its backup and what it said of each verdict.

    .venv/bin/python -m tests.released.make_backup 0.2.0 fd76b81

It writes VERSION.zip and VERSION.json beside this file, for tests/test_migrations.py.
"""

import json
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path
from threading import Event

from tests.released import outside
from tests.support import remote
from tests.support.installation import ROOT, Installation
from tests.support.provider import ModelServer

HERE = Path(__file__).parent
SECRET_KEY = "not-a-secret-" * 4
POLICY = {
    "repeats": 1,
    "attention_share": 0,
    "valid_days": 3650,
    "ttft_tolerance_ms": 60_000,
    "total_time_tolerance_ms": 60_000,
}
ANSWERED_BEFORE_THE_STOP = 25
SAID = ["id", "evaluation", "decision", "preference", "win_rate", "human_votes", "summary"]


def start(api, challenger, prompts, **options):
    models = ("old", challenger)
    return remote.evaluate(api, outside.MODELS_URL, prompts, models, **POLICY | options)


def answered(api, challenger, prompts, **options):
    evaluation = start(api, challenger, prompts, **options)
    remote.wait_for_answers(api, evaluation)
    return evaluation


def finished(api, challenger, prompts, *, skip=False, **options):
    evaluation = answered(api, challenger, prompts, **options)
    outside.review_to_the_end(api, evaluation, skip=skip)
    return evaluation


def uploaded(api, prompts):
    """An evaluation of answers from a file, which has timings and tokens for every second one."""
    proposal = remote.propose(api, outside.MODELS_URL, prompts, ("old",), **POLICY)
    replay_set = api.get(f"workloads/{proposal['workload']}/").json()["replay_set"]
    figures = {"total_ms": 840, "input_tokens": 7, "output_tokens": 9, "model_version": "v3"}
    rows = [
        {"id": number, "text": f"A better reply to Question {number}"}
        | (figures if number % 2 else {})
        for number in range(prompts)
    ]
    file = {"file": ("answers.jsonl", "\n".join(map(json.dumps, rows)))}
    made = api.post("uploaded-arms/", data={"name": "ours", "replay_set": replay_set}, files=file)
    challengers = [made.raise_for_status().json()["id"]]
    evaluation = remote.create(api, "evaluations/", **proposal | {"challengers": challengers})
    remote.wait_for_answers(api, evaluation)
    return evaluation


def play(api):
    """Every contest but the one with queued calls, as the id of its evaluation by its name."""
    in_categories = "\n".join(
        json.dumps({"prompt": f"Question {number}", "category": "abc"[number % 3]})
        for number in range(60)
    )
    played = {
        "win with categories": finished(api, "uneven", in_categories),
        "promoted": finished(api, "uneven", in_categories),
        "identical as ties": finished(api, "mostly-same", 100),
        "skips as ties": finished(api, "new", 50, skip=True),
        "veto": finished(api, "patchy", 30),
        "judge alone": finished(api, "new", 30, judge="judge", decided_by="judge"),
        "extended": finished(api, "new", 5),
        "inconclusive": finished(api, "new", 4),
        "open": answered(api, "often-same", 60),
        "open with skips": answered(api, "new", 30),
        "uploaded": uploaded(api, 30),
    }
    promoted = outside.verdict_of(api, played["promoted"])["id"]
    api.post(f"verdicts/{promoted}/promote/").raise_for_status()

    file = {"file": ("more.jsonl", remote.questions(30))}
    more = api.post("replay-sets/", data={"name": "more", "privacy": "keep"}, files=file).json()
    path = f"evaluations/{played['extended']}/add-prompts/"
    api.post(path, json={"replay_set": more["id"]}).raise_for_status()
    outside.review_to_the_end(api, played["extended"])

    for skip in (False, True, False):
        assert outside.review_one(api, played["open"])
        assert outside.review_one(api, played["open with skips"], skip=skip)
    return played


def leave_calls_queued(api, server, stopped):
    calls = count()

    def answer_then_hang(request):
        if request.path != outside.WEBHOOK_URL and next(calls) >= ANSWERED_BEFORE_THE_STOP:
            stopped.wait()
        return outside.answer(request)

    server.answer = answer_then_hang
    evaluation = start(api, "new", 20, repeats=3, concurrency=2)
    assert remote.eventually(
        lambda: len(outside.answers_of(api, evaluation)) == ANSWERED_BEFORE_THE_STOP
    )
    return evaluation


def main(version, commit):
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        code = Path(folder, "code")
        code.mkdir()
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=code, check=True)
        server.answer, stopped = outside.answer, Event()
        settings = {"PYTHONPATH": str(code), "UNSEAT_SECRET_KEY": SECRET_KEY}
        with Installation(folder, **settings, **outside.through(server)) as release:
            api = release.up().client()
            remote.create(api, "webhooks/", name="Team chat", url=outside.WEBHOOK_URL)
            played = play(api)
            played["queued"] = leave_calls_queued(api, server, stopped)
            said = {
                name: {field: outside.verdict_of(api, evaluation)[field] for field in SAID}
                | {"answers": outside.fingerprint_of_answers(api, evaluation)}
                for name, evaluation in played.items()
            }
            release.stop()
            stopped.set()
            release.run("backup", HERE / f"{version}.zip").check_returncode()
    (HERE / f"{version}.json").write_text(json.dumps(said, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
