"""What holds in every format, and what each needs of a conversation that another recorded."""

from dataclasses import replace

import pytest

from models_registry.wire import anthropic, chat, client, gemini, schemas
from models_registry.wire.types import Fault, Outcome, Request, Target, Usage
from tests.models_registry.calling import call
from tests.support.provider import Script
from tests.support.provider_formats import event

every_format = pytest.mark.parametrize("kind", client.FORMATS)


def recorded_call(call_id, arguments):
    return {"id": call_id, "type": "function", "function": {"name": "f", "arguments": arguments}}


RECORDED = Request(
    [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": "Both, please."},
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [recorded_call("f:0", '{"x": 1}'), recorded_call("f:1", "{broken")],
        },
        {"role": "tool", "tool_call_id": "f:0", "content": "one"},
        {"role": "tool", "tool_call_id": "f:1", "content": "two"},
    ],
    response_format={"type": "json_object"},
)


@every_format
@pytest.mark.parametrize(
    ("script", "outcome", "fault"),
    [
        (Script("Paris."), Outcome.OK, None),
        (Script(""), Outcome.EMPTY, None),
        (Script(reasoning="Hmm", finish_reason="length"), Outcome.BUDGET, None),
        (Script("I", finish_reason="content_filter"), Outcome.REFUSED, None),
        (Script("Paris.", finish_reason="never_seen"), Outcome.ERROR, None),
        (Script("Par", cut=True), Outcome.ERROR, Fault.TRANSIENT),
        (Script("Par", error="Overloaded"), Outcome.ERROR, Fault.TRANSIENT),
        (Script(error={"error": {"code": "insufficient_quota"}}), Outcome.ERROR, Fault.NEEDS_ADMIN),
    ],
)
def test_outcomes(model_server, kind, script, outcome, fault):
    reply = call(model_server, script, kind=kind)
    assert (reply.outcome, reply.fault) == (outcome, fault)
    assert reply.text == "" or outcome is not Outcome.ERROR
    assert reply.usage.output_tokens > 0 or not (script.text or script.reasoning)


@every_format
def test_an_error_in_the_stream_is_quoted(model_server, kind):
    reply = call(model_server, Script("Par", error="Overloaded"), kind=kind)
    assert reply.detail == "Error in the stream: Overloaded"


@every_format
def test_reasoning_is_not_the_first_token(model_server, kind):
    reply = call(model_server, Script("Paris.", reasoning="Hmm", gap=0.02), kind=kind)
    assert (reply.text, reply.ttft_ms >= 20) == ("Paris.", True)


@pytest.mark.parametrize("kind", ["openai", "openai-responses", "anthropic"])
def test_cache_reads_and_writes_are_counted_apart(model_server, kind):
    cache = {"cached_tokens": 60, "cache_write_tokens": 30}
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": cache}
    assert call(model_server, Script("Hi", usage=usage), kind=kind).usage == Usage(10, 60, 30, 5)


@every_format
def test_parallel_tool_calls_stay_apart(model_server, kind):
    script = Script(tool_calls=[{"name": name, "arguments": {name: 1}} for name in "ab"])
    reply = call(model_server, script, kind=kind)
    assert (reply.outcome, len({each["id"] for each in reply.tool_calls})) == (Outcome.OK, 2)
    assert [each["function"] for each in reply.tool_calls] == [
        {"name": "a", "arguments": '{"a": 1}'},
        {"name": "b", "arguments": '{"b": 1}'},
    ]


@pytest.mark.parametrize("kind", ["openai-responses", "anthropic", "gemini"])
def test_a_part_that_a_format_cannot_carry_is_an_error_and_no_call(model_server, kind):
    request = Request([{"role": "user", "content": [{"type": "input_audio"}]}])
    reply = call(model_server, request=request, kind=kind)
    assert (reply.outcome, reply.fault, model_server.requests) == (Outcome.ERROR, None, [])
    assert "input_audio" in reply.detail


@every_format
def test_an_image_in_a_tools_result_is_sent(kind):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,UElYRUxT"}}
    result = {"role": "tool", "tool_call_id": "f:1", "content": [image]}
    request = Request([*RECORDED.messages[:-1], result])
    assert "UElYRUxT" in str(client.FORMATS[kind].body(Target(kind, "", "m"), request))


def test_anthropic_gets_another_models_tool_turns_in_its_own_terms():
    body = anthropic.body(Target("anthropic", "", "m"), RECORDED)
    _, calls, results = (turn["content"] for turn in body["messages"])
    assert [(block["id"], block["input"]) for block in calls] == [
        ("f_0", {"x": 1}),
        ("f_1", {"arguments": "{broken"}),
    ]
    assert [block["tool_use_id"] for block in results] == ["f_0", "f_1"]
    assert body["system"] == f"Be brief.\n\n{schemas.JSON_ONLY}"


def test_anthropic_is_sent_a_temperature_under_the_version_that_takes_one(model_server):
    call(model_server, kind="anthropic", temperature=0)
    [sent] = model_server.requests
    assert (sent.body["temperature"], sent.headers["anthropic-version"]) == (0, "2023-06-01")


def test_gemini_gets_another_models_tool_turns_in_its_own_terms():
    body = gemini.body(Target("gemini", "", "gemini-2.5-flash", reasoning="low"), RECORDED)
    _, calls, results = (turn["parts"] for turn in body["contents"])
    assert [part.get("thoughtSignature") for part in calls] == [gemini.UNSIGNED, None]
    assert [part["functionCall"]["id"] for part in calls] == ["f:0", "f:1"]
    assert results[1] == {
        "functionResponse": {"id": "f:1", "name": "f", "response": {"output": "two"}}
    }
    assert body["generationConfig"]["thinkingConfig"] == {"thinkingBudget": 1024}


def test_a_prompt_that_gemini_blocks_is_a_refusal(model_server):
    script = Script(raw=[event({"promptFeedback": {"blockReason": "OTHER"}})])
    assert call(model_server, script, kind="gemini").outcome is Outcome.REFUSED


def test_a_models_name_cannot_leave_its_place_in_the_address(model_server):
    call(model_server, kind="gemini", model="../x?y")
    assert model_server.requests[0].path.startswith("/v1/models/..%2Fx%3Fy:stream")


def chat_body(base_url, model="m", **changes):
    return chat.body(Target("openai", base_url, model), replace(RECORDED, **changes))


@pytest.mark.parametrize(
    ("base_url", "model"), [("https://api.mistral.ai/v1", "m"), ("http://localhost", "Devstral")]
)
def test_mistrals_models_get_ids_of_nine_letters_or_digits(base_url, model):
    *_, calling, one, two = chat_body(base_url, model)["messages"]
    ids = [each["id"] for each in calling["tool_calls"]]
    assert ids == [one["tool_call_id"], two["tool_call_id"]] and len(set(ids)) == 2
    assert all(len(each) == 9 and each.isalnum() for each in ids)
    assert RECORDED.messages[-1]["tool_call_id"] == "f:1"


def test_a_vendor_gets_only_the_fields_that_it_takes():
    named = [{"role": "user", "content": "Hi", "name": "dana"}]
    mistral, openai, other = (
        chat_body(f"https://{host}/v1", messages=named)
        for host in ("api.mistral.ai", "eu.api.openai.com", "example.com")
    )
    assert "stream_options" not in mistral and "name" not in mistral["messages"][0]
    assert openai == other | {"store": False} and "store" not in other
    assert other["messages"] == named


def test_deepseek_gets_reasoning_with_a_recorded_turn():
    tools = [{"type": "function", "function": {"name": "f"}}]
    turns = chat_body("https://api.deepseek.com/v1", tools=tools)["messages"]
    assert [turn["role"] for turn in turns if "reasoning_content" in turn] == ["assistant"]


def test_commentary_before_a_final_answer_is_no_part_of_it(model_server):
    events = []
    for phase, text in [("commentary", "Let me see."), ("final_answer", "{}")]:
        item = {"type": "message", "phase": phase}
        events.append({"type": "response.output_item.added", "item": item})
        events.append({"type": "response.output_text.delta", "delta": text})
    events.append({"type": "response.completed", "response": {}})
    script = Script(raw=[event(each) for each in events])
    assert call(model_server, script, kind="openai-responses").text == "{}"
