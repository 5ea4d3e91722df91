import asyncio

import pytest
from django.core.cache import cache
from django.db import connection

from common import errands, workers
from config.celery import PERIODIC, app
from tests.support.worker import run_errands

begun = []


@errands.Errand
def fetch(subject, version=0):
    begun.append((subject, version))
    if not version:
        for other_subject, later in [(1, 1), (2, 1), (1, 2)]:
            fetch.task(other_subject, version=later)
        begun.append("the first ended")


def test_one_runs_for_a_subject_and_then_once_more_with_the_latest_arguments(db):
    fetch.start(1)
    run_errands()
    run_errands()
    assert begun == [(1, 0), (2, 1), "the first ended", (1, 2)]


def test_it_stays_alone_though_redis_is_emptied(db, monkeypatch):
    async def until_renewed():
        while not cache.get("lease"):
            await asyncio.sleep(0.01)

    monkeypatch.setattr(errands, "RENEW_EVERY", 0.01)
    with errands._keeping("lease"):
        cache.clear()
        errands.wait_for(asyncio.wait_for(until_renewed(), 10))
    assert cache.get("lease") is None


def test_it_holds_no_database_connection_while_it_waits(transactional_db):
    connection.ensure_connection()
    held = connection.connection
    assert errands.wait_for(asyncio.sleep(0, "done")) == "done"
    assert held.closed


def test_it_is_cancelled_once_unwanted(db, monkeypatch):
    monkeypatch.setattr(errands, "ASK_EVERY", 0.01)
    with pytest.raises(errands.Unwanted):
        errands.wait_for(asyncio.sleep(3600), lambda: False)


def test_errands_have_their_own_queue_and_a_plain_celery_worker_takes_both():
    def queue_of(task):
        return app.amqp.router.route({}, task)["queue"].name

    assert queue_of(fetch.name) == workers.ERRANDS
    assert queue_of("models_registry.tasks.advance_job") == workers.JOBS
    often_sent_to = {queue_of(task) for task, seconds in PERIODIC.items() if seconds <= 5}
    assert set(app.amqp.queues.consume_from) == often_sent_to == set(workers.WORK)
