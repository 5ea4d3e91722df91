"""The soak trial passes at a small size, and each of its checks notices a planted fault."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from django.db import connection, transaction

from benchmarks import soak
from benchmarks.neighbours import beside_neighbours
from judging.verdicts.promotion import promote
from judging.verdicts.refresh import catch_up
from models_registry.models import Price
from tests.support.installation import database
from tests.support.invariants import INVARIANTS, broken_invariants

# In the order of the invariants that they break.
CORRUPTIONS = [
    "UPDATE judging_verdict SET scored_until = 9999",
    "UPDATE judging_verdict SET scored_until = 0",
    "UPDATE reviews_pair SET human_score = 0 WHERE human_score = 1",
    "INSERT INTO reviews_exclusion SELECT min(reviewer_id), '', now() FROM reviews_vote",
    "UPDATE judging_verdict SET human_votes = 0",
    "UPDATE models_registry_price SET id = -id",
    "UPDATE judging_defaultchange SET verdict_id = (SELECT max(id) FROM judging_verdict)",
    "UPDATE judging_defaultchange SET incumbent_id = previous_id",
    """UPDATE judging_defaultchange SET evidence = '{"decision": "keep"}'""",
    "UPDATE judging_verdict SET decision = 'pending'",
    "UPDATE models_registry_call SET outcome = 'error'",
    "UPDATE replay_sets_prompt SET purged = true",
    "UPDATE models_registry_provider SET max_concurrency = 1;"
    " INSERT INTO models_registry_driver (worker, expires_at) VALUES ('planted', now());"
    " UPDATE models_registry_call"
    " SET outcome = '', driver_id = (SELECT max(id) FROM models_registry_driver)",
]


def test_each_invariant_can_be_broken(arena):
    for model in ("old", "new"):
        Price.objects.create(arm=arena.arm(model), input=1, output=1)
    verdict = arena.won()
    promote(verdict, arena.admin)
    arena.start("other", workload=verdict.evaluation.workload, run=False)
    catch_up()
    cursor = connection.cursor()
    assert broken_invariants(cursor) == {}
    for rule, corruption in zip(INVARIANTS, CORRUPTIONS, strict=True):
        with transaction.atomic():
            cursor.execute(corruption)
            assert rule in broken_invariants(cursor)
            transaction.set_rollback(True)


def deadlock(folder):
    both_hold_one = threading.Barrier(2)

    def lock(first, second):
        with database(folder) as server:
            server.execute(f"SELECT pg_advisory_lock({first})")
            both_hold_one.wait()
            server.execute(f"SELECT pg_advisory_lock({second})")

    with ThreadPoolExecutor(2) as pool:
        pool.map(lock, [1, 2], [2, 1])


@pytest.mark.slow
def test_a_short_soak_passes_and_notices_each_planted_fault(monkeypatch):
    with beside_neighbours() as (installation, url, neighbour):
        trial = soak.Soak(installation, url, neighbour, seed=1)
        trial.add_neighbours()
        trial.run(seconds=3, evaluations=2, least_rounds=0)
        _, proposal = trial.propose("ab", repeats=1)
        resting = trial.api.post("evaluations/", json=proposal).json()["id"]
        assert trial.faults() == {}
        assert trial.rounds

        number = list(trial.prompt_ids)[-1].split()[-1]
        prompt = {"role": "user", "content": f"Question 0 of set {number}"}
        again = {"model": f"model-{number}-a", "messages": [prompt]}
        for _ in range(soak.PROMPTS):  # more than a pause may have leased and left unsent
            httpx.post(f"{url}/chat/completions", json=again, trust_env=False)
        deadlock(installation.folder)
        its_pairs = (
            f"contest_id IN (SELECT id FROM reviews_contest WHERE evaluation_id = {resting})"
        )
        trial.query(f"UPDATE reviews_pair SET human_score = 1 WHERE {its_pairs}")
        trial.query("ALTER TABLE judging_webhook RENAME COLUMN slack TO planted")
        trial.team.send("list", trial.api, "GET", "webhooks/")
        trial.query("ALTER TABLE judging_webhook RENAME COLUMN planted TO slack")
        trial.query(
            "INSERT INTO judging_refreshrequest (contest_id, due_at)"
            " SELECT min(id), now() + '1 day' FROM reviews_contest"
        )
        monkeypatch.setattr(soak.local, "healthy", lambda url: False)
        assert set(trial.faults(calming_seconds=0)) == {
            "server errors",
            "deadlocks",
            "errors in the log",
            "broken invariants",
            "calls sent twice",
            "answers asked for twice",
            "work left undone",
            "evaluations that rested with work to do",
            "evaluations that wait without saying for what",
            "failed health checks",
        }
