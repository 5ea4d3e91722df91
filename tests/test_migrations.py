"""Backups that earlier releases made, restored and started on today's code.

tests/released/make_backup.py says what each of their contests is.
"""

import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection

from models_registry.models import Call
from tests.released import outside
from tests.support.installation import Installation, browser_for, database
from tests.support.provider import ModelServer

BACKUPS = {path.stem: path for path in sorted(Path(outside.__file__).parent.glob("*.zip"))}
SEALED = {
    "win with categories": "win",
    "promoted": "win",
    "identical as ties": "no_clear_win",
    "skips as ties": "no_clear_win",
    "judge alone": "win",
    "extended": "win",
}


class Upgraded:
    def __init__(self, backup, installation, server, stack):
        self.said = json.loads(backup.with_suffix(".json").read_text())
        self.server = server
        restored = installation.run("restore", backup)
        assert restored.returncode == 0, restored.stderr
        self.browser = stack.enter_context(browser_for(installation.up().sign_in_url))
        made = self.browser.post("/api/v1/tokens/", json={"name": "upgraded"})
        self.api = stack.enter_context(installation.client(made.json()["token"]))
        self.at_first = {name: self.verdict(name) for name in self.said}

    def verdict(self, name):
        return self.api.get(f"verdicts/{self.said[name]['id']}/").raise_for_status().json()

    def breakdown(self, name):
        return self.api.get(f"verdicts/{self.said[name]['id']}/breakdown/").json()

    def finish(self, name):
        outside.review_to_the_end(self.api, self.said[name]["evaluation"])
        return self.verdict(name)


@pytest.fixture(scope="module")
def all_upgraded(tmp_path_factory):
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        starting = {}
        for version, backup in BACKUPS.items():
            server = stack.enter_context(ModelServer())
            server.answer = outside.answer
            installation = Installation(tmp_path_factory.mktemp(version), **outside.through(server))
            stack.enter_context(installation)
            starting[version] = pool.submit(Upgraded, backup, installation, server, stack)
        yield {version: future.result() for version, future in starting.items()}


@pytest.fixture(params=["0.1.0", "0.2.0"])
def upgraded(request, all_upgraded):
    return all_upgraded[request.param]


def test_sealed_verdicts_keep_their_preference_and_win_rate(upgraded):
    upgraded.finish("queued")  # by then the workers have been over the restored data too
    for name, preference in SEALED.items():
        said, now = upgraded.said[name], upgraded.verdict(name)
        assert (name, now["preference"], said["preference"]) == (name, preference, preference)
        assert (name, now["win_rate"]) == (name, pytest.approx(said["win_rate"]))
        assert (name, upgraded.at_first[name]["human_votes"]) == (name, said["human_votes"])


def test_a_sealed_win_rate_agrees_with_the_pairs_beside_it(upgraded):
    for name in SEALED.keys() - {"skips as ties"}:
        shown = upgraded.breakdown(name)["plain_win_rate"]
        said = upgraded.said[name]["win_rate"]["estimate"]
        assert (name, shown) == (name, pytest.approx(said, abs=0.005))  # to the percent


def test_a_verdict_that_was_sealed_on_skips_does_not_deny_it(upgraded):
    assert "reviewers mostly skipped" in upgraded.verdict("skips as ties")["summary"]


def test_decisions_stand_but_for_a_win_whose_categories_are_still_to_be_checked(upgraded):
    for name in upgraded.said.keys() - {"win with categories"}:
        assert (name, upgraded.at_first[name]["decision"]) == (
            name,
            upgraded.said[name]["decision"],
        )
    assert upgraded.verdict("promoted")["summary"].startswith("Promoted uneven")
    assert "50.0%" in upgraded.verdict("veto")["summary"]
    won = upgraded.finish("win with categories")
    assert won["decision"] == "promote"
    assert won["win_rate"] == pytest.approx(upgraded.said["win with categories"]["win_rate"])


def test_every_verdict_opens_with_its_answers(upgraded):
    for name, said in upgraded.said.items():
        verdict, evaluation = f"verdicts/{said['id']}/", f"evaluations/{said['evaluation']}/"
        for path in (verdict, f"{verdict}pairs/", f"{verdict}latency/", evaluation):
            assert upgraded.browser.get(path).status_code == 200, path
            assert upgraded.api.get(path).status_code == 200, path
        if name != "queued":
            answers = outside.fingerprint_of_answers(upgraded.api, said["evaluation"])
            assert (name, answers) == (name, said["answers"])


def test_an_open_contest_keeps_its_votes_and_leaves_identical_answers_out(upgraded):
    assert upgraded.at_first["open"]["human_votes"] == 3
    verdict = upgraded.finish("open")
    assert (verdict["decision"], verdict["win_rate"]["estimate"]) == ("promote", 1)
    assert "differ on 30 of 60 prompts" in verdict["summary"]


def test_a_pair_that_was_skipped_in_an_open_contest_is_no_tie(upgraded):
    verdict = upgraded.finish("open with skips")
    assert (verdict["decision"], verdict["win_rate"]["estimate"]) == ("promote", 1)


def test_a_contest_of_uploaded_answers_goes_on(upgraded):
    verdict = upgraded.finish("uploaded")
    assert (verdict["decision"], verdict["win_rate"]["estimate"]) == ("promote", 1)


def test_queued_calls_are_made_and_no_answer_is_paid_for_twice(upgraded):
    assert upgraded.finish("queued")["decision"] == "promote"
    assert len(outside.answers_of(upgraded.api, upgraded.said["queued"]["evaluation"])) == 120
    paths = Counter(each.path for each in upgraded.server.requests if "Question" in str(each.body))
    assert paths == {f"{outside.MODELS_URL}/chat/completions": 120 - 25}


def test_a_webhook_still_reaches_its_receiver(upgraded):
    (hook,) = upgraded.api.get("webhooks/").json()["results"]
    assert upgraded.api.post(f"webhooks/{hook['id']}/test/").json()["status"] == "delivered"
    sent = [each.body for each in upgraded.server.requests if each.path == outside.WEBHOOK_URL]
    assert "webhook.test" in [message["type"] for message in sent]


def test_retried_calls_of_the_first_release_count_as_failed_first_attempts(arena):
    arena.start(prompts=2)
    _, retried, lowered, _ = Call.objects.order_by("pk").values_list("pk", flat=True)
    Call.objects.filter(pk__in=[retried, lowered]).update(attempts=2)
    Call.objects.filter(pk=lowered).update(budget=512)
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        call_command("migrate", "models_registry", "0001", verbosity=0)
    call_command("migrate", verbosity=0)

    failed = Call.objects.order_by("pk").values_list("first_attempt_failed", flat=True)
    assert list(failed) == [False, True, None, False]


# Without the names that Django makes up, which keep the name that a table had at the time.
SCHEMA = r"""
SELECT table_name::text, concat_ws(' ', column_name, udt_name, character_maximum_length,
    is_nullable, column_default, is_identity, generation_expression)
FROM information_schema.columns WHERE table_schema = 'public'
UNION ALL SELECT conrelid::regclass::text, pg_get_constraintdef(oid)
FROM pg_constraint WHERE connamespace = 'public'::regnamespace
UNION ALL SELECT tablename::text, regexp_replace(indexdef, 'INDEX \S+', 'INDEX')
FROM pg_indexes WHERE schemaname = 'public'
UNION ALL SELECT tgrelid::regclass::text, pg_get_triggerdef(oid) || pg_get_functiondef(tgfoid)
FROM pg_trigger WHERE NOT tgisinternal
UNION ALL SELECT app::text, name::text FROM django_migrations
"""
# Casts and brackets, which PostgreSQL writes otherwise once a database has been restored.
SPELLING = re.compile(r"::(character varying|double precision|\w+)(\[\])?|[()]")


def test_a_new_installation_has_the_tables_that_the_migrations_make(installation, db):
    with database(installation.folder) as new, connection.cursor() as migrated:
        migrated.execute(SCHEMA)
        ignored = ("vault_", "auth_group")  # sets being built, and Django's unused groups
        made, expected = (
            Counter(
                (name, SPELLING.sub("", sql)) for name, sql in rows if not name.startswith(ignored)
            )
            for rows in (new.execute(SCHEMA), migrated)
        )
    assert made == expected
