"""A vote cap is kept, and a plan is fitted to a budget."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from common.errors import Conflict
from judging.evaluations.plan import plan
from judging.evaluations.proposal import Proposal
from models_registry.prices import add_price
from reviews.models import Assignment, Vote
from reviews.reviewing import queue, voting
from tests.support import make
from tests.support.contests import status_of, verdict_of
from tests.support.worker import settle

QUICK = {"probes": False, "latency_days": 0, "latency_vetoes": False}


def test_the_vote_cap_ends_it_inconclusive_until_an_admin_raises_it(arena, api):
    evaluation = arena.start(vote_cap=6, attention_share=0.5, **QUICK)
    assert len(arena.vote()) == Vote.objects.count() == 6
    verdict = verdict_of(evaluation)
    assert (verdict.decision, verdict.preference) == ("inconclusive", "exhausted")
    assert verdict.summary.startswith("No decision: the evaluation reached its cap of 6 votes.")
    assert "raise the vote cap" in verdict.summary
    assert status_of(evaluation) == "finished"

    resumed = api.post(f"/api/v1/evaluations/{evaluation.pk}/resume/", {"vote_cap": 60})
    assert (resumed.json()["status"], verdict_of(evaluation).decision) == ("running", "pending")
    settle()
    arena.vote()
    assert verdict_of(evaluation).decision == "promote"


def test_pairs_in_reviewers_hands_count_towards_the_cap(arena):
    arena.start(prompts=8, vote_cap=1, **QUICK)
    slow, quick = arena.reviewer, make.user("reviewer", username="quick")
    lapsing = queue.lease(slow, None)
    assert queue.lease(slow, None, ahead=True) is queue.lease(quick, None) is None

    Assignment.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    voting.record_vote(quick, queue.lease(quick, None).pk, "tie")
    with pytest.raises(Conflict, match="all the votes"):
        voting.record_vote(slow, lapsing.pk, "tie")


def test_a_winner_whose_categories_got_no_votes_is_not_promoted(arena):
    workload = arena.workload(40, attention_share=0, **QUICK)
    for place, prompt in enumerate(workload.replay_set.prompts.all()):
        type(prompt).objects.filter(pk=prompt.pk).update(category=f"topic {place % 8}")
    workload.policy["vote_cap"] = 12
    workload.save()
    verdict = arena.won(workload=workload)
    assert (verdict.preference, verdict.decision) == ("win", "inconclusive")
    assert "No votes were left to check that it loses no large category" in verdict.summary


@pytest.fixture
def planned(arena, api):
    workload = arena.workload(600, repeats=3, latency_days=7)
    for model in ("old", "new", "judge"):
        add_price(arena.arm(model), actor=None, input=10, output=10)
    body = {"workload": workload.pk, "challengers": [arena.arm("new").pk]}
    return lambda path="plan/", **more: api.post(f"/api/v1/evaluations/{path}", body | more).json()


def test_a_budget_gives_up_no_more_than_it_must(planned):
    whole = planned()["close"]["usd"]
    assert planned(budget=whole + 1)["given_up"] == []
    over = planned(policy={"spend_cap_usd": 1})
    assert over["exceeds_cap"]
    assert over["limits"][0].startswith("It exceeds the spend cap of $1.00: even a clear contest")

    fitted = planned(budget=0.9 * whole)
    assert fitted["given_up"] == ["all but 2 days of latency samples"]
    assert fitted["close"]["usd"] <= 0.9 * whole
    policy = planned("", budget=0.9 * whole, votes=50)["policy"]
    assert (policy["latency_days"], policy["repeats"], policy["vote_cap"]) == (2, 3, 50)
    assert policy["spend_cap_usd"] == 0.9 * whole


def test_a_judge_that_saves_no_votes_goes_first(planned, arena):
    alone = planned()["close"]["usd"]
    fitted = planned(judge=arena.arm("judge").pk, budget=alone + 0.01)
    assert fitted["given_up"] == ["the judge, so only people compare the answers"]


def test_the_plan_says_what_so_many_votes_can_decide(planned):
    found = planned(votes=100)
    assert found["close"]["votes"] <= 100
    assert found["close"]["chance_of_decision"] < 0.5 < found["clear"]["chance_of_decision"]
    assert 0.66 <= found["decidable"]["wins_from"] <= 0.72
    assert 0.42 <= found["decidable"]["turned_down_up_to"] <= 0.48
    assert "can't show that any challenger wins" in planned(votes=3)["limits"][0]


@pytest.mark.parametrize("bad", [{"budget": -1}, {"budget": "NaN"}, {"votes": 0}, {"votes": 1.5}])
def test_a_bad_limit_is_refused(arena, api, bad):
    body = {"workload": arena.workload(2).pk, "challengers": [arena.arm("new").pk]}
    assert api.post("/api/v1/evaluations/plan/", body | bad).status_code == 400


@pytest.mark.slow
def test_a_race_is_planned_as_a_race(arena):
    workload = arena.workload(110, repeats=2, **QUICK)
    rivals = [arena.arm(model) for model in ("new", "other", "weak")]
    race = plan(Proposal(workload, rivals, arena.arm("judge")))
    apart = plan(Proposal(workload, rivals, arena.arm("judge"), {"race": False}))
    assert race.clear.votes < 0.8 * apart.clear.votes
    assert race.clear.calls_by_purpose["answers"] < 0.8 * apart.clear.calls_by_purpose["answers"]

    arena.start("new", "other", "weak", workload=workload, judge=True)
    assert len(arena.server.requests) == pytest.approx(race.calls_at_once, rel=0.1)


def test_the_set_and_the_stored_answers_are_read_once_however_much_is_given_up(planned):
    with CaptureQueriesContext(connection) as queries:
        assert len(planned(budget=0.01)["given_up"]) > 2
    asked = [query["sql"] for query in queries]
    assert sum('"replay_sets_prompt"."count"' in sql for sql in asked) == 1
    assert sum('FROM "reviews_run"' in sql for sql in asked) == 2  # one for each side
