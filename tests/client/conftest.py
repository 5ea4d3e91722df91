import pytest
from click.testing import CliRunner

from tests.support import contests
from unseat import Client
from unseat.cli import app


@pytest.fixture
def remote(installation, model_server, monkeypatch, tmp_path):
    """A client for the shared installation, with `openai/…` at the loopback model server."""
    model_server.answer = contests.answer
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UNSEAT_URL", installation.url)
    monkeypatch.setenv("UNSEAT_TOKEN", installation.token)
    monkeypatch.setenv("OPENAI_BASE_URL", model_server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    with Client() as client:
        yield client


@pytest.fixture
def command():
    def run(*arguments, input=None):
        return CliRunner().invoke(app, arguments, input=input, catch_exceptions=False)

    return run
