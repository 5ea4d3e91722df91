"""No pair holds up the count for long, whatever its reviewer does."""

import pytest

from reviews.models import Pair
from reviews.reviewing import queue, voting
from reviews.reviewing.queue import next_pair
from tests.support import make
from tests.support.crowd import crowd
from tests.support.voting import minutes_later, position, preferring, ready_pairs, vote_all
from tests.support.worker import commit

pytestmark = pytest.mark.django_db


def vote(reviewer, times):
    """The positions that were voted on."""
    votes = vote_all(reviewer, preferring("new"), limit=times)
    commit()
    return [each.pair.position for each in votes]


def test_a_held_pair_goes_to_the_next_reviewer_too_after_ten_votes_even_if_renewed():
    ready_pairs(14)
    slow, quick = make.user(), make.user()
    held = next_pair(slow)
    assert vote(quick, 10) == list(range(1, 11))
    queue.renew(slow, held.lease)
    assert next_pair(slow) == held
    again = next_pair(quick)
    assert [position(again), position(next_pair(make.user()))] == [0, 11]
    assert next_pair(slow) == held
    assert voting.record_vote(quick, again.lease, "tie").kind == "first"
    late = voting.record_vote(slow, held.lease, "left")
    assert (late.kind, late.pair.position) == ("second", 0)


def test_a_pair_that_is_abandoned_twice_goes_to_a_third_reviewer():
    ready_pairs(24)
    worker = make.user()
    for _ in range(2):
        assert position(next_pair(make.user())) == 0
        assert 0 not in vote(worker, 10)
    assert vote(worker, 1) == [0]


def test_more_reviewers_get_more_time():
    ready_pairs(30)
    for _ in range(7):
        next_pair(make.user())
    assert vote(make.user(), 17) == [*range(7, 23), 0]


def test_a_pair_fetched_ahead_is_taken_from_a_reviewer_who_is_overtaken():
    ready_pairs(14)
    slow, quick = make.user(), make.user()
    next_pair(slow), queue.lease(slow, None, ahead=True)
    assert vote(quick, 11) == [*range(2, 12), 0]
    assert queue.lease(quick, None, ahead=True).pair.position == 1
    assert queue.lease(slow, None, ahead=True).pair.position == 12


@pytest.mark.parametrize("left_with_a_pair", [False, True])
def test_a_skipped_pair_stops_waiting_for_a_colleague_who_is_overtaken(left_with_a_pair):
    ready_pairs(16)
    colleague, worker = make.user(), make.user()
    vote(colleague, 1)
    if left_with_a_pair:
        next_pair(colleague)
    voting.skip(worker, next_pair(worker).lease)
    vote(worker, 9)
    assert not Pair.objects.filter(skipped=True)
    vote(worker, 1 + left_with_a_pair)
    assert Pair.objects.get(skipped=True).position == 1 + left_with_a_pair


def test_no_vote_waits_behind_a_withheld_pair():
    ready_pairs(3)
    finder = make.user()
    voting.flag(finder, next_pair(finder).lease, "private_data")
    vote(make.user(), 1)
    assert Pair.objects.get(skipped=True).position == 0


def test_the_last_pairs_go_to_someone_idle_after_a_minute_one_at_a_time():
    ready_pairs(3)
    absent, worker = make.user(), make.user()
    next_pair(absent), queue.lease(absent, None, ahead=True)
    assert vote(worker, 3) == [2, 1]
    with minutes_later(1.1):
        assert queue.lease(worker, None, ahead=True) is None
        assert position(next_pair(worker)) == 0
        assert next_pair(make.user()) is None


def test_eight_reviewers_who_skip_undo_and_walk_away_cast_few_votes_that_do_not_count():
    tally = crowd(seed=0, decided_at=150)
    assert tally.counted >= 145
    assert tally.cast + tally.doubled <= 1.15 * tally.counted
