"""The call engine against a real HTTP server: retries, limits, billing and the spend cap."""

import threading
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from common.prepared_sql import fetch
from models_registry import jobs, troubles, waiting
from models_registry.engine import driver, leases
from models_registry.engine.storing import store
from models_registry.models import Call, Driver, Job, Lane, Price, Throttle
from models_registry.spend import spent
from models_registry.wire.types import Outcome, Reply
from tests.models_registry.engine.plain_jobs import in_turn, outcomes
from tests.support.provider import Script
from tests.support.worker import claim, settle, sweep


def test_a_reply_is_stored_with_its_timings_tokens_and_version(queue, model_server):
    model_server.answer = in_turn(Script("Paris, of course.", delay=0.05, model_version="m-2027"))
    queue()
    settle()
    call = Call.objects.get()
    assert (call.outcome, call.text, call.model_version) == ("ok", "Paris, of course.", "m-2027")
    assert 50 <= call.ttft_ms <= call.total_ms
    assert call.output_tokens == 3


@pytest.mark.parametrize(
    ("first", "failed"),
    [
        (Script(status=500), True),
        (Script("Half", error={"error": {"type": "rate_limit_error", "message": "Slow"}}), False),
    ],
)
def test_a_retry_does_not_hide_that_the_first_attempt_failed(queue, model_server, first, failed):
    model_server.answer = in_turn(first, Script("ok"))
    queue()
    settle()
    call = Call.objects.get()
    assert (call.outcome, call.attempts, call.first_attempt_failed) == ("ok", 2, failed)


def test_every_attempt_is_billed(queue, model_server):
    usage = {"prompt_tokens": 10, "completion_tokens": 5}
    model_server.answer = in_turn(Script("Half an answer", cut=True), Script("Whole", usage=usage))
    job, _ = queue()
    settle()
    call = Call.objects.get()
    assert (call.text, call.estimated) == ("Whole", True)
    assert call.output_tokens == job.spend.get().output_tokens > 5


def test_cached_tokens_are_billed_once_at_their_own_price(queue, model_server):
    details = {"cached_tokens": 17_817}
    usage = {"prompt_tokens": 17_903, "completion_tokens": 0, "prompt_tokens_details": details}
    model_server.answer = in_turn(Script("ok", usage=usage | {"completion_tokens": 1}))
    job, arm = queue()
    Price.objects.create(arm=arm, input=10, cached_input=1, output=0)
    settle()
    assert spent(job).usd == pytest.approx((86 * 10 + 17_817) / 1e6)


def test_a_spent_budget_is_billed_and_not_retried(queue, model_server):
    usage = {"prompt_tokens": 5, "completion_tokens": 1000}
    model_server.answer = in_turn(Script("", finish_reason="length", usage=usage))
    job, _ = queue()
    settle()
    assert (outcomes(), job.spend.get().output_tokens) == (["budget"], 1000)


def test_a_rate_limit_is_waited_out_lowers_concurrency_and_is_no_failure(queue, model_server):
    model_server.answer = in_turn(Script(status=429, headers={"Retry-After": "2"}), Script("ok"))
    job, _ = queue(max_concurrency=8)
    driver.drive("test", linger=0)
    throttle = Throttle.objects.get()
    assert throttle.lowered_concurrency == 4
    assert 1.5 < (throttle.blocked_until - timezone.now()).total_seconds() <= 2
    driver.drive("test", linger=0)
    assert len(model_server.requests) == 1
    assert waiting.in_words(job)

    Throttle.objects.update(blocked_until=timezone.now())
    sweep()
    call = Call.objects.get()
    assert (call.outcome, call.attempts, waiting.in_words(job)) == ("ok", 1, [])
    assert call.first_attempt_failed is False


@pytest.mark.parametrize(
    "script",
    [
        Script(status=401, error="Incorrect API key"),
        Script(
            status=404, error={"error": {"code": "model_not_found", "message": "No such model"}}
        ),
        Script(status=429, error={"error": {"type": "insufficient_quota", "message": "No credit"}}),
    ],
)
def test_what_only_an_admin_can_mend_pauses_the_job_and_fails_no_call(queue, model_server, script):
    model_server.answer = in_turn(script)
    job, _ = queue(count=40)
    settle()
    job.refresh_from_db()
    assert job.status == "paused"
    assert script.error_body["error"]["message"] in job.reason
    assert set(outcomes()) == {""}
    assert len(model_server.requests) == 1


def test_a_budget_above_the_models_cap_is_lowered_and_recorded(queue, model_server):
    refusal = "max_tokens is too large: 1000. This model supports at most 512 completion tokens."
    model_server.answer = lambda r: (
        Script(status=400, error=refusal) if r.body["max_tokens"] > 512 else "ok"
    )
    job, _ = queue(count=5)
    settle()
    assert set(Call.objects.values_list("outcome", "budget")) == {("ok", 512)}
    assert set(Call.objects.values_list("first_attempt_failed", flat=True)) == {False}
    assert len(model_server.requests) == 6
    assert "lowered from 1,000 tokens, to 512" in troubles.warnings(job)[0]


def test_concurrency_keeps_to_the_providers_limit(queue, model_server):
    open_now, peaks, lock = set(), [], threading.Lock()

    def answer(request):
        with lock:
            open_now.add(request.prompt)
            peaks.append(len(open_now))
        time.sleep(0.1)
        open_now.discard(request.prompt)
        return "ok"

    model_server.answer = answer
    queue(count=12, max_concurrency=3)
    settle()
    assert (max(peaks), len(peaks)) == (3, 12)


def test_two_workers_share_the_limit_and_never_the_same_call(queue):
    queue(count=20, max_concurrency=7)
    Lane.objects.update(one_at_a_time=False)
    first, second = leases.acquire("first"), leases.acquire("second")
    taken = [{f.call_id for f in claim(d, timezone.now())} for d in (first, second, first)]
    assert [len(ids) for ids in taken] == [4, 3, 0]
    assert not taken[0] & taken[1]
    assert leases.acquire("first") is None


def test_requests_a_minute_hold_across_workers(queue):
    queue(count=200, max_concurrency=200, requests_per_minute=30)
    Lane.objects.update(one_at_a_time=False)
    drivers, start = [leases.acquire("first"), leases.acquire("second")], timezone.now()
    sent = sum(len(claim(drivers[n % 2], start + timedelta(seconds=n / 2))) for n in range(120))
    assert 24 <= sent <= 30


def test_a_dead_workers_calls_go_to_the_next_and_the_first_outcome_stands(queue, model_server):
    queue(count=3)
    Lane.objects.update(one_at_a_time=False)
    dead = leases.acquire("dead")
    leased = claim(dead, timezone.now())
    Driver.objects.update(expires_at=timezone.now())
    model_server.answer = in_turn(Script("from the living"))
    sweep()
    store(dead, [(call, Reply(Outcome.OK, "late")) for call in leased], timezone.now())
    assert list(Call.objects.values_list("text", flat=True)) == ["from the living"] * 3


def test_the_cap_pauses_before_it_is_passed_counting_calls_in_flight(queue, model_server):
    usage = {"prompt_tokens": 1, "completion_tokens": 1000}
    model_server.answer = in_turn(Script("ok", usage=usage))
    job, arm = queue(count=30, cap=5.5, max_concurrency=30)
    Price.objects.create(arm=arm, input=0, output=1000)  # a dollar a call
    settle()
    job.refresh_from_db()
    assert (job.status, spent(job).usd, len(model_server.requests)) == ("paused", 5, 5)
    assert "$5.50" in job.reason


def test_the_cap_holds_where_thinking_is_billed_beyond_the_budget(queue, model_server):
    usage = {"prompt_tokens": 1, "completion_tokens": 10, "total_tokens": 20_001}
    model_server.answer = in_turn(Script("a slow answer", usage=usage, gap=0.1))
    job, arm = queue(count=30, cap=110, max_concurrency=30)
    Price.objects.create(arm=arm, input=0, output=1000)  # $20 a call, and $1 for its budget
    settle()
    job.refresh_from_db()
    assert (job.status, spent(job).usd) == ("paused", 80)


def test_a_cap_pauses_for_an_arm_whose_price_has_gone(queue, model_server):
    job, arm = queue(cap=5)
    settle()
    job.refresh_from_db()
    assert (job.status, model_server.requests) == ("paused", [])
    assert job.reason.startswith(f"{arm} has no price")

    Price.objects.create(arm=arm, input=0, output=0)
    jobs.resume(job)
    settle()
    assert outcomes() == ["ok"]


def test_a_job_at_its_cap_or_with_a_broken_builder_holds_up_no_other(queue, monkeypatch):
    capped, arm = queue(count=5, cap=0, max_concurrency=2)
    Price.objects.create(arm=arm, input=1, output=1)
    monkeypatch.setitem(jobs.PURPOSES, "broken", jobs.Purpose(lambda ids: 1 / 0, attempts=1))
    broken = jobs.start("plain")
    jobs.enqueue(broken, arm, "broken", [0])
    free, _ = queue(count=5, arm=arm)
    settle()
    assert free.calls.filter(outcome="ok").count() == 5
    assert {job.pk for job in Job.objects.filter(status="paused")} == {capped.pk, broken.pk}


def test_litellms_deployment_is_recorded_as_the_fingerprint(queue, model_server):
    model_server.answer = in_turn(Script("ok", headers={"x-litellm-model-id": "eu-1"}))
    queue()
    settle()
    assert Call.objects.get().fingerprint == "eu-1"


def test_a_builder_may_sort_its_few_rows_instead_of_walking_a_whole_index(queue, monkeypatch):
    sorting, plain = [], jobs.PURPOSES["plain"]

    def build(ids):
        sorting.append(fetch("SHOW enable_sort")[0][0])
        return plain.build(ids)

    monkeypatch.setitem(jobs.PURPOSES, "plain", jobs.Purpose(build, attempts=4))
    queue()
    driver.drive("test", linger=0)
    assert sorting == ["on"]
