import json

import pytest

from models_registry.wire import streaming
from models_registry.wire.types import Fault, Outcome, Request, Usage
from tests.models_registry.calling import call
from tests.support.provider import Script
from tests.support.provider_formats import event

DONE = b"data: [DONE]\n\n"


def delta(finish_reason=None, **fields):
    return event({"choices": [{"delta": fields, "finish_reason": finish_reason}]})


def test_a_streamed_answer_has_its_text_timings_tokens_and_version(model_server):
    script = Script("It is Paris.", model_version="m-2027", fingerprint="fp_1", delay=0.02)
    reply = call(model_server, script, api_key="secret", max_tokens=99)
    assert (reply.outcome, reply.text, reply.fault) == (Outcome.OK, "It is Paris.", None)
    assert (reply.model_version, reply.fingerprint) == ("m-2027", "fp_1")
    assert reply.usage == Usage(input_tokens=7, output_tokens=3)
    assert 20 <= reply.ttft_ms <= reply.total_ms
    [sent] = model_server.requests
    assert sent.headers["authorization"] == "Bearer secret"
    assert sent.body["max_tokens"] == 99
    assert "temperature" not in sent.body


def test_empty_choices_a_role_and_a_ping_are_not_the_first_token(model_server):
    preamble = event({"choices": [], "model": ""}) + delta(role="assistant") + b": ping\n\n"
    reply = call(model_server, Script(raw=[preamble, delta("stop", content="Hi")], gap=0.05))
    assert reply.text == "Hi"
    assert reply.ttft_ms >= 50


def test_text_survives_line_separators_and_reads_that_split_a_character(model_server):
    text = "a\u2028b\u0085c 日本 🙂"
    stream = delta("stop", content=text).replace(b"\n", b"\r\n")
    assert call(model_server, Script(raw=[bytes([b]) for b in stream], gap=0.0002)).text == text


def test_what_postgresql_refuses_is_replaced_and_a_split_emoji_is_joined(model_server):
    reply = call(model_server, Script(["a\0b\ud800c", "\ud83d", "\ude42"], model_version="v\0"))
    assert (reply.text, reply.model_version) == ("a\ufffdb\ufffdc🙂", "v\ufffd")


@pytest.mark.parametrize(
    "script",
    [
        Script("It is", cut=True),
        Script("It is", error="The server had an error"),
        Script("It is", finish_reason="error"),
        Script(raw=[delta(content="It is")]),
        Script(raw=[delta(content="It is") + b'{"error": {"message": "bare"}}\n\n' + DONE], gap=1),
        Script(raw=[delta(content="It is"), b'error: {"message": "slot lost"}\n\n', DONE]),
        Script(raw=[delta(content="It is"), b'{\n"error": {"message": "bare"}\n}']),
        Script(raw=[delta(content="It is"), b"data: {broken\n\n", delta("stop", content="!")]),
    ],
)
def test_a_stream_that_fails_midway_is_retried_and_billed_but_never_an_answer(model_server, script):
    reply = call(model_server, script)
    assert (reply.outcome, reply.fault, reply.text) == (Outcome.ERROR, Fault.TRANSIENT, "")
    assert reply.usage.input_tokens > 0
    assert reply.usage.output_tokens > 0


def test_a_budget_spent_on_reasoning_is_billed(model_server):
    usage = {"prompt_tokens": 9, "completion_tokens": 500}
    reply = call(model_server, Script(reasoning="Hmm", finish_reason="length", usage=usage))
    assert (reply.outcome, reply.usage.output_tokens, reply.ttft_ms) == (Outcome.BUDGET, 500, None)


@pytest.mark.parametrize(
    "counts", [False, {"prompt_tokens": 0, "completion_tokens": 0}, {"prompt_tokens": "many"}]
)
def test_missing_usage_is_estimated_not_zero(model_server, counts):
    usage = call(model_server, Script("It is Paris.", usage=counts)).usage
    assert usage == Usage(input_tokens=12, output_tokens=3, estimated=True)


@pytest.mark.parametrize("opening", ["", "<think>", "\n<think>\n"])
def test_inline_reasoning_is_neither_shown_nor_the_first_token(model_server, opening):
    script = Script([f"{opening}weighing it up…</th", "ink>\n\n", "Paris."], gap=0.02)
    reply = call(model_server, script)
    assert reply.text == "Paris."
    assert reply.ttft_ms >= 40


@pytest.mark.parametrize(
    "text", ["Strip `</think>` first.", "Wrap it: <think>x</think>.", "```\n</think>\n```"]
)
def test_an_answer_about_think_tags_is_kept_whole(model_server, text):
    assert call(model_server, text).text == text


def test_a_closing_tag_that_the_prompt_asked_about_is_kept(model_server):
    request = Request([{"role": "user", "content": "What is </think>?"}])
    assert call(model_server, "The </think> tag ends it.", request).text.startswith("The ")


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        (Script(" \n"), Outcome.EMPTY),
        (Script("<think>never closed"), Outcome.EMPTY),
        (Script("<think>never closed", finish_reason="length"), Outcome.BUDGET),
        (Script("I", finish_reason="content_filter"), Outcome.REFUSED),
        (Script(raw=[delta("stop", refusal="No.")]), Outcome.REFUSED),
        (Script("Hi", finish_reason="never_seen"), Outcome.ERROR),
    ],
)
def test_outcomes(model_server, script, outcome):
    reply = call(model_server, script)
    assert (reply.outcome, reply.fault) == (outcome, None)


def test_a_server_that_cannot_stream_is_read_whole(model_server):
    whole = {"choices": [{"message": {"content": "Paris."}, "finish_reason": "stop"}]}
    assert call(model_server, Script(raw=[json.dumps(whole, indent=1).encode()])).text == "Paris."


def test_pings_do_not_extend_the_deadline(model_server):
    script = Script(raw=[delta(content="It"), *[b": ping\n\n"] * 100], gap=0.02)
    reply = call(model_server, script, timeout=0.1)
    assert (reply.fault, reply.timed_out, reply.usage.estimated) == (Fault.TRANSIENT, True, True)


def test_a_finished_answer_is_kept_when_the_server_lingers_or_hangs_up(model_server):
    finished = delta("stop", content="Hi")
    assert call(model_server, Script(raw=[finished + DONE], gap=30)).text == "Hi"
    assert call(model_server, Script(raw=[finished], cut=True)).text == "Hi"


def test_events_after_the_finish_do_not_outlast_the_deadline(model_server):
    script = Script(raw=[delta("stop", content="Hi"), *[delta()] * 1000], gap=0.02)
    reply = call(model_server, script, timeout=0.3)
    assert reply.text == "Hi" and reply.total_ms < 10_000


def test_an_endless_reply_is_cut_off(model_server, monkeypatch):
    monkeypatch.setattr(streaming, "MOST_BYTES", 2**20)
    reply = call(model_server, Script(raw=[b"data: " + b"x" * 2**21]))
    assert (reply.outcome, reply.fault) == (Outcome.ERROR, None)
    assert "1 MB" in reply.detail


def test_tool_calls_that_share_an_index_stay_apart(model_server):
    pieces = [
        {"id": "a", "function": {"name": "look", "arguments": '{"at": 1}'}},
        {"id": "b", "function": {"name": "look", "arguments": '{"at":'}},
        {"function": {"arguments": " 2}"}},
    ]
    stream = [delta(tool_calls=[{"index": 0} | piece]) for piece in pieces]
    reply = call(model_server, Script(raw=[*stream, delta("tool_calls"), DONE]))
    made = [(each["id"], each["function"]["arguments"]) for each in reply.tool_calls]
    assert made == [("a", '{"at": 1}'), ("b", '{"at": 2}')]


def test_signed_reasoning_goes_back_whole_with_a_tools_result(model_server):
    thought = {"type": "reasoning.text", "index": 0, "signature": None}
    sealed = {"type": "reasoning.encrypted", "index": 1, "data": "x"}
    pieces = [
        thought | {"text": "Hm"},
        thought | {"text": "m"},
        thought | {"signature": "s"},
        sealed,
    ]
    stream = [delta(reasoning_details=[piece]) for piece in pieces]
    stream.append(delta("tool_calls", tool_calls=[{"id": "a", "function": {"name": "look"}}]))
    state = call(model_server, Script(raw=stream)).provider_state
    call(model_server, "Hi", Request([{"role": "assistant", "provider_state": state}]))
    [turn] = model_server.requests[-1].messages
    assert turn["reasoning_details"] == [thought | {"text": "Hmm", "signature": "s"}, sealed]
