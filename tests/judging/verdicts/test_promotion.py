from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from accounts.models import AuditEntry
from judging.models import DefaultChange
from reviews.models import Pair
from tests.support import make
from tests.support.contests import verdict_of
from tests.support.worker import advance_all


def incumbent(api, verdict):
    return api.get(f"/api/v1/workloads/{verdict.evaluation.workload_id}/").json()["incumbent"]


def test_promotion_records_who_and_on_what_and_can_be_rolled_back(arena, api, admin):
    verdict = arena.won()
    assert api.post(f"/api/v1/verdicts/{verdict.pk}/promote/").status_code == 200
    assert incumbent(api, verdict) == arena.arm("new").pk
    change = DefaultChange.objects.get()
    assert (change.actor, change.cause, change.evidence["human_votes"]) == (admin, "quality", 10)
    assert change.evidence["replay_set_sha256"] == verdict.evaluation.replay_set.sha256
    assert AuditEntry.objects.filter(action="default.promoted", actor=admin).exists()
    assert verdict_of(verdict.evaluation).decision == "promote"
    assert api.post(f"/api/v1/verdicts/{verdict.pk}/promote/").status_code == 409

    rollback = f"/api/v1/workloads/{verdict.evaluation.workload_id}/rollback/"
    assert api.post(rollback).status_code == 200
    assert incumbent(api, verdict) == arena.arm("old").pk
    assert verdict_of(verdict.evaluation).decision == "stale"
    assert api.post(rollback).status_code == 409


def test_a_page_rolls_back_only_the_promotion_that_it_showed(arena, api, pages):
    verdict = arena.won()
    api.post(f"/api/v1/verdicts/{verdict.pk}/promote/")
    rollback = f"/workloads/{verdict.evaluation.workload_id}/rollback/"
    pages.post(rollback, {"verdict": verdict.pk - 1})
    assert incumbent(api, verdict) == arena.arm("new").pk
    pages.post(rollback, {"verdict": verdict.pk})
    assert incumbent(api, verdict) == arena.arm("old").pk


def test_only_a_promote_decision_promotes(arena, api):
    verdict = verdict_of(arena.start())
    refused = api.post(f"/api/v1/verdicts/{verdict.pk}/promote/")
    assert refused.status_code == 409
    assert "pending" in refused.json()["detail"]
    assert incumbent(api, verdict) == arena.arm("old").pk


def test_the_incumbent_of_an_evaluated_workload_cannot_be_edited(arena, api):
    url = f"/api/v1/workloads/{arena.start(run=False).workload_id}/"
    assert "promotion" in api.patch(url, {"incumbent": arena.arm("new").pk}).json()["incumbent"][0]


@pytest.mark.django_db(transaction=True)
def test_of_two_admins_promoting_at_once_one_succeeds(arena, api_as):
    evaluation = arena.start("new", "other")
    Pair.objects.update(human_score=1)
    advance_all()
    clients, together = [api_as(make.user("admin")) for _ in range(2)], Barrier(2)

    def promote(index):
        url = f"/api/v1/verdicts/{verdict_of(evaluation, index).pk}/promote/"
        together.wait()
        try:
            return clients[index].post(url).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(promote, range(2))) == [200, 409]
    assert sorted(evaluation.verdicts.values_list("decision", flat=True)) == ["promote", "stale"]


def test_only_a_pending_gate_can_be_waived_and_the_verdict_says_so(arena, api):
    verdict = arena.won(latency_days=7)
    url = f"/api/v1/verdicts/{verdict.pk}/waive/"
    assert verdict.decision == "pending"
    assert api.post(url, {"gate": "failures", "reason": "Why not"}).status_code == 409
    assert "gate" in api.post(url, {"gate": "luck", "reason": "Why not"}).json()
    assert "reason" in api.post(url, {"gate": "latency", "reason": " "}).json()

    waived = api.post(url, {"gate": "latency", "reason": "The launch is today."}).json()
    assert waived["decision"] == "promote"
    assert "The launch is today." in waived["summary"]
    assert AuditEntry.objects.filter(action="gate.waived").exists()
