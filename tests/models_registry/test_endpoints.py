"""Setting up an application's endpoint, and what one call sends and reads."""

import pytest

from accounts.models import AuditEntry
from models_registry.models import Provider
from models_registry.wire.application import trial_call
from models_registry.wire.types import Target
from tests.support import make
from tests.support.applications import returning
from tests.support.provider import Script

HOSTILE = '", "admin": true, "x": "{{metadata.secret}} \\ {0} $user\n\u2028'
ANSWER = {
    "text": "Yes, within 30 days.",
    "sources": [{"title": "Returns", "text": "30 days"}],
    "steps": [{"name": "search", "input": "returns", "output": "2 pages"}],
    "cost_usd": 0.004,
    "version": "2.1",
}


def call(server, reply, prompt="Hi", metadata=None, **settings):
    server.answer = lambda request: reply
    target = Target("http", server.url, "v2", is_application=True, **settings)
    return trial_call.run(target, prompt, metadata)


def add(api, **fields):
    body = {"name": "support", "kind": "http", "base_url": "http://127.0.0.1:9/answer"} | fields
    return api.post("/api/v1/providers/", body, format="json")


def test_the_test_call_shows_the_request_the_reply_and_what_was_read(api, model_server):
    model_server.answer = lambda r: returning(ANSWER | {"seen": r.headers["x-secret"]})
    address = f"{model_server.url}/answer/?lang=en"
    made = add(api, base_url=address, headers={"X-Secret": "hunter2222"}, api_key="key-12345678")
    given = {"prompt": "Can I return it?", "metadata": {"customer_id": "c-9"}, "model": "v2"}
    response = api.post(f"/api/v1/providers/{made.json()['id']}/test/", given, format="json")

    [received], shown = model_server.requests, response.json()
    messages = [{"role": "user", "content": "Can I return it?"}]
    assert received.body == given | {"id": "test", "messages": messages, "repeat": 0}
    assert received.path == "/v1/answer/?lang=en"
    assert received.headers["authorization"] == "Bearer key-12345678"
    assert (shown["ok"], shown["request"]["body"], shown["read"]) == (True, received.body, ANSWER)
    assert '"seen": "[header]"' in shown["reply"]["body"]
    stored = f"{list(Provider.objects.values())} {list(AuditEntry.objects.values())}"
    assert "hunter2222" not in made.text + response.text + stored


def test_the_page_tries_what_is_on_the_form_and_saves_it(pages, model_server):
    model_server.answer = lambda request: returning({"data": {"said": "<b>Yes</b>"}})
    form = {
        "name": "support",
        "base_url": model_server.url,
        "max_concurrency": 4,
        "timeout": 30,
        "request_template": '{"q": "{{prompt}}"}',
        "answer_path": "data.said",
        "trial-prompt": "Can I?",
    }
    tried = pages.post("/providers/new/application/", form, headers={"HX-Request": "true"})
    assert [request.body for request in model_server.requests] == [{"q": "Can I?"}]
    assert "&lt;b&gt;Yes" in tried.text
    assert not Provider.objects.exists()

    pages.post("/providers/new/application/", form)
    provider = Provider.objects.get(kind="http", answer_path="data.said")
    arm_form = {"provider": provider.pk, "max_tokens": 32768}
    arm_page = pages.post("/arms/new/", arm_form).url
    pages.post(arm_page, {"per_call": "0.02"})
    assert provider.arms.get(name="support").prices.get().per_call == 0.02
    assert "$0.02 a call" in pages.get("/arms/").text
    assert len(model_server.requests) == 1


@pytest.mark.parametrize(
    ("template", "body"),
    [
        ('{"q": "{{prompt}}"}', {"q": HOSTILE}),
        ('{"q": {{ prompt }}, "n": {{repeat}}}', {"q": HOSTILE, "n": 0}),
        (
            '{"a": [{"q": "{{model}}: {{prompt}}{{metadata.none}}"}]}',
            {"a": [{"q": f"v2: {HOSTILE}"}]},
        ),
        (
            '{"who": {{metadata."order id"}}, "q": "{{messages[-1].content}}"}',
            {"who": 7, "q": HOSTILE},
        ),
    ],
)
def test_text_stays_text_in_a_template(model_server, template, body):
    metadata = {"secret": "s", "order id": 7}
    call(model_server, returning("ok"), HOSTILE, metadata, request_template=template)
    assert model_server.requests[0].body == body


def test_a_path_reaches_every_field_of_a_foreign_shape(model_server):
    foreign = {
        "choices": [{"said": ANSWER["text"]}],
        "docs": [{"name": "Returns", "body": "30 days"}],
        "trace": [{"tool": "search", "args": "returns", "result": "2 pages"}],
        "meta": {"cents": 0.004, "build": 2.1},
    }
    path = """{text: choices[0].said, sources: docs[].{title: name, text: body},
        steps: trace[].{name: tool, input: args, output: result},
        cost_usd: meta.cents, version: meta.build}"""
    assert vars(call(model_server, returning(foreign), answer_path=path).read) == ANSWER


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (returning("Yes"), "Yes"),
        (returning(b"007", "text/plain"), "007"),
        (returning(b'{"city": "Oslo"}', "text/plain"), '{"city": "Oslo"}'),
        (returning(b'{"text": "Yes"}', "text/plain"), "Yes"),
        (returning("Søk".encode("latin-1"), "text/html; charset=latin-1"), "Søk"),
        (returning({"text": "<think>Hm.</think>A\0\ud800", "sources": None}), "A\ufffd\ufffd"),
    ],
)
def test_an_answer_is_text_or_an_object(model_server, reply, text):
    assert call(model_server, reply).read.text == text


def test_sources_and_steps_of_other_shapes_are_kept_as_text(model_server):
    given = {
        "text": "a",
        "sources": ["p. 3", {"url": "u"}, None],
        "steps": [{"input": {"k": 1}}, {}],
    }
    read = call(model_server, returning(given)).read
    assert read.sources == [{"title": "", "text": "p. 3"}, {"title": "", "text": '{"url": "u"}'}]
    assert read.steps == [{"name": "", "input": '{"k": 1}', "output": ""}]


@pytest.mark.parametrize(
    ("reply", "path", "cause"),
    [
        (returning({"answer": "Yes"}), "", "It has no `text`, only `answer`."),
        (returning({"answer": "Yes"}), "data.answer", "It has nothing at data.answer."),
        (returning({"text": "a", "cost_usd": -1}), "", "`cost_usd`"),
        (returning({"text": "a", "cost_usd": float("nan")}), "", "`cost_usd`"),
        (returning({"text": "a", "sources": "x"}), "", "`sources`"),
        (returning(["a"]), "", "It is a list"),
        (returning(b'{"text": "cut'), "", "It is not JSON."),
        (returning(b"<!DOCTYPE html>Sign in", "text/html"), "", "It is a web page."),
        (returning(b"data: a\n\n", "text/event-stream"), "", "It streams its reply."),
        (returning(b"Half an ans", "text/plain", cut=True), "", "The connection broke"),
        (Script(status=500, error="No index"), "", "HTTP 500: No index"),
    ],
)
def test_a_reply_that_is_no_answer_is_an_error_with_its_cause(model_server, reply, path, cause):
    made = call(model_server, reply, answer_path=path)
    assert (made.ok, made.read, len(model_server.requests)) == (False, None, 1)
    assert cause in made.detail


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("request_template", '{"q": "{{prompt}}",}', "not JSON"),
        ("request_template", {"q": "{{question}}"}, "{{question}} is not known"),
        ("request_template", {"q": "{{prompt | tojson}}"}, "no filter"),
        ("request_template", {"q": "hello"}, "the same for every prompt"),
        ("request_template", {"{{prompt}}": 1}, "field's name"),
        ("answer_path", "choices.0.text", "JMESPath"),
        ("base_url", "http://127.0.0.1:9/answer?api_key=abc", "as a header"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(api, field, value, cause):
    assert cause in add(api, **{field: value}).json()[field][0]


def test_what_only_a_model_or_only_an_application_takes_is_refused_for_the_other(api):
    assert "answer_path" in add(api, kind="openai", answer_path="a").json()
    arm = {"provider": add(api).json()["id"], "temperature": 0}
    assert "temperature" in api.post("/api/v1/arms/", arm).json()
    assert "per_call" in api.post(f"/api/v1/arms/{make.arm().pk}/prices/", {"per_call": 1}).json()


def test_arms_that_differ_only_in_address_or_label_have_names_that_say_so(api):
    def resolve(spec):
        return api.post("/api/v1/arms/resolve/", {"spec": f"http://127.0.0.1:{spec}"}).json()

    arms = [resolve(spec) for spec in ("8/answer", "9/answer", "9/answer?v=2", "9/answer#beta")]
    assert [arm["name"] for arm in arms] == [
        "127.0.0.1:8/answer",
        "127.0.0.1:9/answer",
        "127.0.0.1:9/answer?v=2",
        "127.0.0.1:9/answer (beta)",
    ]
    assert resolve("9/answer#beta") == arms[-1]
