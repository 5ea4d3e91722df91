from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise
from threading import Barrier

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from models_registry.models import Job
from reviews.models import Contest, Pair, Prompt
from reviews.reviewing import queue, voting
from reviews.reviewing.models import Assignment, Vote
from reviews.reviewing.queue import next_pair
from reviews.reviewing.tasks import tie_skipped_pairs
from tests.support import make
from tests.support.voting import preferring, ready_pairs, vote_all

pytestmark = pytest.mark.django_db


def minutes_later(minutes):
    return time_machine.travel(timezone.now() + timedelta(minutes=minutes))


def position(pair):
    return Assignment.objects.get(pk=pair.lease).pair.position


def at_once(work, items):
    barrier = Barrier(len(items))

    def run(item):
        barrier.wait()
        try:
            return work(item)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(run, items))


def test_pairs_come_in_order_on_random_sides_and_score_for_the_challenger():
    ready_pairs(40)
    votes = vote_all(make.user(), preferring("new"))
    assert [vote.pair.position for vote in votes] == list(range(40))
    assert {vote.choice for vote in votes} == {"left", "right"}
    assert set(Pair.objects.values_list("human_score", flat=True)) == {1}
    assert Vote.objects.first_votes().count() == 40


def test_only_pairs_that_want_a_vote_are_handed_out():
    ready_pairs(4)
    Pair.objects.filter(position=0).update(lead=False)
    Pair.objects.filter(position=1).update(state="waiting")
    Pair.objects.filter(position=2).update(state="ruled", human_score=0.5)
    assert [vote.pair.position for vote in vote_all(make.user(), preferring("new"))] == [3]


@pytest.mark.parametrize(
    "stop",
    [lambda: Contest.objects.update(reviewing=False), lambda: Job.objects.update(status="paused")],
)
def test_a_held_pair_is_not_shown_again_once_its_contest_stops_but_its_vote_is_stored(stop):
    ready_pairs(2)
    reviewer = make.user()
    held = next_pair(reviewer)
    stop()
    assert next_pair(reviewer) is None
    assert voting.record_vote(reviewer, held.lease, "tie").kind == "first"


def test_reviewers_get_only_their_workloads_and_the_evaluation_they_ask_for():
    first, second = ready_pairs(2), ready_pairs(2, new="other {}")
    limited = make.user(workloads=[second.workload_id])
    assert next_pair(limited, first.pk) is None
    assert "other 0" in vars(next_pair(limited)).values()
    assert "other 1" in vars(next_pair(make.user(), second.pk)).values()


def test_contests_take_turns_and_never_show_the_same_incumbent_answer_twice_running():
    ready_pairs(12, challengers=2)
    ready_pairs(12)
    votes = vote_all(make.user(), preferring("new"))
    assert len(votes) == 36
    assert all(a.pair.incumbent_id != b.pair.incumbent_id for a, b in pairwise(votes))
    for contest in Contest.objects.all():
        assert 5 <= sum(vote.pair.contest == contest for vote in votes[:18]) <= 7
        assert [v.pair.position for v in votes if v.pair.contest == contest] == list(range(12))


@pytest.mark.django_db(transaction=True)
def test_sixteen_reviewers_at_once_get_sixteen_different_pairs():
    ready_pairs(20)
    pairs = at_once(next_pair, [make.user() for _ in range(16)])
    assert sorted(map(position, pairs)) == list(range(16))


@pytest.mark.django_db(transaction=True)
def test_a_vote_sent_several_times_at_once_is_stored_once():
    ready_pairs(2)
    reviewer = make.user()
    lease = next_pair(reviewer).lease
    at_once(lambda _: voting.record_vote(reviewer, lease, "left"), range(4))
    assert Vote.objects.count() == 1


def test_a_lapsed_lease_goes_to_the_next_reviewer_and_a_late_vote_is_kept():
    ready_pairs(3)
    slow, quick = make.user(), make.user()
    abandoned = next_pair(slow)
    assert next_pair(slow) == abandoned
    with minutes_later(6):
        taken = next_pair(quick)
        assert position(taken) == 0
        assert voting.record_vote(slow, abandoned.lease, "tie").kind == "first"
        assert voting.record_vote(quick, taken.lease, "left").kind == "second"
    assert Pair.objects.get(position=0).human_score == 0.5


def test_a_lapsed_lease_that_nobody_took_is_shown_again():
    ready_pairs(3)
    reviewer = make.user()
    held = next_pair(reviewer)
    with minutes_later(600):
        assert next_pair(reviewer) == held


def test_renewing_keeps_a_pair_and_leaving_frees_it():
    ready_pairs(4)
    reader = make.user()
    held = next_pair(reader)
    with minutes_later(4):
        queue.renew(reader, held.lease)
    with minutes_later(6):
        assert position(next_pair(make.user())) == 1
        queue.leave(reader)
        assert position(next_pair(make.user())) == 0


def test_a_pair_fetched_ahead_is_shown_next_unless_someone_needs_it_now():
    ready_pairs(6)
    reviewer = make.user()
    held = next_pair(reviewer)
    ahead = queue.lease(reviewer, None, ahead=True)
    voting.record_vote(reviewer, held.lease, "tie")
    assert next_pair(reviewer).lease == ahead.pk

    assert queue.lease(reviewer, None, ahead=True).pair.position == 2
    assert position(next_pair(make.user())) == 2
    assert queue.lease(reviewer, None, ahead=True).pair.position == 3


def test_a_skipped_pair_goes_to_the_next_reviewer_and_ties_once_all_have_skipped():
    ready_pairs(5)
    one, two = make.user(), make.user()
    first, second = next_pair(one), next_pair(two)
    voting.skip(one, first.lease)
    assert position(next_pair(one)) == 2
    assert not Pair.objects.filter(skipped=True)

    voting.record_vote(two, second.lease, "tie")
    voting.skip(two, next_pair(two).lease)
    assert Pair.objects.get(skipped=True).position == 0

    (vote,) = vote_all(make.user(), preferring("new"), limit=1)
    assert (vote.pair.position, vote.pair.skipped, vote.pair.human_score) == (0, False, 1)


def test_a_skipped_pair_ties_when_the_other_reviewers_have_gone():
    ready_pairs(5)
    one, two = make.user(), make.user()
    vote_all(two, preferring("new"), limit=1)
    voting.skip(one, next_pair(one).lease)
    tie_skipped_pairs()
    assert not Pair.objects.filter(skipped=True)
    with minutes_later(16):
        tie_skipped_pairs()
    assert Pair.objects.get(skipped=True).position == 1


def test_a_purged_prompt_is_never_shown_even_to_its_holder():
    ready_pairs(3)
    reviewer = make.user()
    next_pair(reviewer)
    Prompt.objects.filter(key__in=["0", "1"]).update(purged=True)
    assert position(next_pair(reviewer)) == 2
