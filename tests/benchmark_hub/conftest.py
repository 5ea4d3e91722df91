import pytest

from tests.benchmark_hub.support import Hub, Site


@pytest.fixture
def hub(api, model_server):
    return Hub(api, model_server)


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture(autouse=True)
def _no_token_from_outside(monkeypatch):
    monkeypatch.delenv("HF_TOKEN", raising=False)
