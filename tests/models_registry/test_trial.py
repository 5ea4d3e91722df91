"""Trying a model before an evaluation, over REST and from the command."""

import pytest
from click.testing import CliRunner

from models_registry.models import Arm, Provider
from tests.support.provider import Script, able_model
from unseat.cli import app

URL = "/api/v1/arms/test/"


@pytest.mark.parametrize("preset", ["openai", "openai-responses", "anthropic", "gemini"])
def test_an_able_model_passes_in_five_calls_and_nothing_is_stored(api, model_server, preset):
    model_server.answer = able_model
    asked = {"spec": f"{preset}/m", "base_url": model_server.url, "headers": "X-Team: red"}
    result = api.post(URL, asked).json()
    assert [check["status"] for check in result["checks"]] == ["ok"] * 5 and result["ok"]
    assert result["checks"][2]["detail"] == "It called the tool and used the result."
    assert [sent.headers["x-team"] for sent in model_server.requests] == ["red"] * 5
    assert not (Arm.objects.exists() or Provider.objects.exists())


def test_what_a_model_ignores_or_refuses_is_named(api, model_server):
    refusal = Script(status=400, error="This model does not support images")
    model_server.answer = lambda r: refusal if "colour" in r.prompt else Script("Hm.", usage=False)
    result = api.post(URL, {"spec": "openai/m", "base_url": model_server.url}).json()
    failed = {c["name"]: c["detail"] for c in result["checks"] if c["status"] == "failed"}
    assert list(failed) == ["usage", "tools", "images", "schemas"]
    assert failed["images"].endswith("HTTP 400: This model does not support images")
    assert failed["schemas"] == "It took the schema but did not follow it. It said “Hm.”."


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("It is a **red** square.", "ok"),
        ("I can't see any image, so I can't say whether it is red or blue.", "failed"),
        ("An image is required.", "failed"),
    ],
)
def test_an_image_is_seen_only_if_its_colour_is_plainly_named(api, model_server, said, status):
    model_server.answer = lambda asked: said if "colour" in asked.prompt else able_model(asked)
    result = api.post(URL, {"spec": "openai/m", "base_url": model_server.url}).json()
    assert {check["name"]: check["status"] for check in result["checks"]}["images"] == status


def test_the_command_stops_at_a_wrong_key_and_prints_the_providers_words(
    installation, model_server
):
    model_server.answer = lambda request: Script(status=401, error="sk-mistyped-key is not a key")
    environment = {
        "UNSEAT_URL": installation.url,
        "UNSEAT_TOKEN": installation.token,
        "GROQ_BASE_URL": model_server.url,
        "GROQ_API_KEY": "sk-mistyped-key",
    }
    done = CliRunner().invoke(app, ["provider", "test", "groq/m"], env=environment)
    assert (done.exit_code, len(model_server.requests)) == (1, 1)
    assert "failed   The API key was not accepted. HTTP 401: [key] is not a key" in done.output
