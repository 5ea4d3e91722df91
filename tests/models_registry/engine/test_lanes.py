"""Whose failure it is: first calls, outages, an account's refusals, and arms that really fail."""

import threading
from collections import Counter
from datetime import timedelta
from itertools import count
from unittest.mock import patch

import pytest
from django.db.models import Sum
from django.utils import timezone

from models_registry import jobs, waiting
from models_registry.engine import doubts, leases, streams, trials
from models_registry.models import Call, Throttle
from tests.models_registry.engine.plain_jobs import in_turn, outcomes
from tests.support import make
from tests.support.provider import Script
from tests.support.worker import claim, settle, sweep

DOWN = Script(status=503, error="Down for a while")
CUT = Script("Half an ans", cut=True)
ON_HOLD = Script(status=400, error="This organization is on hold")
FILTERED = Script(status=400, error="The request was flagged")
DENIED = Script(status=403, error="Blocked by our firewall")
TOO_LONG = Script(status=400, error="prompt is too long")
EMPTY = Script("", usage={"prompt_tokens": 0, "completion_tokens": 0})
BLOCKED = Script("", finish_reason="content_filter")


def after(answers, trouble):
    """So many answers, and then the trouble."""
    sent = count()
    return lambda request: "ok" if next(sent) < answers else trouble


def number(request):
    """Of the call, or None for the greeting that a health check may send."""
    return int(request.prompt[5:]) if request.prompt.startswith("call ") else None


def status_of(job):
    job.refresh_from_db()
    return job.status


def assert_nothing_counts_against_the_arm():
    assert set(Call.objects.values_list("outcome", "first_attempt_failed", "output_tokens")) == {
        ("ok", False, 1)
    }


@pytest.fixture
def wait(time_machine):
    def wait(**span):
        time_machine.move_to(timezone.now() + timedelta(**span))
        sweep()

    return wait


def test_each_arms_first_call_goes_alone_and_the_job_waits_for_them_all(queue):
    job, arm = queue(count=5)
    jobs.enqueue(job, make.arm("other", arm.provider), "plain", range(5))
    driver = leases.acquire("test")
    first, second = claim(driver, timezone.now())
    assert first.arm_id != second.arm_id

    trials.release([first.call_id])
    assert claim(driver, timezone.now()) == []
    trials.release([second.call_id])
    assert len(claim(driver, timezone.now())) == 8


@pytest.mark.parametrize("first_is_silent", [False, True])
def test_the_others_do_not_wait_for_a_slow_first_answer_to_end(
    queue, model_server, monkeypatch, first_is_silent
):
    monkeypatch.setattr(streams, "REFUSED_WITHIN", 0.05 if first_is_silent else 60)
    second_came = threading.Event()

    def pieces():
        if not first_is_silent:
            yield b'data: {"choices": [{"delta": {"content": "Slow"}}]}\n\n'
        reason = b"stop" if second_came.wait(10) else b"length"
        yield (
            b'data: {"choices": [{"delta": {"content": "."}, "finish_reason": "%b"}]}\n\n' % reason
        )

    model_server.answer = lambda r: (
        (second_came.set() or "ok") if number(r) else Script(raw=pieces())
    )
    queue(count=2)
    settle()
    assert (outcomes(), len(model_server.requests)) == (["ok", "ok"], 2)


@pytest.mark.parametrize(
    ("bad", "place", "outcome", "attempts"),
    [
        (TOO_LONG, 0, "context_overflow", 4),
        (FILTERED, 0, "refused", 4),
        (DENIED, 0, "error", 4),
        (ON_HOLD, 2, "error", 4),
        (EMPTY, 0, "empty", 1),
        (BLOCKED, 2, "refused", 1),
        (CUT, 0, "error", 4),
        (Script("Half", error="overloaded"), 2, "error", 4),
    ],
)
def test_one_bad_prompt_is_the_arms_failure_wherever_it_comes(
    queue, model_server, bad, outcome, attempts, place
):
    model_server.answer = lambda request: bad if number(request) == place else "ok"
    job, _ = queue(count=3, max_concurrency=1)
    settle()
    assert outcomes() == [outcome if n == place else "ok" for n in range(3)]
    assert Counter(map(number, model_server.requests))[place] == attempts
    billed = job.spend.filter(purpose="plain").aggregate(made=Sum("calls"), failed=Sum("failures"))
    assert (status_of(job), billed) == ("running", {"made": 3, "failed": 1})


def test_many_repeats_of_a_bad_first_prompt_do_not_pause_the_job(queue, model_server):
    model_server.answer = lambda request: "ok" if number(request) else ON_HOLD
    job, arm = queue(count=0)
    jobs.enqueue(job, arm, "plain", [0] * 10 + [1])
    settle()
    assert outcomes() == ["error"] * 10 + ["ok"]


@pytest.mark.parametrize(
    ("trouble", "calls", "answers"),
    [(DOWN, 1, 0), (CUT, 20, 0), (DOWN, 2, 1), (CUT, 40, 5), (EMPTY, 12, 0), (BLOCKED, 30, 5)],
    ids=["tiny, at the start", "at the start", "in the last call", "midway", "empty", "filtered"],
)
def test_an_outage_is_waited_out_and_leaves_no_mark(
    queue, model_server, wait, trouble, calls, answers
):
    model_server.answer = after(answers, trouble)
    job, _ = queue(count=calls)
    settle()
    wait(seconds=20)
    (told,) = waiting.in_words(job)
    words = "had finished" if trouble is CUT else trouble.error or "The reply was empty"
    assert words in told
    assert (status_of(job), outcomes().count("ok"), "error" in outcomes()) == (
        "running",
        answers,
        False,
    )

    model_server.answer = in_turn("ok")
    wait(seconds=10)
    assert_nothing_counts_against_the_arm()
    assert waiting.in_words(job) == []
    lane = job.lanes.get()
    assert (lane.outages, words in lane.outage_error) == (1, True)
    assert lane.outage_time >= timedelta(seconds=30)


@pytest.mark.parametrize(("answers", "minutes"), [(0, 1), (2, 16)])
def test_an_outage_that_lasts_pauses_the_job(queue, model_server, wait, answers, minutes):
    model_server.answer = after(answers, DOWN)
    job, _ = queue(count=4)
    settle()
    for _ in range(4):
        assert status_of(job) == "running" or not answers
        wait(minutes=minutes / 4)
    assert (status_of(job), "Down for a while" in job.reason) == ("paused", True)

    model_server.answer = in_turn("ok")
    jobs.resume(job)
    settle()
    assert_nothing_counts_against_the_arm()


def test_an_address_that_never_answers_pauses_the_job(queue, closed_port, wait):
    job, _ = queue(count=3, arm=make.arm(at=make.provider(closed_port)))
    settle()
    wait(minutes=1)
    assert (status_of(job), "Could not connect" in job.reason) == ("paused", True)
    assert set(outcomes()) == {""}


def test_one_models_outage_holds_up_no_other_at_its_provider(queue, model_server):
    job, arm = queue()
    settle()
    model_server.answer = lambda request: DOWN if request.model == arm.model else "ok"
    for each in (arm, make.arm("other", arm.provider)):
        jobs.enqueue(job, each, "plain", range(10))
    settle()
    assert outcomes() == ["ok"] + [""] * 10 + ["ok"] * 10


@pytest.mark.parametrize(
    ("refusal", "calls", "answers"),
    [(ON_HOLD, 30, 0), (FILTERED, 1, 0), (DENIED, 3, 0), (TOO_LONG, 30, 5), (ON_HOLD, 3, 2)],
)
def test_calls_that_are_all_refused_pause_the_job_and_are_asked_again(
    queue, model_server, refusal, calls, answers
):
    model_server.answer = after(answers, refusal)
    job, _ = queue(count=calls)
    settle()
    assert (status_of(job), refusal.error in job.reason) == ("paused", True)
    assert Counter(outcomes()) == Counter({"ok": answers, "": calls - answers})
    assert answers or len(model_server.requests) == (2 if refusal is DENIED else 8)

    model_server.answer = in_turn("ok")
    jobs.resume(job)
    settle()
    assert_nothing_counts_against_the_arm()


def test_a_long_row_of_bad_prompts_is_no_outage_while_a_good_one_is_answered(queue, model_server):
    model_server.answer = lambda request: DOWN if number(request) else "ok"
    job, _ = queue(count=13)
    settle()
    assert (outcomes(), waiting.in_words(job)) == (["ok"] + ["error"] * 12, [])
    assert job.spend.filter(purpose=jobs.HEALTH_CHECK, calls__gt=0).exists()


def test_an_arm_that_is_empty_on_every_prompt_is_asked_each_only_once(queue, model_server):
    model_server.answer = lambda request: "ok" if number(request) is None else EMPTY
    job, _ = queue(count=12)
    settle()
    asked = sorted(n for n in map(number, model_server.requests) if n is not None)
    assert (outcomes(), asked, job.lanes.get().outages) == (["empty"] * 12, list(range(12)), 0)


@pytest.mark.parametrize("refusal", [ON_HOLD, TOO_LONG])
def test_a_refusal_that_is_not_repeated_does_not_count(queue, model_server, refusal):
    model_server.answer = in_turn(*["ok", "ok", "ok", refusal] * 2, "ok")
    queue(count=8, max_concurrency=1)
    settle()
    assert_nothing_counts_against_the_arm()


def test_a_prompt_that_crashes_the_server_ends_as_an_error(queue, model_server):
    down_for = 0  # requests

    def answer(request):
        nonlocal down_for
        if down_for:
            down_for -= 1
            return DOWN
        down_for = 10 * (number(request) == 1)
        return Script(status=500, error="CUDA error") if down_for else "ok"

    model_server.answer = answer
    job, _ = queue(count=4, max_concurrency=1)
    with patch("tests.support.worker.MOST_TRIALS", 20):
        settle()
    assert (outcomes(), job.lanes.get().outages) == (["ok", "error", "ok", "ok"], 5)
    assert Call.objects.get(outcome="error").detail == f"{doubts.BLAME}HTTP 500: CUDA error"


@pytest.mark.parametrize("place", [0, 1])
def test_a_prompt_that_is_always_rate_limited_holds_up_no_other(queue, model_server, wait, place):
    limited = Script(status=429, error="Resource exhausted")
    model_server.answer = lambda request: limited if number(request) == place else "ok"
    job, _ = queue(count=4, max_concurrency=1)
    settle()
    for _ in range(2):
        wait(seconds=2)
    assert outcomes() == ["" if n == place else "ok" for n in range(4)]

    for _ in range(5):
        wait(minutes=4)
    assert status_of(job) == "paused"
    assert job.reason.endswith("with 1 call left. HTTP 429: Resource exhausted")


def test_a_server_with_too_many_pending_requests_is_sent_fewer(queue, model_server, wait):
    busy = Script(status=503, error="server busy, try again. maximum pending requests exceeded")
    model_server.answer = in_turn(busy, "ok")
    queue(max_concurrency=8)
    settle()
    assert Throttle.objects.get().lowered_concurrency == 4
    wait(seconds=1)
    assert_nothing_counts_against_the_arm()
