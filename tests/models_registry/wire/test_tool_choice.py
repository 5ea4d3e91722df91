"""A prompt's `tool_choice` reaches the model in every format."""

from dataclasses import replace

import pytest

from models_registry.wire.types import Outcome
from tests.models_registry.calling import QUESTION, call
from tests.support.provider import Script

NAMED = {"type": "function", "function": {"name": "look"}}
ASKING = replace(QUESTION, tools=[NAMED])
SENT = {
    "openai": ["none", "required", NAMED],
    "openai-responses": ["none", "required", {"type": "function", "name": "look"}],
    "anthropic": [{"type": "none"}, {"type": "any"}, {"type": "tool", "name": "look"}],
    "gemini": [
        {"functionCallingConfig": {"mode": "NONE"}},
        {"functionCallingConfig": {"mode": "ANY"}},
        {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["look"]}},
    ],
}


@pytest.mark.parametrize("kind", SENT)
def test_each_choice_is_sent_in_the_formats_own_terms(model_server, kind):
    for choice in (None, "none", "required", NAMED):
        call(model_server, request=replace(ASKING, tool_choice=choice), kind=kind)
    field = "toolConfig" if kind == "gemini" else "tool_choice"
    assert [each.body.get(field) for each in model_server.requests] == [None, *SENT[kind]]


def test_a_model_that_refuses_a_forced_call_is_asked_in_words_from_then_on(model_server):
    refusal = Script(status=400, error='tool_choice: type "tool" and "any" are not supported.')
    model_server.answer = lambda request: refusal if "tool_choice" in request.body else "Done."
    forced = replace(ASKING, tool_choice=NAMED)
    replies = [call(model_server, request=forced, kind="anthropic", model="unforced") for _ in "ab"]
    assert [reply.outcome for reply in replies] == [Outcome.OK] * 2
    _, *asked = model_server.requests
    assert ["Reply by calling the tool look." in str(each.body["system"]) for each in asked] == [
        True
    ] * 2
