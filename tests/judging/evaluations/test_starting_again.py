"""A contest that is started again goes on from its earlier order and votes."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from common.errors import Conflict
from judging.evaluations import services
from reviews.models import Evaluation, Vote
from reviews.quality import services as oversight
from reviews.quality.records import panel
from reviews.workloads import save_workload
from tests.support import make
from tests.support.contests import verdict_of
from tests.support.worker import settle


def test_a_lost_contest_stays_lost_with_no_new_call_or_vote(arena):
    first = arena.start()
    votes = arena.vote("plain")
    again = arena.start()  # another workload, with a copy of the prompts
    assert again.order.prompts == first.order.prompts
    assert (arena.vote("better"), len(arena.server.requests)) == ([], 60)
    old, new = verdict_of(first), verdict_of(again)
    assert (new.decision, new.win_rate, new.human_votes) == ("keep", old.win_rate, len(votes))
    assert new.expires_at == old.expires_at
    assert f"It goes on from the order and votes of evaluation {first.pk}." in new.notes
    assert panel().records[arena.reviewer.pk].votes == len(votes)


def test_a_cancelled_contest_goes_on_where_it_stood_beside_a_new_challenger(arena):
    first = arena.start()
    arena.vote(limit=6)
    services.EvaluationControls(first).cancel(arena.admin)
    again = arena.start("other", "new", workload=first.workload)
    assert [verdict_of(again, n).human_votes for n in (0, 1)] == [0, 6]


def test_two_starts_at_once_share_each_vote(arena):
    first = arena.start()
    again = arena.start(workload=first.workload)
    while arena.vote(limit=1):
        pass
    assert verdict_of(first).win_rate == verdict_of(again).win_rate
    assert verdict_of(again).decision == "promote"
    assert Vote.objects.filter(original=None).count() == 10


def test_a_withdrawn_vote_goes_from_every_start(arena):
    first = arena.start()
    votes = arena.vote()
    again = arena.start(workload=first.workload)
    oversight.withdraw_vote(arena.admin, votes[0].copies.get())
    assert [verdict_of(each).decision for each in (first, again)] == ["pending", "pending"]


def test_new_guidelines_start_afresh(arena):
    first = arena.start()
    arena.vote("plain")
    again = arena.start(workload=save_workload(first.workload, None, guidelines="Be brief."))
    assert again.order.prompts != first.order.prompts
    assert (verdict_of(again).decision, verdict_of(again).human_votes) == ("pending", 0)


def test_the_judge_is_not_asked_twice(arena):
    first = arena.start(judge=True, decided_by="judge")
    calls = len(arena.server.requests)
    again = arena.start(workload=first.workload, judge=True)
    assert (verdict_of(again).decision, len(arena.server.requests)) == ("promote", calls)


def test_an_inconclusive_contest_gets_no_second_try_by_voting_on_each_repeat(arena):
    arena.start(prompts=4, repeats=3)
    arena.vote()
    again = arena.start(prompts=4, repeats=3, vote_each_repeat=True)
    assert (again.frozen_policy.vote_each_repeat, verdict_of(again).decision) == (
        False,
        "inconclusive",
    )


def test_challengers_with_votes_in_different_orders_are_kept_apart(arena):
    workload = arena.workload()
    for challenger in ("new", "other"):
        arena.start(challenger, workload=workload)
        arena.vote("plain")
    with pytest.raises(Conflict, match="Start an evaluation for it alone"):
        arena.start("new", "other", workload=workload)


def test_an_expired_verdict_is_run_again_with_fresh_answers_on_all_its_prompts(arena, api):
    first = arena.start(prompts=4)
    arena.vote()
    services.add_prompts(first, make.replay_set(20), arena.admin)
    arena.vote()
    with time_machine.travel(timezone.now() + timedelta(days=91)):
        started = api.post(f"/api/v1/verdicts/{verdict_of(first).pk}/rerun/").json()
        settle()
    again = Evaluation.objects.get(pk=started["id"])
    assert (again.prompt_count, verdict_of(again).human_votes) == (20, 0)
    assert arena.calls("old") == arena.calls("new") == 2 * 20


def test_the_same_prompts_in_another_order_are_the_same_contest(arena):
    prompts = [f"Question {number}" for number in range(30)]
    arena.start(prompts=prompts)
    arena.vote("plain")
    assert verdict_of(arena.start(prompts=prompts[::-1])).decision == "keep"
    assert verdict_of(arena.start(prompts=[*prompts[1:], "Question 99"])).decision == "pending"
