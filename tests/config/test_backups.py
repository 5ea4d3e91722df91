"""Backing up, restoring and updating, through the command."""

import zipfile

import pytest

from config.launcher.processes import wait_until
from tests.config.evaluating import start_evaluation, wait_for_answers

KEY = "sk-only-the-provider-may-see-this"
FROM_THE_FUTURE = """
from django.db.migrations.recorder import MigrationRecorder
MigrationRecorder(connection).record_applied("reviews", "9999_future")
"""


def refusal(done):
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


@pytest.fixture(scope="module")
def backup(installation, tmp_path_factory):
    installation.add_user("backed-up", "reader")
    path = tmp_path_factory.mktemp("backup") / "unseat.zip"
    assert installation.run("backup", path).returncode == 0
    return path


def test_a_restored_copy_has_the_same_verdict_and_working_keys(
    installation, new_installation, model_server, tmp_path
):
    api = installation.client()
    evaluation, provider = start_evaluation(api, model_server, "restored", api_key=KEY)
    wait_for_answers(api, evaluation, 8)

    def verdict(api):
        return api.get("verdicts/", params={"evaluation": evaluation}).json()["results"][0]

    def voted_on_all():
        pair = api.post("reviews/next/", json={"evaluation": evaluation})
        if pair.status_code == 200:
            api.post(f"reviews/{pair.json()['lease']}/vote/", json={"choice": "left"})
        return verdict(api)["decision"] != "pending"

    assert wait_until(voted_on_all, 60)
    path = tmp_path / "unseat.zip"
    assert installation.run("backup", path).returncode == 0
    assert path.stat().st_mode & 0o077 == 0
    assert KEY.encode() not in zipfile.Path(path, "database.sql").read_bytes()

    copy = new_installation()
    assert copy.run("restore", path).returncode == 0
    model_server.listings.clear()
    restored = copy.up().client(installation.token)
    assert verdict(restored) == verdict(api)
    assert verdict(restored)["human_votes"] > 0
    restored.post(f"providers/{provider}/test/")
    assert model_server.listings[0].headers["authorization"] == f"Bearer {KEY}"

    stranger = copy.run("worker", UNSEAT_SECRET_KEY="another")
    assert "restored were stored under another secret key" in refusal(stranger)


def test_a_backup_does_not_overwrite_other_files(installation, tmp_path):
    prompts = tmp_path / "prompts.jsonl"
    prompts.write_text("{}")
    assert "is not a backup" in refusal(installation.run("backup", prompts))
    assert prompts.read_text() == "{}"


def test_a_running_installation_is_not_restored_over(installation, backup):
    assert "already running" in refusal(installation.run("restore", backup, "--replace"))


def test_a_restore_that_cannot_work_changes_nothing(new_installation, backup, tmp_path):
    target = new_installation()
    target.add_user("present", "reader")
    key = target.folder.secret_key_file.read_text()
    cut, broken = tmp_path / "cut.zip", tmp_path / "broken.zip"
    cut.write_bytes(backup.read_bytes()[:-100])
    with zipfile.ZipFile(backup) as whole, zipfile.ZipFile(broken, "w") as archive:
        archive.writestr("unseat.json", whole.read("unseat.json"))
        archive.writestr("database.sql", whole.read("database.sql") + b"SELECT 1 / 0;")

    assert "--replace" in refusal(target.run("restore", backup))
    assert "not a whole backup" in refusal(target.run("restore", cut, "--replace"))
    assert "division by zero" in refusal(target.run("restore", broken, "--replace"))
    wrong_key = target.run("restore", backup, "--replace", UNSEAT_SECRET_KEY="another")
    assert "UNSEAT_SECRET_KEY is not the key" in refusal(wrong_key)
    assert target.run("user", "link", "present").returncode == 0
    assert target.folder.secret_key_file.read_text() == key

    assert target.run("restore", backup, "--replace").returncode == 0
    assert target.run("user", "link", "backed-up").returncode == 0


def test_an_update_is_backed_up_first_and_newer_data_is_refused(new_installation):
    installation = new_installation()
    installation.manage("migrate", "accounts")
    installation.add_user("after", "reader")
    [path] = installation.folder.backups.glob("*-before-update.zip")
    before = zipfile.Path(path, "database.sql").read_text()
    assert "accounts_user" in before and "reviews_prompt" not in before

    installation.manage("shell", "-c", f"from django.db import connection{FROM_THE_FUTURE}")
    assert "from a newer version" in refusal(installation.run("up", "--port=0"))
