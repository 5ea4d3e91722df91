from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.db import connection, transaction

from common import locks
from common.locks import Lock
from common.prepared_sql import fetch
from config.settings.base import OWN_APPS
from models_registry import jobs
from models_registry.tasks import advance_job

ROOT = Path(__file__).resolve().parents[2]


def is_free_elsewhere(lock, key=0):
    def look():
        try:
            with locks.trying(lock, key) as held:
                return held
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(look).result()


@pytest.mark.django_db(transaction=True)
def test_a_lock_keeps_out_other_connections_for_its_own_key_until_it_ends():
    with transaction.atomic():
        locks.hold(Lock.ACTING_AS_REVIEWER, 7)
        assert not is_free_elsewhere(Lock.ACTING_AS_REVIEWER, 7)
        assert is_free_elsewhere(Lock.ACTING_AS_REVIEWER, 8)
        assert is_free_elsewhere(Lock.ADVANCING_JOB, 7)
    assert is_free_elsewhere(Lock.ACTING_AS_REVIEWER, 7)
    with locks.trying(Lock.BUILDING_SET) as held:
        assert held and not is_free_elsewhere(Lock.BUILDING_SET)
    assert is_free_elsewhere(Lock.BUILDING_SET)


def test_an_idle_limit_costs_no_second_query(db, django_assert_num_queries):
    with django_assert_num_queries(1):
        locks.hold(Lock.LEASING_CALLS, idle_seconds=30)
    assert fetch("SHOW idle_in_transaction_session_timeout") == [("30s",)]


def test_no_other_module_takes_an_advisory_lock():
    sources = [path for app in ("common", *OWN_APPS) for path in (ROOT / app).rglob("*.py")]
    takers = [path for path in sources if "_advisory_" in path.read_text()]
    assert takers == [ROOT / "common" / "locks.py"]


@pytest.mark.django_db(transaction=True)
def test_a_deletion_waits_for_an_advance_but_not_for_the_long_one_of_a_build(monkeypatch):
    monkeypatch.setattr(jobs, "ADVANCERS", {})
    free = {}

    def look(job):
        free[job.kind] = is_free_elsewhere(Lock.ADVANCING)

    for kind, writes_evidence in [("evaluation", True), ("build", False)]:
        jobs.advances(kind, writes_evidence=writes_evidence)(look)
        advance_job(jobs.start(kind).pk)
    assert free == {"evaluation": False, "build": True}
