"""The plan's calls at the start are those that the provider gets before anyone votes."""

import json
from collections import Counter

import pytest

from judging.evaluations import services
from judging.evaluations.plan import plan
from judging.evaluations.proposal import Proposal
from models_registry.models import Call
from replay_sets.purging import purge
from reviews.acceptance.rules import save_rules
from tests.support.worker import settle

PLANNED_AS = {"answer": "answers"}


def planned_and_made(arena, workload, *challengers, judge=False, **policy):
    arms = [arena.arm(model) for model in challengers or ["new"]]
    proposal = Proposal(workload, arms, arena.arm("judge") if judge else None, policy)
    planned, before = plan(proposal), len(arena.server.requests)
    evaluation = services.start(proposal, arena.admin)
    settle()
    purposes = Call.objects.filter(job=evaluation.job, attempts__gt=0).values_list("purpose")
    made = Counter(PLANNED_AS.get(purpose, purpose) for (purpose,) in purposes)
    assert planned.calls_at_once_by_purpose == made
    assert planned.calls_at_once == len(arena.server.requests) - before <= planned.clear.calls
    return made


@pytest.fixture(autouse=True)
def _few_votes_ahead(monkeypatch):
    monkeypatch.setattr("judging.evaluations.advance.VOTES_AHEAD", 6)


def test_it_counts_the_judge_the_first_burst_and_answers_past_the_sample(arena):
    workload = arena.workload(20, repeats=2, sample=3, latency_days=7, latency_concurrency=2)

    made = planned_and_made(arena, workload, "new", "other", judge=True)

    assert made == {"answers": 3 * (3 * 2 + 3), "judge": 2 * 6, "latency": 3 * 2}


def test_it_counts_the_rubric_and_a_vote_on_each_repeat(arena):
    arena.override(scorer=lambda request: json.dumps({"reason": "So.", "points": [1]}))
    workload = arena.workload(8, repeats=2, sample=2, vote_each_repeat=True)
    criteria = [{"text": "Is right", "points": 1}]
    save_rules(workload, None, criteria=criteria, pass_mark=1, judge=arena.arm("scorer"))

    assert planned_and_made(arena, workload) == {"answers": 2 * 6, "rubric": 2 * 4}
    assert planned_and_made(arena, workload, judge=True) == {"judge": 6}


def test_a_contest_that_goes_on_pays_only_for_what_it_lacks_and_nothing_for_purged_prompts(arena):
    workload = arena.workload(6)
    assert planned_and_made(arena, workload, judge=True) == {"answers": 12, "judge": 6}
    assert planned_and_made(arena, workload, judge=True, latency_days=7) == {"latency": 16}

    purge(workload.replay_set, "0", arena.admin)
    workload.replay_set.refresh_from_db()

    made = planned_and_made(arena, workload, "new", "other", latency_days=7)
    assert made == {"answers": 5, "latency": 24}


def test_votes_from_before_move_the_start_further_along_the_order(arena):
    workload = arena.workload(30, sample=2)
    first = arena.start(workload=workload)
    arena.vote(limit=4)
    services.EvaluationControls(first).cancel(arena.admin)

    assert planned_and_made(arena, workload, judge=True) == {"judge": 4 + 6}
