"""A provider's extra headers."""

import pytest

from accounts.models import AuditEntry
from models_registry.models import Provider
from tests.models_registry.calling import call
from tests.support.provider import Script
from unseat.shared.presets import from_environment

URL = "/api/v1/providers/"
SECRET = "tok-{0}-${HOME}-<b>:secret"
HEADERS = {"Anthropic-Workspace-Id": "wrkspc_01", "Authorization": f"Basic {SECRET}"}


@pytest.fixture
def provider(api, model_server):
    body = {"name": "lab", "base_url": model_server.url, "headers": HEADERS}
    return Provider.objects.get(pk=api.post(URL, body).json()["id"])


def test_they_are_sent_as_written_and_shown_nowhere(api, pages, provider, model_server):
    refusal = Script(status=400, error=f"{SECRET} has no access")
    reply = call(model_server, refusal, api_key="replaced", headers=provider.target().headers)
    api.post(f"{URL}{provider.pk}/test/")
    for sent in (model_server.requests[0], model_server.listings[0]):
        assert sent.headers["anthropic-workspace-id"] == "wrkspc_01"
        assert sent.headers["authorization"] == f"Basic {SECRET}"
    assert reply.detail.endswith("HTTP 400: [header] has no access")
    shown = [
        api.get(URL).text,
        pages.get(provider.get_absolute_url()).text,
        pages.post(provider.get_absolute_url(), {"headers": "X-Key: wrkspc_01"}).text,
        repr(provider.target()),
        str([*Provider.objects.values(), *AuditEntry.objects.values()]),
    ]
    assert not any("wrkspc_01" in text or "tok-{0}" in text for text in shown)
    names = api.get(f"{URL}{provider.pk}/").json()["header_names"]
    assert names == ["anthropic-workspace-id", "authorization"]


def test_they_stay_until_replaced_and_never_follow_a_new_address(api, provider):
    url, moved = f"{URL}{provider.pk}/", {"base_url": "https://elsewhere.invalid/v1"}
    assert len(api.patch(url, {"timeout": 5}).json()["header_names"]) == 2
    assert list(api.patch(url, moved).json()) == ["headers"]
    assert api.patch(url, moved | {"headers": {}}).json()["header_names"] == []


def test_the_page_replaces_keeps_and_removes_them(pages, provider):
    form = {"name": "lab", "kind": "openai", "base_url": provider.base_url}
    form |= {"max_concurrency": 1, "timeout": 5}
    for change, stored in [
        ({"headers": "X-A: 1\r\n\r\nx-b:two: parts "}, {"x-a": "1", "x-b": "two: parts"}),
        ({}, {"x-a": "1", "x-b": "two: parts"}),
        ({"remove_headers": "on"}, {}),
    ]:
        assert pages.post(provider.get_absolute_url(), form | change).status_code == 302
        assert Provider.objects.get().headers == stored


def test_a_shells_headers_replace_a_commands_but_not_an_admins(api, provider, model_server):
    def resolve(value):
        shell = {"VLLM_BASE_URL": model_server.url, "VLLM_CUSTOM_HEADERS": f"X-Team: {value}"}
        api.post("/api/v1/arms/resolve/", {"spec": "vllm/m", **from_environment("vllm/m", shell)})
        return Provider.objects.get().headers.get("x-team")

    assert resolve("red") is None
    api.patch(f"{URL}{provider.pk}/", {"headers": {}})
    assert [resolve("red"), resolve("blue")] == ["red", "blue"]


@pytest.mark.parametrize(
    "headers",
    [
        {"X-A": "secret\r\nX-B: b"},
        {"X-A": "secret…"},
        {"X-A": 5},
        {"Bearer secret": "a"},
        {"Content-Length": "1"},
        {"X-A": "secret", "x-a": "b"},
        "secret",
        ["X-A: secret"],
    ],
)
def test_bad_headers_are_refused_without_being_quoted(api, headers):
    response = api.post(URL, {"name": "a", "base_url": "http://a.invalid/v1", "headers": headers})
    assert (response.status_code, list(response.json())) == (400, ["headers"])
    assert "secret" not in response.text
