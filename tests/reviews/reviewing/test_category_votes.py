"""Once the preference is settled, reviewers get only the pairs that the categories gate wants."""

import pytest

from models_registry.models import Job
from replay_sets.purging import purge
from reviews.models import Assignment, Contest, Evaluation, Pair
from reviews.pairs import awaiting_votes
from reviews.quality import services
from reviews.reviewing import voting
from reviews.reviewing.progress import progress
from reviews.reviewing.queue import next_pair
from tests.support import make
from tests.support.voting import preferring, ready_pairs, vote_all

pytestmark = pytest.mark.django_db


def want(evaluation, *positions):
    contest = evaluation.contests.get()
    ids = [contest.pairs.get(position=position).pk for position in positions]
    Contest.objects.filter(pk=contest.pk).update(reviewing=False, category_pairs=ids)


def positions(pairs):
    return sorted(pairs.values_list("position", flat=True))


@pytest.mark.parametrize("status", ["running", "finished"])
def test_exactly_the_wanted_pairs_come_in_order_as_first_votes(status):
    evaluation = ready_pairs(12, overlap_share=1, attention_share=0.5)
    Job.objects.update(status=status)
    vote_all(make.user(), preferring("new"), limit=2)
    Pair.objects.filter(position__in=[5, 9]).update(for_human_review=False)
    Pair.objects.filter(position=6).update(state="left_out")
    want(evaluation, 9, 0, 7, 6, 5, 8)
    reviewer = make.user()
    assert positions(awaiting_votes(evaluation)) == [5, 7, 8, 9]
    assert [shown.waits for shown in progress(reviewer).evaluations] == [True]
    votes = vote_all(reviewer, preferring("new"))
    assert [(vote.pair.position, vote.kind) for vote in votes] == [
        (position, "first") for position in [5, 7, 8, 9]
    ]
    assert next_pair(make.user()) is None
    assert [shown.waits for shown in progress(reviewer).evaluations] == [False]


def test_a_held_pair_stays_only_if_the_gate_wants_it():
    evaluation = ready_pairs(6, attention_share=0)
    reviewers = [make.user(), make.user()]
    held = [next_pair(reviewer) for reviewer in reviewers]
    want(evaluation, 1, 4)
    assert Assignment.objects.get(pk=next_pair(reviewers[0]).lease).pair.position == 4
    assert next_pair(reviewers[1]) == held[1]


def test_a_wanted_pair_can_be_skipped_withheld_or_purged(admin):
    evaluation = ready_pairs(6)
    Pair.objects.update(for_human_review=False, judged=True)
    want(evaluation, 1, 2, 3)
    reviewer = make.user()
    voting.flag(reviewer, lease := next_pair(reviewer).lease, "private_data")
    voting.skip(reviewer, lease)
    voting.skip(reviewer, next_pair(reviewer).lease)
    purge(evaluation.replay_set, "3", admin)
    assert positions(Pair.objects.filter(skipped=True)) == [1, 2]
    assert positions(Pair.objects.filter(state="left_out")) == [3]
    assert [vote.pair.position for vote in vote_all(make.user(), preferring("new"))] == [2]


def test_a_wanted_pair_is_not_used_up_as_a_gold_pair(admin, monkeypatch):
    monkeypatch.setattr(voting.chance, "random", lambda: 0)
    settled, running = ready_pairs(2), ready_pairs(4, attention_share=0.5)
    Evaluation.objects.update(workload=running.workload)
    want(settled, 0)
    for pair in settled.contests.get().pairs.all():
        services.mark_gold(admin, pair, "challenger")
    votes = vote_all(make.user(), preferring("new"), evaluation=running)
    assert positions(Pair.objects.filter(votes__in=votes, gold__isnull=False)) == [1]
