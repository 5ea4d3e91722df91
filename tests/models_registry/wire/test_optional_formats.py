import pytest
from pydantic import BaseModel

from models_registry.wire import adaptations
from models_registry.wire.rulings import ruling_request
from models_registry.wire.types import Outcome, Request
from tests.models_registry.calling import QUESTION, call
from tests.support.provider import Script


class City(BaseModel):
    reason: str = ""
    city: str


ASKING = ruling_request(City, QUESTION.messages)


@pytest.fixture(autouse=True)
def _forget_other_servers(monkeypatch):
    monkeypatch.setattr(adaptations, "_learned", set())


def with_schema(server):
    return ["required" in str(request.body) for request in server.requests]


@pytest.mark.parametrize(
    ("kind", "status", "message"),
    [
        ("openai", 400, "This response_format type is unavailable now"),
        ("openai", 400, "response_format is not supported with stream"),
        ("openai", 422, "Extra inputs are not permitted"),
        ("openai", 404, "No endpoints found that can handle the requested parameters."),
        ("openai", 500, "Internal error"),
        ("openai", 200, "Failed to compile the grammar"),
        ("openai-responses", 400, "Invalid parameter: 'text.format'"),
        ("anthropic", 400, "This model does not support output format"),
        ("gemini", 400, "JSON mode is not enabled for this model"),
    ],
)
def test_a_server_that_rejects_a_schema_is_asked_without(model_server, kind, status, message):
    rejection = Script(status=status, error=message)
    model_server.answer = lambda request: rejection if "required" in str(request.body) else "Paris"
    for _ in range(2):
        reply = call(model_server, request=ASKING, kind=kind)
        assert (reply.outcome, reply.fault, reply.text) == (Outcome.OK, None, "Paris")
    assert with_schema(model_server) == [True, False, False]


def test_other_failures_do_not_give_up_the_schema(model_server):
    too_long = Script(status=400, error="prompt is too long")
    for script in (Script(status=401), Script(status=429), too_long, Script(status=400), "Paris"):
        call(model_server, script, ASKING)
    assert with_schema(model_server) == [True, True, True, True, False, True]
    schema = model_server.requests[-1].body["response_format"]["json_schema"]["schema"]
    assert (schema["required"], schema["additionalProperties"]) == (["reason", "city"], False)


def test_a_prompts_own_schema_is_never_dropped(model_server):
    request = Request(QUESTION.messages, response_format=ASKING.response_format)
    assert call(model_server, Script(status=400), request).outcome == Outcome.ERROR
    assert with_schema(model_server) == [True]
