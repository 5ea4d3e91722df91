"""Backing up, restoring and updating."""

import re
import zipfile

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from accounts.models import User
from config.installation.errors import Problem
from config.installation.folder import Folder
from config.operations import backups, schema
from tests.support import make, remote

KEY = "sk-only-the-provider-may-see-this"


def refusal(done):
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def test_a_restored_copy_has_the_same_verdict_and_working_keys(
    installation, new_installation, model_server, tmp_path
):
    api = installation.client()
    provider = remote.create(
        api, "providers/", name="restored", base_url=model_server.url, api_key=KEY
    )
    evaluation = remote.evaluate(api, model_server.url, 4, repeats=1, stop_early=False)
    remote.wait_for_answers(api, evaluation)

    def verdict(api):
        [found] = api.get("verdicts/", params={"evaluation": evaluation}).json()["results"]
        return found | {"url": found["url"].removeprefix(str(api.base_url.join("/")))}

    def voted_on_all():
        pair = api.post("reviews/next/", json={"evaluation": evaluation})
        if pair.status_code == 200:
            api.post(f"reviews/{pair.json()['lease']}/vote/", json={"choice": "left"})
        return verdict(api)["decision"] != "pending"

    assert remote.eventually(voted_on_all)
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
    assert re.search("restored.* were stored under another secret key", refusal(stranger))


def test_a_running_installation_is_not_restored_over(installation):
    assert "already running" in refusal(installation.run("restore", __file__, "--replace"))


def test_a_backup_does_not_overwrite_other_files(tmp_path):
    prompts = tmp_path / "prompts.jsonl"
    prompts.write_text("{}")
    with pytest.raises(Problem, match="is not a backup"):
        backups.write(prompts)
    assert prompts.read_text() == "{}"


def test_a_restore_that_cannot_work_changes_nothing(transactional_db, tmp_path, monkeypatch):
    backup, cut, broken = (tmp_path / name for name in ("whole", "cut", "broken"))
    earlier = make.user()
    backups.write(backup)
    later = make.user()
    cut.write_bytes(backup.read_bytes()[:-100])
    with zipfile.ZipFile(backup) as whole, zipfile.ZipFile(broken, "w") as archive:
        archive.writestr("unseat.json", whole.read("unseat.json"))
        archive.writestr("database.sql", whole.read("database.sql") + b"SELECT 1 / 0;")

    for path, replace, key, message in [
        (backup, False, "", "--replace"),
        (cut, True, "", "not a whole backup"),
        (broken, True, "", "division by zero"),
        (backup, True, "another", "UNSEAT_SECRET_KEY is not the key"),
    ]:
        monkeypatch.setenv("UNSEAT_SECRET_KEY", key)
        with pytest.raises(Problem, match=message):
            backups.restore(path, replace=replace)
        assert set(User.objects.all()) == {earlier, later}

    monkeypatch.delenv("UNSEAT_SECRET_KEY")
    backups.restore(backup, replace=True)
    assert list(User.objects.all()) == [earlier]
    kept = max(Folder().backups.glob("*-before-restore.zip"))
    assert later.username in zipfile.Path(kept, "database.sql").read_text()


def test_an_update_is_backed_up_first(transactional_db):
    user = make.user()
    call_command("migrate", "sessions", "zero", verbosity=0)
    schema.bring_up_to_date()
    assert not schema.pending()
    [path] = Folder().backups.glob("*-before-update.zip")
    before = zipfile.Path(path, "database.sql").read_text()
    assert user.username in before and "django_session" not in before


def test_data_from_a_newer_version_is_refused(db):
    MigrationRecorder(connection).record_applied("reviews", "9999_future")
    with pytest.raises(Problem, match="from a newer version"):
        schema.bring_up_to_date()
