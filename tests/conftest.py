import gc
import socket
from pathlib import Path

import pytest
from django.core.cache import cache
from django.db import connection
from django.test import Client
from hypothesis import settings
from rest_framework.test import APIClient

from replay_sets.vault import PREFIX, Vault
from tests.support import make

pytest_plugins = [
    "tests.support.servers",
    "tests.support.provider",
    "tests.support.browser",
    "tests.support.firefox",
    "tests.support.worker",
    "tests.support.ci",
    "tests.support.contests",
]

# At Python's default of 700, collecting garbage takes a sixth of a test process's time.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None)
settings.load_profile("seeded")


# Tests that start, break or upgrade an installation of their own, or repeat a page's in Firefox.
SLOW_FIXTURES = {"new_installation", "all_upgraded", "open_in_firefox"}
# Files whose tests play many whole contests, or cover what lies beside the decision.
SLOW_FILES = {
    "test_answers", "test_applications", "test_apply", "test_at_once", "test_backups",
    "test_building", "test_check_tokens", "test_checking", "test_commands", "test_decisions",
    "test_demo", "test_doctor", "test_dropping", "test_endpoint", "test_examples", "test_expiry",
    "test_functions", "test_grid", "test_in_browser", "test_judge_report", "test_judge_trials",
    "test_lanes", "test_latency", "test_memo", "test_migrations", "test_model_change",
    "test_old_against_new", "test_originals", "test_oversight", "test_page", "test_pages",
    "test_position_counters", "test_probes", "test_promise", "test_racing", "test_real_prompts",
    "test_removing", "test_rubric", "test_schedule", "test_serving", "test_stages",
    "test_starting_again", "test_traffic", "test_trial", "test_trial_on_pandalm",
    "test_vendor_sdks", "test_vetoes", "test_waits", "test_watch",
}  # fmt: skip


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the slow tests, and put long files first, so that no worker ends with one."""
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames) or item.path.stem in SLOW_FILES:
            item.add_marker("slow")
    long_files = {
        item.path for item in items if {"installation", "browser"} & set(item.fixturenames)
    }
    items.sort(key=lambda item: item.path not in long_files)


@pytest.fixture(autouse=True)
def _empty_cache_and_inbox(request):
    uses_database = {"db", "transactional_db"} & set(request.fixturenames)
    marker = request.node.get_closest_marker("django_db")
    if uses_database or marker:
        request.getfixturevalue("servers")
        request.getfixturevalue("_messages_go_to_the_inbox")
        cache.clear()
    if "transactional_db" in request.fixturenames or (marker and marker.kwargs.get("transaction")):
        request.getfixturevalue("_vaults_are_dropped")


@pytest.fixture
def _vaults_are_dropped(transactional_db):
    """Each waiting upload has a table of its own, which Django's flush does not know of."""
    yield
    for name in connection.introspection.table_names():
        if name.startswith(PREFIX):
            Vault(name).drop()


@pytest.fixture(scope="session")
def public_data():
    """The folder of public prompts, answers and votes, which the project does not ship."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public reference data is not beside the checkout")
    return folder


@pytest.fixture
def no_topic_model(monkeypatch, tmp_path):
    """A machine on which the topics' model can't be had."""
    monkeypatch.setattr("judging.findings.topics.model_files.FOLDER", tmp_path / "topics")
    monkeypatch.setenv("UNSEAT_TOPIC_MODEL", str(tmp_path / "no such folder"))


@pytest.fixture
def admin(db):
    return make.user("admin")


@pytest.fixture
def api_as(db):
    def client_for(user):
        client = APIClient()
        client.force_authenticate(user)
        return client

    return client_for


@pytest.fixture
def api(api_as, admin):
    return api_as(admin)


@pytest.fixture
def pages_as(db):
    def client_for(user):
        client = Client()
        client.force_login(user)
        return client

    return client_for


@pytest.fixture
def pages(pages_as, admin):
    return pages_as(admin)


@pytest.fixture
def closed_port():
    """A base URL on loopback that refuses connections."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
