"""Grading and the comparison pages, on a sample of 500 prompts, four arms and three repeats.

pytest -s benchmarks/acceptance.py
"""

import gc
import time

from django.db import connection

from judging.evaluations.services import Proposal, start
from judging.gates import failures
from judging.models import Verdict
from models_registry.models import Call
from reviews.checks import acceptance
from reviews.checks.rules import save_rules
from reviews.pairs import asked_answers
from tests.support import make

ANSWER = "You can return it within 30 days, and we pay for the postage. " * 25
CHECKS = [{"type": "words", "max": 400}, {"type": "regex", "pattern": r"\d+ days"}]


def timed(name, work):
    gc.collect()
    wall, processor = time.perf_counter(), time.process_time()
    work()
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    print(f"{name}: {1000 * wall:.0f} ms, {1000 * processor:.0f} ms of it in Python")


def test_times(db, client, monkeypatch):
    monkeypatch.setattr(acceptance, "SECONDS_AT_A_TIME", 600)
    client.force_login(make.user("admin"))
    prompts = [{"text": f"Question {n}", "category": f"kind {n % 12}"} for n in range(40_000)]
    workload = make.workload(prompts=prompts)
    for label, checks in (("no check", []), ("two checks", CHECKS)):
        save_rules(workload, None, checks=checks)
        evaluation = start(Proposal(workload, [make.arm() for _ in range(3)]), None, seed=1)
        Call.objects.update(outcome="ok", text=ANSWER)
        connection.cursor().execute("ANALYZE")

        def grade(evaluation=evaluation):
            acceptance.grade(evaluation, asked_answers(evaluation))

        timed(f"grade 6,000 answers, {label}", grade)
    timed("grade, nothing new", grade)
    timed("failures gate", lambda: failures.assess(Verdict.objects.last()))
    base = f"/evaluations/{evaluation.pk}/arms/"
    paths = [base, f"{base}prompts/", f"/workloads/{workload.pk}/acceptance/", f"/api/v1{base}"]
    for path in [*paths, f"/api/v1{base}prompts/", f"/arms/{workload.incumbent_id}/probes/"]:
        assert client.get(path).status_code == 200
        timed(path, lambda path=path: client.get(path))
