"""How a reply ends: its finish reason and its token counts."""

import json
from pathlib import Path

import pytest

from models_registry.wire import usage
from models_registry.wire.client import FORMATS
from models_registry.wire.types import Fault, Outcome, Usage
from tests.models_registry.calling import QUESTION, call
from tests.support.provider import Script
from tests.support.provider_formats import event

REPORTED = Path(__file__).parents[2] / "reported"
COUNTS = {"prompt_tokens": 30, "completion_tokens": 5}


def reported(name):
    cases = json.loads((REPORTED / name).read_text())
    return pytest.mark.parametrize("case", cases.values(), ids=cases)


def chat_stream(text, finish=None, usage=COUNTS):
    chunk = {"choices": [{"delta": {"content": text}, "finish_reason": finish}]}
    return Script(raw=[event(chunk) + event({"choices": [], "usage": usage}) + b"data: [DONE]\n\n"])


def ending(kind, reason=None, counts=None):
    """The reply of a stream in this format that says "Oslo." and then ends in good order."""
    events = {
        "openai": [
            {"choices": [{"delta": {"content": "Oslo."}, "finish_reason": reason}], "usage": counts}
        ],
        "openai-responses": [
            {"type": "response.output_text.delta", "delta": "Oslo."},
            {
                "type": "response.completed",
                "response": {"incomplete_details": {"reason": reason}, "usage": counts},
            },
        ],
        "anthropic": [
            {"type": "content_block_start", "content_block": {"type": "text", "text": "Oslo."}},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": counts},
        ],
        "gemini": [
            {"candidates": [{"content": {"parts": [{"text": "Oslo."}]}}], "usageMetadata": counts},
            {"candidates": [{"finishReason": reason}], "usageMetadata": {"trafficType": "X"}},
        ],
    }
    transcript = FORMATS[kind].Reader(QUESTION)
    for each in events[kind]:
        transcript.read_event(each, 0)
    transcript.closed = True
    return transcript.reply(budget=10_000)


@reported("finish-reasons.json")
def test_reported_finish_reasons(model_server, case):
    reply = call(model_server, chat_stream(**case["reply"]))
    assert (reply.outcome, reply.fault, reply.usage) == (case["outcome"], None, Usage(30, 0, 0, 5))


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_knows_every_vendors_reasons(kind):
    reasons = {
        Outcome.OK: [None, "STOP", "stop", "END_TURN", "COMPLETE", "tool_use"],
        Outcome.BUDGET: ["MAX_TOKENS", "max_tokens", "Length", "max_output_tokens"],
        Outcome.REFUSED: ["SAFETY", "refusal", "content_filter", "guardrail_intervened"],
        Outcome.ERROR: ["OTHER", "pause_turn", "ERROR", 7],
    }
    for outcome, each in reasons.items():
        assert [ending(kind, reason).outcome for reason in each] == [outcome] * len(each)


def test_an_answer_that_fills_its_budget_and_gives_no_reason_ran_out(model_server):
    assert call(model_server, chat_stream("Osl"), max_tokens=5).outcome is Outcome.BUDGET


def test_a_completed_response_that_fills_its_budget_ran_out(model_server):
    reply = call(model_server, "It is Os", kind="openai-responses", max_tokens=3)
    assert (reply.outcome, reply.finish_reason) == (Outcome.BUDGET, "completed")


def test_a_stream_that_only_closes_is_retried(model_server):
    assert call(model_server, Script(raw=[b"data: [DONE]\n\n"])).fault is Fault.TRANSIENT


@reported("usage.json")
@pytest.mark.parametrize("kind", FORMATS)
def test_reported_usage(kind, case):
    used = ending(kind, "stop", case["reply"]["usage"]).usage
    assert [used.input_tokens, used.cached_tokens, used.output_tokens] == case[
        "fresh_cached_output"
    ]
    assert not used.estimated


@pytest.mark.parametrize(
    ("counts", "used"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 17817}}, Usage(86, 17817, 0, 10)),
        ({"prompt_cache_hit_tokens": 17817}, Usage(86, 17817, 0, 10)),
        ({"prompt_tokens_details": {"cache_write_tokens": 17900}}, Usage(3, 0, 17900, 10)),
        ({"cache_creation_input_tokens": 17900}, Usage(3, 0, 17900, 10)),
        # A gateway that keeps Anthropic's habit of counting the cache beside the input:
        ({"cache_read_input_tokens": 20000}, Usage(17903, 20000, 0, 10)),
        ({"cache_read_input_tokens": 2000, "total_tokens": 19913}, Usage(17903, 2000, 0, 10)),
        ({"reasoning_tokens": 7, "total_tokens": 17913}, Usage(17903, 0, 0, 10)),
        ({"reasoning_tokens": 7, "total_tokens": 17920}, Usage(17903, 0, 0, 17)),
        ({"reasoning_tokens": 500}, Usage(17903, 0, 0, 510)),
        ({"reasoning_tokens": 11, "total_tokens": 17913}, Usage(17903, 0, 0, 11)),
        ({"prompt_tokens": "1000", "completion_tokens": "50"}, Usage(1000, 0, 0, 50)),
        ({"cached_tokens": "n/a", "total_tokens": "inf"}, Usage(17903, 0, 0, 10)),
        ({"total_tokens": 5}, Usage(17903, 0, 0, 10)),
        ({"completion_tokens": None, "total_tokens": 18000}, Usage(17903, 0, 0, 97)),
        ({"prompt_tokens": None, "total_tokens": 18000}, Usage(17990, 0, 0, 10)),
    ],
)
def test_each_token_is_counted_once(counts, used):
    counts = {"prompt_tokens": 17903, "completion_tokens": 10} | counts
    assert usage.billed(usage.flattened(counts)) == used


@pytest.mark.parametrize(
    ("kind", "counts"),
    [
        ("openai-responses", {"input_tokens": 30, "output_tokens": 100, "total_tokens": 2130}),
        ("anthropic", {"input_tokens": 30, "output_tokens": 100, "total_tokens": 2130}),
        ("gemini", {"promptTokenCount": 30, "candidatesTokenCount": 100, "totalTokenCount": 2130}),
    ],
)
def test_thinking_that_only_the_total_shows_is_billed(kind, counts):
    assert ending(kind, "stop", counts).usage == Usage(30, 0, 0, 2100)


def test_a_lone_total_is_split_by_an_estimate():
    used = ending("openai", "stop", {"total_tokens": 2130}).usage
    assert used == Usage(12, 0, 0, 2118, estimated=True)
