from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from time import sleep

import pytest
from django.db import connection, transaction
from django.db.models import Count

from common.errors import Conflict
from common.prepared_sql import fetch
from models_registry.models import Job
from replay_sets.models import Prompt
from reviews.models import Contest, Pair, Vote
from reviews.quality import services
from reviews.reviewing import queue, voting
from reviews.reviewing.queue import next_pair
from tests.support import make
from tests.support.voting import minutes_later, position, preferring, ready_pairs, vote_all

pytestmark = pytest.mark.django_db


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
    Pair.objects.filter(position=0).update(for_human_review=False)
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


def test_contests_take_turns():
    ready_pairs(3), ready_pairs(3)
    votes = vote_all(make.user(), preferring("new"))
    assert [vote.pair.position for vote in votes] == [0, 0, 1, 1, 2, 2]


def test_an_incumbent_answer_that_two_challengers_meet_comes_again_only_much_later():
    ready_pairs(30, challengers=2, attention_share=0)
    pairs = [vote.pair for vote in vote_all(make.user(), preferring("new"), limit=30)]
    for turn, pair in enumerate(pairs):
        assert pair.incumbent_id not in [later.incumbent_id for later in pairs[turn + 1 :][:16]]
    for contest in Contest.objects.all():
        positions = [pair.position for pair in pairs if pair.contest_id == contest.pk]
        assert positions == list(range(max(6, len(positions))))


@pytest.mark.django_db(transaction=True)
def test_sixteen_reviewers_at_once_get_sixteen_different_pairs():
    ready_pairs(16)
    pairs = at_once(next_pair, [make.user() for _ in range(16)])
    assert sorted(map(position, pairs)) == list(range(16))


@pytest.mark.django_db(transaction=True)
def test_reviewers_who_race_through_two_contests_share_a_pair_only_when_overtaken():
    ready_pairs(60, challengers=2, overlap_share=0, attention_share=0)
    at_once(lambda reviewer: vote_all(reviewer, preferring("new")), [make.user() for _ in range(8)])
    assert Vote.objects.first_votes().count() == 120
    for pair in Pair.objects.alias(leases=Count("assignments")).filter(leases__gt=1):
        slow, again = pair.assignments.order_by("started_at")[:2]
        assert Vote.objects.filter(created_at__range=(slow.started_at, again.started_at))[9:]


@pytest.mark.django_db(transaction=True)
def test_a_lapsed_lease_that_is_being_renewed_is_not_passed_on():
    ready_pairs(1)
    one, two = make.user(), make.user()
    lease = next_pair(one).lease
    queue.leave(one)
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        queue.renew(one, lease)
        taken = pool.submit(at_once, next_pair, [two])
        sleep(0.1)
    assert taken.result() == [None]


@pytest.mark.django_db(transaction=True)
def test_a_reviewer_who_is_being_handed_a_pair_holds_up_nobody():
    ready_pairs(4)
    one, two = make.user(), make.user()
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        first = next_pair(one)
        (second,) = pool.submit(at_once, next_pair, [two]).result(timeout=10)
    assert [position(pair) for pair in (first, second, next_pair(make.user()))] == [0, 2, 1]


@pytest.mark.django_db(transaction=True)
def test_a_vote_sent_several_times_at_once_is_stored_once():
    ready_pairs(2)
    reviewer = make.user()
    lease = next_pair(reviewer).lease
    at_once(lambda _: voting.record_vote(reviewer, lease, "left"), range(4))
    assert Vote.objects.count() == 1


def during(change, work):
    """Start `work` in another thread, and commit `change` once that waits for it."""
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        change()
        outcome = pool.submit(at_once, lambda _: work(), [None])
        while not (outcome.done() or fetch("SELECT pid FROM pg_locks WHERE NOT granted")):
            sleep(0.01)
    return outcome.result()[0]


@pytest.mark.django_db(transaction=True)
def test_a_vote_sent_while_its_reviewer_is_being_excluded_is_refused(admin):
    ready_pairs(2)
    reviewer = make.user()
    lease = next_pair(reviewer).lease
    with pytest.raises(Conflict):
        during(
            lambda: services.exclude(admin, reviewer, "Knew the models"),
            lambda: voting.record_vote(reviewer, lease, "left"),
        )


@pytest.mark.django_db(transaction=True)
def test_a_second_review_sent_while_the_first_is_being_withdrawn_takes_its_place(admin):
    ready_pairs(1, overlap_share=1)
    (first,), reviewer = vote_all(make.user(), preferring("new")), make.user()
    lease = next_pair(reviewer).lease
    vote = during(
        lambda: services.withdraw_vote(admin, first),
        lambda: voting.record_vote(reviewer, lease, "tie"),
    )
    assert (vote.kind, Pair.objects.get().human_score) == ("first", 0.5)


@pytest.mark.django_db(transaction=True)
def test_both_votes_on_a_pair_withdrawn_at_once_leave_it_without_a_score(admin):
    ready_pairs(1, overlap_share=1)
    (first,), (second,) = (vote_all(make.user(), preferring("new")) for _ in range(2))
    during(
        lambda: services.withdraw_vote(admin, first), lambda: services.withdraw_vote(admin, second)
    )
    assert Pair.objects.get().human_score is None


@pytest.mark.django_db(transaction=True)
def test_an_undo_holds_up_nobody_else_and_keeps_its_pair():
    ready_pairs(2)
    one, two = make.user(), make.user()
    voting.record_vote(one, lease := next_pair(one).lease, "tie")
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        voting.undo(one, lease)
        (pair,) = pool.submit(at_once, next_pair, [two]).result(timeout=10)
    assert position(pair) == 1


def test_nobody_is_asked_to_second_a_pair_on_which_their_own_vote_stands(admin):
    ready_pairs(1, overlap_share=1)
    one, two = make.user(), make.user()
    vote_all(one, preferring("new"))
    services.exclude(admin, one, "A mistake")
    vote_all(two, preferring("new"))
    services.reinstate(admin, one)
    assert next_pair(one) is None


def test_a_second_review_is_dropped_once_a_late_vote_has_given_it():
    ready_pairs(1, overlap_share=1)
    slow = make.user()
    abandoned = next_pair(slow)
    with minutes_later(6):
        vote_all(make.user(), preferring("new"))
        assert next_pair(slow).lease != abandoned.lease
        voting.record_vote(slow, abandoned.lease, "tie")
        assert next_pair(slow) is None


def test_a_pair_flagged_for_private_data_stays_only_with_whoever_flagged_it():
    ready_pairs(1, challengers=2)
    finder, other = make.user(), make.user()
    found = next_pair(finder)
    assert next_pair(other)
    voting.flag(finder, found.lease, "private_data")
    assert (next_pair(finder), next_pair(other)) == (found, None)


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


def test_a_pair_fetched_ahead_is_shown_next_unless_someone_has_nothing_else():
    ready_pairs(4)
    reviewer = make.user()
    held = next_pair(reviewer)
    ahead = queue.lease(reviewer, None, ahead=True)
    voting.record_vote(reviewer, held.lease, "tie")
    assert next_pair(reviewer).lease == ahead.pk

    assert queue.lease(reviewer, None, ahead=True).pair.position == 2
    assert [position(next_pair(make.user())) for _ in range(2)] == [3, 2]
    assert queue.lease(reviewer, None, ahead=True) is None


def test_a_purged_prompt_is_never_shown_even_to_its_holder():
    ready_pairs(3)
    reviewer = make.user()
    next_pair(reviewer)
    Prompt.objects.filter(key__in=["0", "1"]).update(purged=True)
    assert position(next_pair(reviewer)) == 2
