import pytest

from accounts.models import AuditEntry
from models_registry.models import Job, Provider, Spend
from models_registry.wire.catalogue import KEY_UNPROVED
from tests.support import make
from tests.support.provider import Script

URL = "/api/v1/providers/"
KEY = "sk-very-secret-0123456789"
ELSEWHERE = "https://elsewhere.invalid/v1"


@pytest.fixture
def provider(api, model_server):
    made = api.post(URL, {"name": "lab", "base_url": model_server.url, "api_key": KEY})
    assert made.status_code == 201
    return Provider.objects.get(pk=made.json()["id"])


def answered(arm):
    job = Job.objects.create(kind="test")
    Spend.objects.create(job=job, arm=arm, day="2027-01-01", calls=1, output_tokens=5)
    return arm


def test_the_key_is_encrypted_sent_to_the_provider_and_shown_nowhere(api, pages, provider):
    assert provider.target().api_key == KEY
    shown = [
        api.get(URL).text,
        api.get(f"{URL}{provider.pk}/").text,
        pages.get("/providers/").text,
        pages.get(f"/providers/{provider.pk}/").text,
        repr(provider.target()),
        str([*Provider.objects.values(), *AuditEntry.objects.values()]),
    ]
    assert not any(KEY[-8:] in text for text in shown)
    assert api.get(URL).json()["results"][0]["has_key"] is True


def test_a_key_sealed_under_another_secret_is_asked_for_again(pages_as, admin, provider, settings):
    settings.SECRET_KEY = "another"
    assert provider.target().api_key == ""
    assert "Enter it again" in pages_as(admin).get("/providers/").text


def test_the_key_never_follows_a_change_of_address(api, provider):
    url = f"{URL}{provider.pk}/"
    assert "api_key" in api.patch(url, {"base_url": ELSEWHERE}).json()
    assert api.patch(url, {"max_concurrency": 3}).json()["has_key"] is True
    assert api.patch(url, {"base_url": ELSEWHERE, "api_key": ""}).json()["has_key"] is False


def test_an_edit_cannot_silently_change_what_its_arms_are(api, provider):
    answered(make.arm(at=provider))
    url, moved = f"{URL}{provider.pk}/", {"base_url": ELSEWHERE, "api_key": "new"}
    assert "kind" in api.patch(url, {"kind": "anthropic"}).json()
    assert api.patch(url, moved).status_code == 400
    assert api.patch(url, moved | {"same_models": True}).status_code == 200
    assert AuditEntry.objects.get(action="provider.changed").details == {
        "base_url": [provider.base_url, ELSEWHERE],
        "api_key": ["replaced"],
    }


@pytest.mark.parametrize(
    "pasted", [f" {ELSEWHERE}/ ", f"{ELSEWHERE}/chat/completions", "HTTPS://Elsewhere.invalid/v1"]
)
def test_an_address_is_taken_as_people_paste_it(api, pasted):
    assert api.post(URL, {"name": "a", "base_url": pasted}).json()["base_url"] == ELSEWHERE


@pytest.mark.parametrize(
    ("host", "path"),
    [("https://api.anthropic.com", "/v1"), ("https://a.openai.azure.com", "/openai")],
)
def test_a_vendors_bare_host_gets_its_path(api, host, path):
    assert api.post(URL, {"name": "a", "base_url": f"{host}/"}).json()["base_url"] == host + path


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("name", "lab"),
        ("name", "a\0b"),
        ("kind", "simulated"),
        ("kind", "uploaded"),
        ("base_url", "elsewhere.invalid/v1"),
        ("base_url", "ftp://elsewhere.invalid"),
        ("base_url", "http://[oops"),
        ("base_url", "http://elsewhere.invalid:99999"),
        ("base_url", "http://else where.invalid"),
        ("base_url", "https://me:secret@elsewhere.invalid/v1"),
        ("base_url", f"{ELSEWHERE}?key=secret"),
        ("api_key", "two\nlines"),
        ("api_key", "sk-…"),
        ("max_concurrency", 0),
        ("max_concurrency", 10**310),
        ("requests_per_minute", 0),
        ("api_version", "a&b"),
    ],
)
def test_bad_input_names_its_field(api, provider, field, value):
    response = api.post(URL, {"name": "new", "base_url": ELSEWHERE, field: value})
    assert (response.status_code, list(response.json())) == (400, [field])
    assert Provider.objects.count() == 1


def test_a_key_from_the_environment_goes_only_to_its_own_address(api, monkeypatch, model_server):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    monkeypatch.setenv("GROQ_BASE_URL", model_server.url)
    asked = {"name": "groq", "key_from_environment": True}
    assert api.post(URL, asked | {"base_url": ELSEWHERE}).status_code == 400
    assert api.post(URL, asked | {"base_url": model_server.url}).status_code == 201
    assert Provider.objects.get().target().api_key == KEY


def test_testing_lists_the_models_whose_limits_new_arms_then_get(api, provider, model_server):
    model_server.models = [{"id": "small", "max_completion_tokens": 4096, "context_window": 9000}]
    assert api.post(f"{URL}{provider.pk}/test/").json() == {
        "ok": True,
        "detail": f"Connected. It lists 1 model.{KEY_UNPROVED}",
        "models": [{"name": "small", "max_tokens": 4096, "context_window": 9000}],
    }
    assert model_server.listings[0].headers["authorization"] == f"Bearer {KEY}"
    arm = api.post("/api/v1/arms/", {"provider": provider.pk, "model": "small"}).json()
    assert (arm["max_tokens"], arm["context_window"]) == (4096, 9000)


@pytest.mark.parametrize(
    ("models", "answer", "ok", "words"),
    [
        (
            Script(status=401, error=f"Bad key {KEY}"),
            None,
            False,
            "not accepted. HTTP 401: Bad key [key]",
        ),
        (Script(raw=[b"<html>"]), None, False, "not a list of models"),
        (Script(status=404), Script(status=400), True, "does not list its models"),
        (Script(status=404), Script(status=404), False, "Check the base URL"),
        (Script(status=404), Script(status=401), False, "not accepted"),
        (Script(status=404), Script(status=400, error="No connected db."), False, "not accepted"),
        ([{"id": "public"}], Script(status=401, error="No such user"), False, "No such user"),
        ([{"id": "public"}], Script(status=404, error="Unknown model"), True, "lists 1 model"),
        ([{"id": "public"}], Script(status=400, error="No messages"), True, "Only a call"),
    ],
)
def test_testing_says_what_is_wrong(api, provider, model_server, models, answer, ok, words):
    model_server.models, model_server.answer = models, lambda request: answer
    result = api.post(f"{URL}{provider.pk}/test/").json()
    assert result["ok"] is ok
    assert words in result["detail"]


def test_filtering_and_deleting(api, provider):
    used = make.arm().provider
    assert [row["id"] for row in api.get(URL, {"name": "lab"}).json()["results"]] == [provider.pk]
    assert api.get(URL, {"name": "\0"}).status_code == 400
    assert api.delete(f"{URL}{used.pk}/").status_code == 409
    assert api.delete(f"{URL}{provider.pk}/").status_code == 204
