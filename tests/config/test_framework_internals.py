"""Where Unseat leans on what a framework does not promise. If one fails, read that code again."""

import pytest
from django.db import DataError, connection
from kombu.transport.redis import Channel

import config.tasks  # noqa: F401 (what a worker imports)
from common.prepared_sql import fetch
from config.celery import app
from config.operations import pool


def test_fetch_is_prepared_and_still_goes_through_django(db, django_assert_num_queries):
    with django_assert_num_queries(3):
        for number in range(3):
            assert fetch("SELECT %(n)s::int + 41 AS total", n=number)[0].total == number + 41
    prepared = fetch("SELECT statement FROM pg_prepared_statements")
    assert ("SELECT $1::int + 41 AS total",) in prepared
    with pytest.raises(DataError):
        fetch("SELECT 1 / %(n)s", n=0)


def test_the_pool_drops_every_dead_connection_once_it_has_met_one(db, monkeypatch):
    pooled = connection.copy()
    pooled.settings_dict["OPTIONS"]["pool"] = pool.OPTIONS
    monkeypatch.setattr(pool, "connection", pooled)
    try:
        pooled.pool.open()
        taken = [pooled.pool.getconn() for _ in range(6)]
        for each in taken:
            pooled.pool.putconn(each)
            fetch("SELECT pg_terminate_backend(%(pid)s)", pid=each.info.backend_pid)
        fetch("SELECT pg_terminate_backend(%(pid)s, 5000)", pid=taken[-1].info.backend_pid)
        with pooled.cursor() as cursor:
            cursor.execute("SELECT 1")
        assert all(each.closed for each in taken)
    finally:
        pooled.close()
        pooled.close_pool()


def messages_put_back(queue):
    """By a connection that closes while it holds one."""
    with app.connection_for_write() as broker:
        held = broker.SimpleQueue(queue)
        held.put("wake up")
        held.get_nowait()
    with app.connection_for_write() as broker:
        return broker.SimpleQueue(queue).clear()


@pytest.mark.usefixtures("servers")
def test_kombu_puts_no_message_back_though_by_itself_it_would(monkeypatch):
    assert messages_put_back("as-configured") == 0
    monkeypatch.delattr(Channel, "do_restore")
    assert messages_put_back("by-itself") == 1
