"""Calls that a provider takes only in another form, and the prompts that Ollama cuts."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from models_registry.wire import adaptations, anthropic, responses
from models_registry.wire.types import Fault, Outcome, Request, Target
from tests.models_registry.calling import QUESTION, call
from tests.support.provider import Script

OPEN_MAP = Path(__file__).parents[2] / "reported/logs/schema-open-map.jsonl"
WITH_TOOL = replace(QUESTION, tools=[{"type": "function", "function": {"name": "look"}}])
NO_TOOLS_IN_CHAT = (
    "Function tools with reasoning_effort are not supported for gpt-6-sol in /v1/chat/completions."
    " To use function tools, use /v1/responses or set reasoning_effort to 'none'."
)
TEXT = {"type": "string"}


@pytest.fixture(autouse=True)
def _nothing_learned(monkeypatch):
    monkeypatch.setattr(adaptations, "_learned", set())


def refuse(server, message, when):
    server.answer = lambda sent: Script(status=400, error=message) if when(sent) else "Paris."


def test_tools_go_through_responses_once_chat_has_refused_them(model_server):
    refuse(model_server, NO_TOOLS_IN_CHAT, lambda s: "chat" in s.path and "tools" in s.body)
    replies = [call(model_server, request=each) for each in (WITH_TOOL, WITH_TOOL, QUESTION)]
    assert [reply.text for reply in replies] == ["Paris."] * 3
    paths = [sent.path.rpartition("/")[2] for sent in model_server.requests]
    assert paths == ["completions", "responses", "responses", "completions"]
    assert [reply.model_version for reply in replies] == ["", "", "m"]


def test_a_gateway_without_responses_shows_both_refusals(model_server):
    model_server.answer = lambda sent: Script(
        status=400 if "chat" in sent.path else 404, error=NO_TOOLS_IN_CHAT * ("chat" in sent.path)
    )
    reply = call(model_server, request=WITH_TOOL)
    assert reply.fault is Fault.NEEDS_ADMIN
    assert "HTTP 404" in reply.detail and "use /v1/responses" in reply.detail


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        ("claude-sonnet-5-5", ["between_tools"]),
        ("claude-later", ["disabled", "between_tools"]),
    ],
)
def test_thinking_is_turned_off_in_the_way_that_the_model_takes(model_server, model, sent):
    message = '"thinking.type.disabled" is not supported. Use "thinking.type.between_tools".'
    refuse(model_server, message, lambda sent: sent.body["thinking"]["type"] == "disabled")
    assert call(model_server, kind="anthropic", model=model, reasoning="none").text == "Paris."
    assert [each.body["thinking"]["type"] for each in model_server.requests] == sent
    assert "output_config" not in model_server.requests[-1].body


def asking_for(schema):
    wanted = {"type": "json_schema", "json_schema": {"name": "r", "schema": schema}}
    return replace(QUESTION, response_format=wanted)


def holding(value, **more):
    return {"type": "object", "properties": {"value": value}, **more}


@pytest.mark.parametrize(
    "schema",
    [
        json.loads(OPEN_MAP.read_text())["response_format"]["json_schema"]["schema"],
        holding({"type": "object"}),
        holding({"type": ["object", "null"], "additionalProperties": True}),
        holding({"type": "array", "items": holding(TEXT, additionalProperties={})}),
        holding({"anyOf": [TEXT, {"type": "object", "patternProperties": {"^x": TEXT}}]}),
        holding({"description": "Anything."}),
        holding(True),
        holding({"type": "array"}),
        holding({"type": "array", "items": [TEXT, TEXT]}),
        holding({"type": "string", "nullable": True}),
        holding({"enum": [[1], [2]]}),
        holding(TEXT, required=["value", "unlisted"]),
        holding({"$ref": "#"}),
        holding({"$ref": "#/$defs/a"}, **{"$defs": {"a": holding({"$ref": "#/$defs/a"})}}),
        {"allOf": [holding(TEXT), {"type": "object", "properties": {"other": TEXT}}]},
    ],
)
def test_a_schema_that_anthropic_would_narrow_is_given_whole_in_words(schema):
    body = anthropic.body(Target("anthropic", "", "m"), asking_for(schema))
    assert "output_config" not in body
    assert json.dumps(schema) in body["system"]


def test_a_schema_is_no_stricter_in_responses_than_in_chat():
    body = responses.body(Target("openai-responses", "", "m"), asking_for(holding(TEXT)))
    assert body["text"]["format"]["strict"] is False


def test_a_schema_that_a_provider_refuses_is_given_in_words(model_server):
    message = "This response_format type is unavailable now"
    refuse(model_server, message, lambda sent: "json_schema" in sent.body["response_format"])
    assert call(model_server, request=asking_for(holding(TEXT))).text == "Paris."
    body = model_server.requests[-1].body
    assert body["response_format"] == {"type": "json_object"}
    assert json.dumps(holding(TEXT)) in body["messages"][0]["content"]


@pytest.mark.parametrize(
    ("words", "counted", "context", "fingerprint", "outcome"),
    [
        (9000, 4096, None, "fp_ollama", Outcome.CONTEXT_OVERFLOW),
        (9000, 2050, 4096, "fp_ollama", Outcome.CONTEXT_OVERFLOW),
        (9000, 2999, 3000, "fp_ollama", Outcome.CONTEXT_OVERFLOW),
        (1700, 2050, 4096, "fp_ollama", Outcome.OK),
        (4000, 4096, 32768, "fp_ollama", Outcome.OK),
        (9000, 3100, None, "fp_ollama", Outcome.OK),
        (9000, 4096, 4096, "fp_other", Outcome.OK),
    ],
)
def test_a_prompt_that_ollama_cut_is_an_overflow(
    model_server, words, counted, context, fingerprint, outcome
):
    running = {"models": [{"name": "m:latest", "context_length": context}]}
    model_server.models = Script(raw=[json.dumps(running).encode()])
    usage = {"prompt_tokens": counted, "completion_tokens": 1}
    request = Request([{"role": "user", "content": "word " * words}])
    reply = call(model_server, Script("Hi", usage=usage, fingerprint=fingerprint), request)
    assert (reply.outcome, reply.usage.input_tokens) == (outcome, counted)
    assert ("OLLAMA_CONTEXT_LENGTH" in reply.detail) == (reply.text == "") == (outcome != "ok")
