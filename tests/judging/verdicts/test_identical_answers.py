"""Identical answers are no evidence for either side."""

from models_registry.prices import add_price
from tests.support.contests import number, verdict_of


def same_except(arena, says, every):
    def answer(request):
        word = "plain" if not every or number(request.prompt) % every else says
        return f"A {word} reply to {request.prompt}"

    arena.override(new=answer)


def test_a_challenger_that_wins_wherever_it_differs_is_promoted(arena, api):
    same_except(arena, "better", every=12)
    evaluation = arena.start(prompts=120)
    arena.vote()
    verdict = api.get(f"/api/v1/verdicts/{verdict_of(evaluation).pk}/").json()
    assert (verdict["decision"], verdict["identical"], verdict["differing"]) == ("promote", 110, 10)
    assert "The answers differ on only 10 of 120 prompts" in verdict["summary"]


def test_one_that_loses_wherever_it_differs_is_kept_out_though_it_is_cheap(arena):
    same_except(arena, "worse", every=12)
    add_price(arena.arm("old"), actor=None, input=10, output=10)
    add_price(arena.arm("new"), actor=None, input=1, output=1)
    evaluation = arena.start(prompts=120, cost_route=True)
    arena.vote("plain")
    assert verdict_of(evaluation).decision == "keep"
    assert f"{arena.arm('new')} loses" in verdict_of(evaluation).headline


def test_nothing_but_identical_answers_is_no_win_and_no_loss(arena):
    same_except(arena, "", every=0)
    verdict = verdict_of(arena.start(prompts=60))
    assert (verdict.decision, verdict.observations, verdict.human_votes) == ("inconclusive", 0, 0)
    assert "gave the same answer every time, in 60 pairs" in verdict.headline


def test_enough_identical_answers_show_that_a_cheaper_challenger_is_no_worse(arena):
    same_except(arena, "", every=0)
    add_price(arena.arm("old"), actor=None, input=10, output=10)
    add_price(arena.arm("new"), actor=None, input=1, output=1)
    assert verdict_of(arena.start(prompts=10, cost_route=True)).decision == "inconclusive"
    verdict = verdict_of(arena.start(prompts=60, cost_route=True))
    assert (verdict.decision, verdict.preference) == ("promote", "no_worse")
    assert verdict.headline.endswith(
        "It is no worse (50% over all prompts, at least 47%), and nothing vetoes it."
        " It costs 90% less per accepted answer."
    )


def test_a_cheaper_challenger_that_loses_its_few_differing_pairs_is_not_called_no_worse(arena):
    same_except(arena, "worse", every=25)
    add_price(arena.arm("old"), actor=None, input=10, output=10)
    add_price(arena.arm("new"), actor=None, input=1, output=1)
    evaluation = arena.start(prompts=100, cost_route=True)
    arena.vote("plain")
    assert verdict_of(evaluation).decision == "inconclusive"
