"""Admins, a reviewer and a worker at the same time. `benchmarks/soak.py` does this for longer."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

import httpx
import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection, connections, transaction

from accounts.services.credentials import issue_token
from common.prepared_sql import fetch
from judging.evaluations.deleting import delete_evaluation
from judging.models import Verdict
from judging.verdicts import promotion
from judging.verdicts.refresh import LOCK_THOSE_FREE
from tests.support.invariants import broken_invariants
from tests.support.random_team import RandomTeam
from tests.support.worker import settle

ROUNDS = [
    ["price", "resume", "waive", "price"],
    ["promote", "price", "resume", "rerun"],
    ["rollback", "exclude", "pause", "purge"],
    ["reinstate", "rerun", "cancel", "withdraw"],
    ["delete", "resume", "price", "purge"],
    ["delete_workload", "purge_set", "rerun", "read"],
]


def client_of(user):
    return httpx.Client(
        transport=httpx.WSGITransport(WSGIHandler()),
        base_url="http://testserver/api/v1/",
        headers={"Authorization": f"Bearer {issue_token(user, 'test')}"},
    )


@pytest.mark.django_db(transaction=True)
def test_admins_who_act_at_once_meet_no_deadlock_and_break_nothing(arena, caplog):
    evaluation = arena.start("new", "other", prompts=14, latency_days=7, latency_concurrency=1)
    arena.vote(limit=16)
    team, reviewer = (
        RandomTeam(client_of(arena.admin), [arena.reviewer.pk]),
        client_of(arena.reviewer),
    )
    workload = {"id": evaluation.workload_id, "replay_set": evaluation.replay_set_id}
    chance, luck, ended = Random(1), Random(2), threading.Event()

    def keep_doing(step):
        try:
            while not ended.wait(0.02):
                step()
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        others = pool.map(keep_doing, [settle, lambda: team.review_one(reviewer, luck, "better")])
        try:
            for actions in ROUNDS:
                assert team.play_round(workload, chance, actions)
                assert broken_invariants(connection.cursor()) == {}
        finally:
            ended.set()
        list(others)

    assert team.server_errors == {}
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []
    assert (team.statuses["price", 201], team.statuses["delete_workload", 204]) == (4, 1)


@pytest.mark.django_db(transaction=True)
def test_passing_over_a_busy_evaluation_leaves_its_verdicts_to_the_one_who_holds_it(arena):
    busy, free = (arena.start(prompts=2, run=False).verdicts.get() for _ in range(2))
    with closing(connections.create_connection("default")) as worker, worker.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute(f"SELECT FROM reviews_evaluation WHERE id = {busy.evaluation_id} FOR UPDATE")
        with transaction.atomic():
            assert fetch(LOCK_THOSE_FREE, verdicts=[busy.pk, free.pk]) == [(free.pk,)]
            cursor.execute(f"SELECT FROM judging_verdict WHERE id = {busy.pk} FOR UPDATE NOWAIT")


def test_what_is_deleted_during_a_request_is_not_found(arena, api, monkeypatch):
    verdict, promote = Verdict.objects.get(evaluation=arena.start(prompts=2)), promotion.promote

    def delete_first(found, actor):
        delete_evaluation(found.evaluation, actor)
        return promote(found, actor)

    monkeypatch.setattr(promotion, "promote", delete_first)
    response = api.post(f"/api/v1/verdicts/{verdict.pk}/promote/")
    assert (response.status_code, response.json()) == (404, {"detail": "It has just been deleted."})
