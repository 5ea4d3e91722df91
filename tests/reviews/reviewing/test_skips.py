"""A skip decides nothing, and `Pair.skipped` follows whatever it rests on."""

import pytest

from replay_sets.purging import purge
from reviews import signals
from reviews.models import Contest, Flag, Pair
from reviews.quality import services
from reviews.reviewing import queue, voting
from reviews.reviewing.queue import next_pair
from reviews.reviewing.tasks import mark_skipped_pairs
from tests.support import make
from tests.support.voting import minutes_later, position, preferring, ready_pairs, vote_all

pytestmark = pytest.mark.django_db


@pytest.fixture
def recomputed():
    """The contests whose verdicts were to be recomputed, once for each time."""
    contests = []

    def note(contest_ids, **_):
        contests.extend(contest_ids)

    signals.evidence_withdrawn.connect(note)
    yield contests
    signals.evidence_withdrawn.disconnect(note)


def marked():
    return sorted(Pair.objects.filter(skipped=True).values_list("position", flat=True))


def skip_next(reviewer):
    voting.skip(reviewer, lease := next_pair(reviewer).lease)
    return lease


def test_a_skipped_pair_goes_to_the_next_reviewer_and_is_marked_once_all_have_skipped():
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


def test_someone_who_only_looked_in_holds_up_no_skipped_pair():
    ready_pairs(5)
    reviewer, visitor = make.user(), make.user()
    next_pair(visitor)
    queue.leave(visitor)
    voting.skip(reviewer, next_pair(reviewer).lease)
    assert Pair.objects.get(skipped=True).position == 0


def test_a_skipped_pair_is_marked_when_the_other_reviewers_have_gone():
    ready_pairs(5)
    one, two = make.user(), make.user()
    vote_all(two, preferring("new"), limit=1)
    voting.skip(one, next_pair(one).lease)
    mark_skipped_pairs()
    assert not Pair.objects.filter(skipped=True)
    with minutes_later(6):
        mark_skipped_pairs()
    assert Pair.objects.get(skipped=True).position == 1


def test_an_undo_takes_the_mark_away(recomputed):
    contest, reviewer = ready_pairs(3).contests.get(), make.user()
    skip_next(reviewer)
    voting.undo(reviewer, skip_next(reviewer))
    assert (marked(), recomputed) == ([0], [contest.pk])


def test_skips_go_with_an_exclusion_and_return_with_a_reinstatement(admin, recomputed):
    contest, reviewer = ready_pairs(4).contests.get(), make.user()
    vote_all(reviewer, preferring("new"), limit=1)
    skip_next(reviewer), skip_next(reviewer)
    Contest.objects.update(reviewing=False)
    services.exclude(admin, reviewer, "Skipped what the challenger lost")
    Contest.objects.update(reviewing=True)
    mark_skipped_pairs()
    assert (marked(), recomputed) == ([], [contest.pk])
    services.reinstate(admin, reviewer)
    assert (marked(), recomputed) == ([1, 2], [contest.pk] * 2)


def test_a_pair_that_the_others_skipped_too_stays_marked_after_an_exclusion(admin, recomputed):
    ready_pairs(3)
    one, two = make.user(), make.user()
    skip_next(one), skip_next(two)
    services.exclude(admin, one, "Too quick")
    assert (marked(), recomputed) == ([0], [])


def test_a_withheld_pair_is_marked_until_its_last_flag_is_resolved(admin, recomputed):
    evaluation = ready_pairs(3, challengers=2)
    finders = [make.user(), make.user()]
    for finder, pair in [(finder, next_pair(finder)) for finder in finders]:
        voting.flag(finder, pair.lease, "private_data")
    mark_skipped_pairs()
    services.resolve_flag(admin, Flag.objects.first())
    assert (marked(), recomputed) == ([0, 0], [])
    services.resolve_flag(admin, Flag.objects.last())
    assert (marked(), recomputed) == ([], [contest.pk for contest in evaluation.contests.all()])


def test_a_purged_pair_is_left_out_and_no_longer_skipped(admin):
    evaluation = ready_pairs(2)
    skip_next(make.user())
    purge(evaluation.replay_set, "0", admin)
    assert marked() == []


def test_a_skipped_second_review_holds_up_no_pair_that_loses_its_first_vote(admin):
    ready_pairs(2, overlap_share=1)
    one, two = make.user(), make.user()
    vote_all(one, preferring("new"), limit=1)
    skip_next(two)
    services.exclude(admin, one, "Knew the models")
    mark_skipped_pairs()
    assert marked() == [0]


def test_skips_are_listed_for_each_reviewer_even_one_who_never_voted(api, pages):
    first, second = ready_pairs(3), ready_pairs(3)
    skipper, other = make.user(), make.user()
    for _ in range(3):
        skip_next(skipper)
    voting.undo(skipper, skip_next(skipper))
    skip_next(other)

    def listed(query):
        found = api.get(f"/api/v1/skips/?{query}").json()["results"]
        return [(row["evaluation"], Pair.objects.get(pk=row["pair"]).position) for row in found]

    assert listed(f"reviewer={skipper.pk}") == [(first.pk, 1), (second.pk, 0), (first.pk, 0)]
    assert listed(f"evaluation={second.pk}") == [(second.pk, 0)]
    assert list(api.get("/api/v1/skips/?reviewer=x").json()) == ["reviewer"]
    records = api.get("/api/v1/reviewers/").json()["results"]
    assert {row["id"]: row["skips"] for row in records} == {skipper.pk: 3, other.pk: 1}
    html = pages.get(f"/reviewers/{skipper.pk}/").text
    assert [html.count(f"Question {number}") for number in range(3)] == [2, 1, 0]
