import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.support import contests
from tests.support.installation import ROOT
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


@pytest.fixture(scope="session")
def fresh(tmp_path_factory):
    """Runs Python in a new environment, which has only the client."""
    folder = tmp_path_factory.mktemp("fresh")
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    bare = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def python(*arguments, cwd=folder, **environment):
        done = subprocess.run(
            [folder / "venv/bin/python", *arguments],
            env=bare | environment,
            cwd=cwd,
            capture_output=True,
            text=True,
        )
        return done.stdout + done.stderr

    assert "Successfully installed" in (said := python("-m", "pip", "install", ROOT / "client")), (
        said
    )
    return python
