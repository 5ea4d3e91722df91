"""What is a hang, and which timings are Unseat's own."""

import asyncio
import time

import pytest

from models_registry.engine import pacing, stalls, timeouts
from models_registry.models import Call
from models_registry.wire.types import Fault, Outcome, Reply
from tests.models_registry.calling import call
from tests.models_registry.engine.plain_jobs import in_turn
from tests.support.provider import Script
from tests.support.worker import settle

WORD = b'data: {"choices": [{"delta": {"content": "word "}}]}\n\n'
THOUGHT = b'data: {"choices": [{"delta": {"reasoning_content": "hm "}}]}\n\n'
EMPTY = b'data: {"choices": [{"delta": {"content": ""}}]}\n\n'
END = b'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\n'


def test_an_answer_that_keeps_coming_is_not_cut(model_server):
    script = Script(raw=[THOUGHT] * 10 + [WORD] * 10 + [END], gap=0.02)
    assert call(model_server, script, silence_limit=0.3).outcome is Outcome.OK


@pytest.mark.parametrize(
    ("piece", "limit", "detail"),
    [
        (b": ping\n\n" + EMPTY, {"silence_limit": 0.1}, "No output for"),
        (WORD, {"timeout": 0.1}, "No complete answer within"),
    ],
)
def test_endless_pings_and_an_endless_drip_end(model_server, piece, limit, detail):
    reply = call(model_server, Script(raw=[piece] * 1000, gap=0.02), **limit)
    assert (reply.fault, reply.timed_out) == (Fault.TRANSIENT, True)
    assert reply.detail.startswith(detail)


@pytest.mark.parametrize(("retry_thinks_for", "failed"), [(0, True), (0.2, False)])
def test_a_cut_counts_against_the_model_unless_it_was_only_thinking(
    queue, model_server, monkeypatch, retry_thinks_for, failed
):
    for name, value in {"SHORTEST": 0.3, "TIMES_THE_LONGEST": 0, "ENOUGH_CALLS": 1}.items():
        monkeypatch.setattr(timeouts, name, value)
    retry = Script("ok", delay=retry_thinks_for)
    model_server.answer = in_turn("ok", Script("late", delay=20), retry)
    queue(count=2, max_concurrency=1)
    settle()
    cut = Call.objects.latest("pk")
    assert (cut.text, cut.first_attempt_failed, cut.estimated) == ("ok", failed, failed)


def test_a_stalled_loop_leaves_an_answer_but_no_timing(queue, model_server, monkeypatch):
    frozen_for = [0]
    monkeypatch.setattr(stalls, "clock", lambda: time.monotonic() + frozen_for[0])

    def freeze_once(request):
        frozen_for[0] = 60
        return "ok"

    model_server.answer = freeze_once
    queue(count=2, max_concurrency=1)
    settle()
    frozen, later = Call.objects.order_by("pk")
    assert (frozen.outcome, frozen.ttft_ms, frozen.total_ms) == ("ok", None, None)
    assert 0 < later.ttft_ms <= later.total_ms


TIME_OUT = Reply(Outcome.ERROR, fault=Fault.TRANSIENT, timed_out=True, total_ms=600_000)


@pytest.mark.parametrize(
    ("reply", "stall", "kept"),
    [
        (Reply(Outcome.OK, ttft_ms=300, total_ms=17_000), 15, (300, None, None)),
        (Reply(Outcome.OK, ttft_ms=300, total_ms=60_000), 1, (300, 60_000, None)),
        (TIME_OUT, 590, (None, None, Fault.STALLED)),
        (TIME_OUT, 2, (None, 600_000, Fault.TRANSIENT)),
    ],
)
def test_only_what_a_stall_could_have_changed_is_dropped(monkeypatch, reply, stall, kept):
    """The call is sent at 0, and the stall starts a second later."""
    monkeypatch.setattr(stalls, "SHORTEST_STALL", 0.25)
    monkeypatch.setattr(stalls, "clock", iter([1, 1 + stall]).__next__)
    left = stalls.Stalls().discount(reply, sent_at=0)
    assert (left.ttft_ms, left.total_ms, left.fault) == kept


@pytest.mark.parametrize(("late_by", "open_at_next_start"), [(0, 109), (0.05, 99)])
def test_a_loop_that_runs_late_starts_no_stream_until_few_are_open(
    monkeypatch, late_by, open_at_next_start
):
    """One stream ends during each pause."""
    now, streams = [0], [110]

    async def pause(seconds):
        if seconds:
            now[0] += seconds + late_by
            streams[0] -= 1

    monkeypatch.setattr(pacing, "perf_counter", lambda: now[0])
    monkeypatch.setattr(pacing, "sleep", pause)
    asyncio.run(pacing.Pacing(lambda: streams[0]).wait_for_turn())
    assert streams == [open_at_next_start]
