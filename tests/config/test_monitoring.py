import socket
from functools import partial

import pytest
from django.core.cache import cache
from django.db import connection, connections
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from accounts.services import issue_token
from common import workers
from config.operations import health
from models_registry import jobs
from models_registry.models import Job, Price, Spend
from tests.support import make

SIGNS = {
    "No worker is running for model calls": partial(workers.note_listening, workers.JOBS),
    "No worker is running for webhooks": partial(workers.note_listening, workers.ERRANDS),
    "Beat is not running": workers.note_scheduled,
    "evaluations is busy or stuck": partial(workers.note_task_started, workers.JOBS),
    "downloads is busy or stuck": partial(workers.note_task_started, workers.ERRANDS),
}


@pytest.mark.parametrize("fault", SIGNS)
def test_healthz_fails_unless_work_is_being_picked_up(db, client, fault):
    for other in SIGNS.keys() - {fault}:
        SIGNS[other]()
    response = client.get("/healthz")
    assert response.status_code == 503
    assert response.json() == {"database": True, "broker": True, "worker": False}
    assert fault in workers.fault()
    SIGNS[fault]()
    assert client.get("/healthz").status_code == 200


def test_healthz_does_not_wait_for_a_database_that_is_silent(db, client, monkeypatch):
    monkeypatch.setattr(health, "DATABASE_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = {"HOST": "127.0.0.1", "PORT": silent.getsockname()[1]}
        monkeypatch.setitem(connections.settings, "default", connection.settings_dict | address)
        response = client.get("/healthz")
    assert (response.status_code, response.json()["database"]) == (503, False)


def test_healthz_reports_a_broker_that_is_gone(db, client, settings, tmp_path):
    settings.CACHES = {"default": settings.CACHES["default"] | {"LOCATION": f"unix://{tmp_path}/x"}}
    response = client.get("/healthz")
    assert (response.status_code, response.json()["broker"]) == (503, False)


@pytest.mark.usefixtures("servers")
def test_clearing_the_cache_leaves_other_keys():
    redis, theirs = cache._cache.get_client(), f"not-{cache.key_prefix}"
    redis.set(theirs, 1, ex=60)
    cache.set("ours", 1)
    cache.clear()
    assert cache.get("ours") is None
    assert redis.getdel(theirs) == b"1"


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}


def test_metrics_cover_the_queue_calls_errors_and_spend(pages):
    provider = make.provider(name='a "quoted"\nprovider')
    arm, job = make.arm(at=provider, name="arm"), Job.objects.create(kind="test")
    jobs.enqueue(job, arm, "answer", [0, 0, 0])
    Price.objects.create(arm=arm, input=1, output=4)
    used = {"calls": 5, "failures": 2, "input_tokens": 1_000_000, "output_tokens": 500_000}
    Spend.objects.create(job=job, arm=arm, purpose="answer", day=timezone.now().date(), **used)

    figures = scrape(pages)
    assert figures["unseat_calls_queued", provider.name] == 3
    assert figures["unseat_calls_in_flight", provider.name] == 0
    assert figures["unseat_calls_total", provider.name, "answer", "arm"] == 5
    assert figures["unseat_call_errors_total", provider.name, "answer", "arm"] == 2
    assert figures["unseat_spend_usd", "answer"] == 3

    Spend.objects.update(calls=6, output_tokens=750_000)
    jobs.pause(job, "By an admin.")
    figures = scrape(pages)
    assert figures["unseat_spend_usd", "answer"] == 4
    assert figures["unseat_calls_queued", provider.name] == 0
    assert figures["unseat_jobs", "paused"] == 1


@pytest.mark.parametrize(
    ("configured", "sent", "status"),
    [("scraper", "scraper", 200), ("scraper", "other", 401), ("", "", 401)],
)
def test_metrics_take_their_own_token(db, client, settings, configured, sent, status):
    settings.METRICS_TOKEN = configured
    assert client.get("/metrics", headers={"Authorization": f"Bearer {sent}"}).status_code == status


@pytest.mark.parametrize(("role", "status"), [("admin", 200), ("reader", 401)])
def test_metrics_take_an_admins_token(db, client, role, status):
    headers = {"Authorization": f"Bearer {issue_token(make.user(role), 'scraper')}"}
    assert client.get("/metrics", headers=headers).status_code == status
