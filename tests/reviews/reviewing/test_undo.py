"""After an undo, the next pair is the undone one; or else the undo is refused."""

import pytest

from models_registry.models import Job
from replay_sets.purging import purge
from reviews.models import Assignment, Contest, Pair, Vote
from reviews.quality import services
from reviews.reviewing import voting
from reviews.reviewing.queue import next_pair
from tests.support import make
from tests.support.voting import preferring, ready_pairs, vote_all

pytestmark = pytest.mark.django_db

MEANWHILE = {
    "nothing": lambda: None,
    "closed": lambda: Contest.objects.update(reviewing=False),
    "paused": lambda: Job.objects.update(status="paused"),
    "others voted": lambda: vote_all(make.user(), preferring("new")),
}


class Reviewer:
    def __init__(self, api_as):
        self.user = make.user()
        self.client = api_as(self.user)

    def next(self, **body):
        response = self.client.post("/api/v1/reviews/next/", body)
        return response.json() if response.status_code == 200 else None

    def post(self, pair, action, **body):
        return self.client.post(f"/api/v1/reviews/{pair['lease']}/{action}/", body)


@pytest.fixture
def reviewer(api_as):
    return Reviewer(api_as)


def ready_for(kind, monkeypatch):
    """An evaluation in which a new reviewer's first pair is of this kind."""
    monkeypatch.setattr(voting.chance, "random", lambda: 0)
    evaluation = ready_pairs(3, overlap_share=1, attention_share=0.5 * (kind == "check"))
    if kind == "second":
        vote_all(make.user(), preferring("new"), limit=1)
    return evaluation


@pytest.mark.parametrize("meanwhile", MEANWHILE)
@pytest.mark.parametrize("kind", ["first", "second", "check"])
def test_an_undone_skip_or_vote_gives_the_same_pair_again(reviewer, kind, meanwhile, monkeypatch):
    ready_for(kind, monkeypatch)
    pair = reviewer.next()
    leased = Assignment.objects.get(pk=pair["lease"])
    assert leased.kind == kind
    for action in ["skip", "vote"]:
        reviewer.post(pair, action, choice="tie")
        assert reviewer.next() != pair
        MEANWHILE[meanwhile]()
        assert [reviewer.post(pair, "undo").status_code for _ in range(2)] == [204, 204]
        assert [reviewer.next(), reviewer.next()] == [pair, pair]
    reviewer.post(pair, "vote", choice="left")
    corrected = Vote.objects.standing().get(reviewer=reviewer.user)
    assert (corrected.pair, corrected.choice) == (leased.pair, "left")


def test_a_vote_undone_after_many_skips_comes_again(reviewer):
    ready_pairs(20)
    reviewer.post(pair := reviewer.next(), "vote", choice="tie")
    for _ in range(17):
        reviewer.post(reviewer.next(), "skip")
    reviewer.post(pair, "undo")
    assert reviewer.next() == pair


@pytest.mark.parametrize("barred_by", ["exclusion", "workloads", "evaluation"])
def test_an_undone_pair_goes_only_where_its_evaluation_may(reviewer, admin, barred_by):
    evaluation = ready_pairs(1)
    reviewer.post(pair := reviewer.next(), "skip")
    reviewer.post(pair, "undo")
    if barred_by == "exclusion":
        services.exclude(admin, reviewer.user, "Knew the models")
    reviewer.user.workloads = [] if barred_by == "workloads" else None
    assert next_pair(reviewer.user, evaluation.pk + (barred_by == "evaluation")) is None


@pytest.mark.parametrize("gone", ["prompt", "decoy", "withheld"])
def test_an_undo_is_refused_where_the_pair_cannot_be_shown(reviewer, admin, gone, monkeypatch):
    evaluation = ready_for("check", monkeypatch)
    reviewer.post(pair := reviewer.next(), "vote", choice="tie")
    leased = Assignment.objects.get(pk=pair["lease"])
    if gone == "withheld":
        leased.pair.flags.create(reviewer=admin, reason="private_data")
    else:
        prompt = leased.decoy.prompt if gone == "decoy" else leased.pair.prompt
        purge(evaluation.replay_set, prompt.key, admin)
    assert "can't be shown again" in reviewer.post(pair, "undo").json()["detail"]
    assert Vote.objects.standing().count() == 1


def test_a_purged_pair_takes_no_vote_or_note_and_so_has_none_to_undo(reviewer, admin):
    evaluation = ready_pairs(2)
    pair = reviewer.next()
    purge(evaluation.replay_set, "0", admin)
    body = {"choice": "tie", "reason": "broken", "note": "It quotes Question 0"}
    statuses = [reviewer.post(pair, act, **body).status_code for act in ["vote", "flag", "undo"]]
    assert statuses == [409, 409, 409]
    assert not Pair.objects.exclude(votes=None, flags=None)
