import numpy as np
import pytest

from judging.stats import race
from judging.stats.betting import Observations
from judging.stats.race import Entrant, Finishers, places
from judging.stats.race_simulation import play_races

TERMS = {"bar": 0.55, "target": 0.60, "alpha": 0.05}


def fresh(guess, cost=None):
    return Entrant(guess, votes=0, estimate=0.5, cost=cost)


def test_the_shares_of_alpha_add_up_to_one_and_none_is_tiny_whatever_the_judge_says():
    means = np.random.default_rng(0).choice([0, 0.3, 0.5, 1], size=(200, 8))
    shares = race.alpha_shares(race.guesses(means))
    assert shares.sum(axis=1) == pytest.approx(1)
    assert shares.min() >= 0.2 / 8


def test_nobody_is_found_unlikely_on_the_judges_word_alone():
    entrants = [fresh(guess) for guess in race.guesses([0.0, 1.0, 0.1, 0.2])]
    assert places(entrants, Finishers(), 0.6) == ["waiting", "leading", "waiting", "next"]


def test_one_that_has_lost_its_votes_is_unlikely():
    assert places([Entrant(0.6, 60, 0.4), fresh(0.45)], Finishers(), 0.6) == ["unlikely", "leading"]


@pytest.mark.parametrize(("await_gates", "place"), [(True, "waiting"), (False, "outrun")])
def test_after_a_win_only_the_cheaper_go_on_and_the_rest_await_its_gates(await_gates, place):
    entrants = [fresh(0.6), fresh(0.6, cost=0.5), fresh(0.5, cost=0.2), fresh(0.6, cost=0.65)]
    finishers = Finishers(one_has_won=True, lowest_cost=0.6, await_gates=await_gates)
    assert places(entrants, finishers, 0.6) == [place, "next", "leading", place]


def played(rates, races, judge_means, blocks):
    chance = np.random.default_rng(1).random((races, len(rates), blocks))
    scores = (chance < np.array(rates)[:, None]).astype(float)
    return play_races(Observations(scores), np.tile(judge_means, (races, 1)), **TERMS)


def test_a_judge_that_stakes_all_on_one_cannot_get_those_at_the_bar_promoted():
    ends = played([0.55] * 3, 400, [1.0, 0.0, 0.0], blocks=500)
    assert 0 < (ends.winner >= 0).mean() <= 0.05


def test_a_clear_winner_is_found_though_the_judge_ranks_it_last():
    ends = played([0.45, 0.45, 0.75], 100, [0.6, 0.5, 0.4], blocks=300)
    assert (ends.winner == 2).mean() >= 0.9
    assert ends.votes[:, :2].mean() < ends.votes[:, 2].mean()
