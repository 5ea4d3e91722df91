"""Purging and deleting what verdicts rest on."""

import pytest

from accounts.models import AuditEntry
from judging.verdicts.promotion import promote
from models_registry.models import Call
from models_registry.spend import spent
from reviews.models import Evaluation, Vote
from tests.support.contests import fair_judge, status_of, verdict_of
from tests.support.provider import Script
from tests.support.stores import stores_holding
from tests.support.worker import settle, sweep

FIGURES = ("decision", "preference", "win_rate", "human_votes", "gates", "cost_per_accepted")


def purge_all(api, evaluation):
    url = f"/api/v1/replay-sets/{evaluation.replay_set_id}/purge/"
    assert api.post(url, {"all": True}).json()["purged"]
    settle()


def figures(api, verdict):
    shown = api.get(f"/api/v1/verdicts/{verdict.pk}/").json()
    return {name: shown[name] for name in FIGURES}


@pytest.fixture
def quoted(arena):
    """A won contest in which answers, the judge and reviewers all quote the prompts."""
    arena.override(judge=lambda r: fair_judge(r).replace("It reads well.", "See Question 1"))
    verdict = arena.won(judge=True)
    Vote.objects.update(note="As in Question 2")
    assert len(stores_holding("Question ")) == 4
    return verdict


def test_a_purged_set_leaves_its_verdict_as_figures(quoted, api, pages, admin):
    table = f"/api/v1/evaluations/{quoted.evaluation_id}/arms/"
    before, table_before = figures(api, quoted), api.get(table).json()
    refused = api.delete(f"/api/v1/replay-sets/{quoted.evaluation.replay_set_id}/")
    assert (refused.status_code, "Purging it" in refused.text) == (409, True)
    purge_all(api, quoted.evaluation)

    assert stores_holding("Question ") == set()
    assert api.get(table).json() == table_before
    summary = api.get(f"/api/v1/verdicts/{quoted.pk}/").json()["summary"]
    assert "since purged for holding private data: 30." in summary and "left out" not in summary
    for path in ("", "pairs/", "pairs/0/", "latency/"):
        assert pages.get(f"/verdicts/{quoted.pk}/{path}").status_code == 200
    promote(quoted, admin)
    assert figures(api, quoted) == before


def test_a_purge_lifts_no_veto(arena, api):
    cut_short = Script("cut", finish_reason="length")
    arena.override(new=lambda request: request.prompt.endswith(tuple("012")) and cut_short)
    verdict = verdict_of(arena.start(prompts=40))
    before = figures(api, verdict)
    assert before["decision"] == "keep"
    purge_all(api, verdict.evaluation)
    assert api.post(f"/api/v1/verdicts/{verdict.pk}/promote/").status_code == 409
    assert figures(api, verdict) == before | {"preference": "exhausted"}  # no pair is left


def test_an_undecided_verdict_goes_stale_when_its_set_is_purged(arena, api):
    evaluation = arena.start()
    arena.vote(limit=3)
    purge_all(api, evaluation)
    assert "no longer holds: its prompts were purged" in verdict_of(evaluation).headline
    assert (status_of(evaluation), arena.vote()) == ("cancelled", [])


def test_a_workload_and_then_its_set_can_be_deleted_without_a_trace(quoted, api, pages, admin):
    evaluation, bill = quoted.evaluation, spent(quoted.evaluation.job)
    promote(quoted, admin)
    assert "A promotion rests on it" in api.delete(f"/api/v1/evaluations/{evaluation.pk}/").text
    pages.post(f"/workloads/{evaluation.workload_id}/delete/")
    assert stores_holding("Question ") == {"replay_sets_prompt", "reviews_answer"}
    assert api.delete(f"/api/v1/replay-sets/{evaluation.replay_set_id}/").status_code == 204

    assert (stores_holding("Question "), Call.objects.count()) == (set(), 0)
    assert spent(evaluation.job) == bill
    deleted = AuditEntry.objects.filter(action__endswith=".deleted").order_by("pk")
    assert [each.action.split(".")[0] for each in deleted] == [
        "evaluation",
        "workload",
        "replay_set",
    ]
    assert deleted[0].details["decisions"] == {str(quoted.challenger): "promote"}


def test_deleting_a_running_evaluation_stops_its_calls(arena, api):
    evaluation = arena.start(run=False)
    assert api.delete(f"/api/v1/evaluations/{evaluation.pk}/").status_code == 204
    sweep()
    settle()
    assert (arena.server.requests, Evaluation.objects.count()) == ([], 0)
    arena.start(workload=evaluation.workload)
    assert len(arena.server.requests) == 60


def test_later_starts_of_a_contest_keep_the_votes_and_judgments_of_a_deleted_one(arena, api):
    first = arena.start(judge=True)
    votes = arena.vote("plain")
    second, third = (arena.start(workload=first.workload, judge=True) for _ in range(2))
    calls, judgments = len(arena.server.requests), second.judgments.count()
    api.delete(f"/api/v1/evaluations/{first.pk}/")

    assert stores_holding("It reads well") == {"models_registry_call"}
    assert (second.judgments.count(), Vote.objects.count()) == (judgments, 2 * len(votes))
    assert Vote.objects.filter(original=None).count() == len(votes)
    assert third.contests.get().continues == second.contests.get()
    fourth = arena.start(workload=first.workload, judge=True)
    assert (verdict_of(fourth).decision, len(arena.server.requests)) == ("keep", calls)
