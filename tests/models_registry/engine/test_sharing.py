"""Jobs share a provider, and a driver's time, and none holds up the others."""

import random
import threading
from collections import Counter
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from common import locks
from common.locks import Lock
from models_registry import jobs
from models_registry.engine import claiming, leases, preparing, sharing
from models_registry.engine.storing import store
from models_registry.models import Call, Lane, Price
from models_registry.wire.types import Outcome, Reply
from tests.models_registry.engine.plain_jobs import build
from tests.support.worker import claim, settle


def under_way():
    Lane.objects.update(one_at_a_time=False, has_answered=True)
    return leases.acquire("test")


def answer(driver, calls):
    store(driver, [(call, Reply(Outcome.OK, "ok")) for call in calls], timezone.now())


def by_job(calls):
    return Counter(call.job_id for call in calls)


def test_a_job_far_along_its_order_gets_as_many_places_as_a_new_one(queue):
    old, arm = queue(count=0, max_concurrency=8)
    jobs.enqueue(old, arm, "plain", range(900, 950))
    new, _ = queue(count=50, arm=arm)
    small, _ = queue(count=2, arm=arm)
    assert by_job(claim(under_way(), timezone.now())) == {old.pk: 3, new.pk: 3, small.pk: 2}


def test_freed_places_go_to_the_job_that_has_fewer(queue):
    first, arm = queue(count=50, max_concurrency=8)
    driver = under_way()
    taken = claim(driver, timezone.now())
    second, _ = queue(count=50, arm=arm)
    Lane.objects.update(one_at_a_time=False)
    answer(driver, taken[:6])
    assert by_job(claim(driver, timezone.now())) == {first.pk: 2, second.pk: 4}


def test_jobs_take_turns_at_a_provider_that_takes_one_call_at_a_time(queue):
    random.seed(1)
    _, arm = queue(count=30, max_concurrency=1)
    queue(count=30, arm=arm)
    driver, sent = under_way(), []
    for _ in range(30):
        sent += claim(driver, timezone.now())
        answer(driver, sent[-1:])
    assert sorted(by_job(sent).values())[0] in range(10, 16)


def test_hurried_calls_go_before_all_others(queue):
    _, arm = queue(count=50, max_concurrency=4)
    awaited, _ = queue(count=50, arm=arm)
    hurried = set(awaited.calls.filter(priority__gte=46).values_list("pk", flat=True))
    jobs.hurry(Call.objects.filter(pk__in=hurried))
    assert {call.call_id for call in claim(under_way(), timezone.now())} == hurried


def test_a_job_whose_requests_are_slow_to_build_gets_few_in_a_turn(queue):
    slow, arm = queue(count=50, max_concurrency=20)
    quick, _ = queue(count=50, arm=arm)
    allowances = sharing.Allowances()
    allowances.note_built(slow.pk, calls=4, seconds=2 * sharing.BUILD_SECONDS)
    claims = claiming.claim(under_way(), allowances, timezone.now())
    assert by_job(claims) == {slow.pk: 2, quick.pk: 18}


def test_a_job_at_its_cap_gives_back_its_places_and_its_requests_a_minute(queue):
    capped, arm = queue(count=5, cap=0, requests_per_minute=1)
    Price.objects.create(arm=arm, input=1, output=1)
    driver, allowances, now = under_way(), sharing.Allowances(), timezone.now()
    claims = claiming.claim(driver, allowances, now)
    assert by_job(claims) == {capped.pk: 1}
    assert list(preparing.prepare(claims, allowances, now)) == [[]]

    other, _ = queue(count=5, arm=arm)
    Lane.objects.update(one_at_a_time=False)
    assert by_job(claim(driver, now + timedelta(seconds=1))) == {other.pk: 1}


def test_another_worker_can_lease_while_requests_are_built(transactional_db, queue, monkeypatch):
    lock_was_free = []

    def other_worker():
        with locks.trying(Lock.LEASING_CALLS) as held:
            lock_was_free.append(held)
        connection.close()

    def watched(ids):
        thread = threading.Thread(target=other_worker)
        thread.start()
        thread.join()
        return build(ids)

    monkeypatch.setitem(jobs.PURPOSES, "plain", jobs.Purpose(watched, attempts=1))
    queue(count=1)
    settle()
    assert lock_was_free == [True]
