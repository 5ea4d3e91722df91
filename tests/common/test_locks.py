from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.db import connection, transaction

from common import locks
from common.locks import Lock
from common.prepared_sql import fetch
from config.settings.base import OWN_APPS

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
