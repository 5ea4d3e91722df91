"""Races through the real services. Reviewers and the judge rank answers by RANK, unless told."""

import pytest

from common.errors import Conflict
from judging.evaluations import services
from judging.evaluations.proposal import rematch
from judging.models import Judgment, Verdict
from judging.verdicts import racing
from judging.verdicts.refresh import catch_up
from models_registry.prices import add_price
from reviews.models import Pair, Vote
from tests.support.contests import RANK, judge_says, shown_answers, status_of
from tests.support.worker import settle

FIELD = ("weak", "other", "new")  # the worst, the best and the second best
SMALL = {"prompts": 100, "sample": 10}
SCREENED = 20


def by_rank(left, right):
    first, second = (RANK.index(text.split()[1]) for text in (left, right))
    return "left" if first > second else "right"


def judge_who_likes(*words):
    """It picks an answer that has one of these words, and otherwise the incumbent's."""

    def judge(request):
        first, second = (text.split()[1] for text in shown_answers(request))
        return judge_says(
            "A" if first in words or (first == "plain" and second not in words) else "B"
        )

    return judge


def standings(evaluation):
    catch_up(evaluation=evaluation)
    return {verdict.challenger.model: verdict for verdict in evaluation.verdicts.all()}


def outcome(evaluation):
    return {name: (v.decision, v.preference) for name, v in standings(evaluation).items()}


@pytest.fixture
def race(arena):
    def race(likes="finer", **policy):
        arena.override(judge=judge_who_likes(likes))
        return arena.start(*FIELD, judge=True, **SMALL | policy)

    return race


def test_the_judges_favourite_gets_the_votes_and_the_rest_are_set_aside(arena, race):
    evaluation = race()
    before = standings(evaluation)
    assert before["other"].place == "leading"
    assert "waits its turn" in before["weak"].headline
    assert sum(verdict.contest.alpha_share for verdict in before.values()) == pytest.approx(1)
    assert before["other"].contest.alpha_share > 0.8

    votes = arena.vote(by_rank)
    after = standings(evaluation)
    assert outcome(evaluation) == {
        "other": ("promote", "win"),
        "new": ("inconclusive", "set_aside"),
        "weak": ("inconclusive", "set_aside"),
    }
    assert len(votes) == after["other"].human_votes == after["other"].tally["wins"]
    assert not Vote.objects.filter(pair__position__lt=SCREENED).exists()
    assert "set aside, not beaten: another challenger passed first" in after["new"].headline
    assert after["new"].label == "set aside"
    assert arena.calls("weak") < arena.calls("other")
    assert status_of(evaluation) == "finished"


def test_people_overrule_a_judge_who_likes_the_worst(arena, race):
    evaluation = race(likes="worse")
    arena.vote(by_rank)
    found = standings(evaluation)
    assert [verdict.decision for verdict in found.values()].count("promote") == 1
    assert found["weak"].human_votes > 0
    assert found["weak"].decision != "promote"


def test_without_a_judge_nothing_is_screened_and_the_shares_are_equal(arena):
    evaluation = arena.start(*FIELD, **SMALL)
    assert evaluation.order.screened == 0
    assert [c.alpha_share for c in evaluation.contests.all()] == pytest.approx([1 / 3] * 3)
    arena.vote(by_rank)
    assert sorted(outcome(evaluation).values())[-1] == ("promote", "win")


def test_with_the_race_off_every_challenger_gets_its_full_test(arena):
    evaluation = arena.start(*FIELD, race=False, **SMALL)
    arena.vote(by_rank)
    assert [decision for decision, _ in outcome(evaluation).values()] == [
        "keep", "promote", "promote",
    ]  # fmt: skip


def test_a_judge_that_decides_alone_does_not_count_what_it_screened(race):
    evaluation = race(decided_by="judge")
    winner = standings(evaluation)["other"]
    assert winner.decision == "promote"
    assert winner.tally["wins"] == winner.observations == winner.last_position + 1 - SCREENED
    assert Judgment.objects.filter(pair__is_screening=True, pair__contest=winner.contest).exists()


def test_the_race_goes_on_once_a_price_vetoes_its_winner_and_an_admin_agrees(arena, race):
    for model in ("old", *FIELD):
        add_price(arena.arm(model), actor=None, input=1, output=1)
    evaluation = race()
    arena.vote(by_rank)
    add_price(arena.arm("other"), actor=None, input=9, output=9)
    settle()
    assert standings(evaluation)["other"].decision == "keep"
    assert (status_of(evaluation), arena.vote(by_rank)) == ("paused", [])

    services.EvaluationControls(evaluation).resume(arena.admin)
    settle()
    arena.vote(by_rank)
    assert outcome(evaluation)["new"] == ("promote", "win")


def test_on_the_cost_route_the_cheapest_plausible_one_goes_on_after_the_winner(arena, race):
    for model, price in {"old": 10, "other": 10, "new": 1, "weak": 10}.items():
        add_price(arena.arm(model), actor=None, input=price, output=price)
    evaluation = race(cost_route=True)
    arena.vote(by_rank)
    assert outcome(evaluation) == {
        "other": ("promote", "win"),
        "new": ("promote", "no_worse"),
        "weak": ("inconclusive", "set_aside"),
    }


def test_an_admin_sets_the_leader_aside_and_brings_it_back(arena, race, api_as):
    evaluation = race()
    favourite, api = standings(evaluation)["other"], api_as(arena.admin)
    shown = api.post(f"/api/v1/verdicts/{favourite.pk}/set-aside/").json()
    assert (shown["decision"], shown["preference"]) == ("inconclusive", "set_aside")
    assert "an admin stopped its test" in shown["summary"]
    settle()
    arena.vote(by_rank)
    assert outcome(evaluation)["new"] == ("promote", "win")
    assert standings(evaluation)["other"].human_votes == 0
    with pytest.raises(Conflict, match="costs nothing more"):
        racing.set_aside(standings(evaluation)["new"], arena.admin)

    assert api.post(f"/api/v1/verdicts/{favourite.pk}/bring-back/").json()["decision"] == "pending"
    settle()
    arena.vote(by_rank)
    assert outcome(evaluation)["other"] == ("promote", "win")


def test_started_again_alone_it_keeps_its_share_and_the_screen(arena, race):
    first = standings(race())["new"]
    services.EvaluationControls(first.evaluation).cancel(arena.admin)
    again = services.start(rematch(Verdict.objects.get(pk=first.pk)), arena.admin)
    settle()
    assert again.contests.get().alpha_share == first.contest.alpha_share < 0.2
    assert arena.vote(by_rank)
    assert not Pair.objects.filter(position__lt=SCREENED, human_score__isnull=False).exists()
    assert outcome(again) == {"new": ("promote", "win")}
