from datetime import timedelta
from uuid import uuid4

import pytest
import time_machine
from django.utils import timezone

from reviews.models import Assignment, Pair, Vote
from tests.support import make
from tests.support.voting import ready_pairs

NEXT = "/api/v1/reviews/next/"


@pytest.fixture
def client(api_as):
    ready_pairs(3)
    return api_as(make.user())


def lease(client):
    return client.post(NEXT).json()["lease"]


def post(client, lease, action, **body):
    return client.post(f"/api/v1/reviews/{lease}/{action}/", body)


def test_texts_arrive_intact_and_204_follows_the_last_pair(api):
    texts = ["  <b>x</b> & \u2028 {{ y }} 😀\r\n", "\t```\n$5"]
    ready_pairs(["Ask <this>"], new=texts[:1], old=texts[1:])
    pair = api.post(NEXT).json()
    assert sorted([pair["left"], pair["right"]]) == sorted(texts)
    assert pair["messages"] == [{"role": "user", "content": "Ask <this>"}]
    assert api.post(NEXT).json() == pair
    assert post(api, pair["lease"], "vote", choice="both_bad").status_code == 201
    assert api.post(NEXT).status_code == 204


def test_the_same_vote_changes_nothing_and_another_is_refused(client):
    held = lease(client)
    statuses = [post(client, held, "vote", choice=c).status_code for c in ["tie", "tie", "left"]]
    assert statuses == [201, 201, 409]
    assert Vote.objects.get().choice == "tie"


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "choice"),
        ({"choice": ["left"]}, "choice"),
        ({"choice": "left", "tags": ["rude"]}, "tags"),
        ({"choice": "left", "tags": "wrong"}, "tags"),
        ({"choice": "left", "note": "a\0b"}, "note"),
        ({"choice": "left", "note": "x" * 2001}, "note"),
    ],
)
def test_a_bad_vote_names_its_field(client, body, field):
    response = post(client, lease(client), "vote", **body)
    assert (response.status_code, list(response.json())) == (400, [field])
    assert not Vote.objects.exists()


@pytest.mark.parametrize("evaluation", ["x", 10**30, [1], 10**15])
def test_a_bad_evaluation_is_named(client, evaluation):
    assert list(client.post(NEXT, {"evaluation": evaluation}).json()) == ["evaluation"]


def test_someone_elses_lease_is_as_unknown_as_none(client, api):
    theirs, none = (post(api, held, "vote", choice="tie") for held in (lease(client), uuid4()))
    assert (theirs.status_code, theirs.json()) == (404, none.json())


def test_undo_vacates_the_score_and_shows_the_pair_again_before_the_next(client):
    first = lease(client)
    post(client, first, "vote", choice="tie")
    second = lease(client)
    assert post(client, first, "undo").status_code == 204
    assert not Pair.objects.exclude(human_score=None)
    assert lease(client) == first
    post(client, first, "vote", choice="left")
    assert lease(client) == second
    assert Vote.objects.first_votes().get().choice == "left"


def test_only_the_last_vote_can_be_undone_and_not_for_long(client):
    for _ in range(2):
        post(client, last := lease(client), "vote", choice="tie")
    earlier = Assignment.objects.exclude(pk=last).get().pk
    assert post(client, earlier, "undo").status_code == 409
    with time_machine.travel(timezone.now() + timedelta(minutes=11)):
        assert post(client, last, "undo").status_code == 409
    assert Vote.objects.first_votes().count() == 2


def test_a_guess_needs_a_vote_and_cannot_be_changed(client):
    held = lease(client)
    Assignment.objects.update(asks_guess=True, challenger_left=True)
    assert post(client, held, "guess", challenger="left").status_code == 409
    post(client, held, "vote", choice="tie")
    for side in ["left", "right"]:
        response = post(client, held, "guess", challenger=side)
        assert (response.status_code, response.content) == (204, b"")
    assert Vote.objects.get().guessed_right


def test_a_reviewer_taken_off_a_workload_cannot_vote_on_it(api_as):
    ready_pairs(1)
    reviewer = make.user()
    held = lease(api_as(reviewer))
    reviewer.workloads = []
    assert post(api_as(reviewer), held, "vote", choice="tie").status_code == 409


def test_a_vote_and_the_next_pair_take_few_queries(client, django_assert_num_queries):
    with django_assert_num_queries(10):  # two of each are a savepoint's
        held = lease(client)
    with django_assert_num_queries(7):
        post(client, held, "vote", choice="left")
