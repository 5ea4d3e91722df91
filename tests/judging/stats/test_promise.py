"""The promise of docs/method.md: at most 5% errors each way, whatever the judge does."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.votes import BAR, GOOD, JUDGES, RATES, TARGET, pandalm, run
from judging.stats import replay
from judging.stats.betting import Observations, place_bets
from judging.stats.rule import block_sizes, countdown, observe
from judging.stats.simulation import play

ASSISTED, ALONE = block_sizes(4000, 8, judged=True), block_sizes(4000, 8, judged=False)
CONTESTS = 600
# Five percent, and three standard errors of the simulation.
MOST_ERRORS = 0.05 + 3 * math.sqrt(0.05 * 0.95 / CONTESTS)


def errors(judge, sizes):
    rng = np.random.default_rng(7)
    wins = run(judge, BAR, CONTESTS, sizes, rng).passed
    return wins.mean(), run(judge, TARGET, CONTESTS, sizes, rng).turned_down.mean()


def mean_votes(judge, sizes, contests=300):
    rng = np.random.default_rng(8)
    return np.mean([run(judge, rate, contests, sizes, rng).votes for rate in RATES])


def test_errors_without_a_judge():
    assert max(errors(GOOD, ALONE)) <= MOST_ERRORS


@pytest.mark.parametrize(
    "name",
    [
        "useless",
        "favours the challenger",
        "favours the incumbent",
        "contrary",
        "drifts from good to contrary",
        "helps only while the challenger leads",
    ],
)
def test_errors_with_a_bad_judge(name):
    assert max(errors(JUDGES[name], ASSISTED)) <= MOST_ERRORS


@pytest.mark.parametrize("prompts", [20, 100, 500])
def test_errors_on_a_small_set(prompts):
    assert max(errors(GOOD, np.ones(prompts, np.intp))) <= MOST_ERRORS


def test_at_most_three_contests_in_ten_run_out_of_100_prompts():
    rng, sizes = np.random.default_rng(5), np.ones(100, np.intp)
    assert np.mean([run(GOOD, rate, 1500, sizes, rng).decided for rate in RATES]) >= 0.7


@pytest.mark.parametrize("side", [+1, -1])
def test_bets_with_a_deadline_are_exactly_fair(side):
    scores = np.array(list(itertools.product([0, 0.5, 1, 1], repeat=6)))
    bets = place_bets(Observations(scores), margin=0.05).with_deadline(
        countdown(6), 0.625, side, 20
    )
    assert np.exp(bets.log_capital(0.625, side)).mean(axis=0) == pytest.approx([1] * 6)
    logs = np.array([bets.log_capital(mean, side) for mean in np.linspace(0, 1, 21)])
    assert (side * np.diff(logs, axis=0) < 1e-9).all()


def test_a_good_judge_saves_votes_and_a_useless_one_costs_few():
    assert mean_votes(GOOD, ASSISTED) < 110
    assert mean_votes(JUDGES["useless"], ASSISTED) < 195


def test_real_votes_and_a_real_judge(public_data):
    judge = pandalm(public_data / "pandalm")["gpt-3.5-turbo"]
    assert max(errors(judge, ASSISTED)) <= MOST_ERRORS
    assert mean_votes(judge, ASSISTED, 100) < 0.9 * mean_votes(judge, ALONE, 100)


@pytest.mark.parametrize("side", [+1, -1])
def test_the_capital_is_exactly_fair_with_a_biased_judge(side):
    """Over every order of three blocks of two, the expected capital at the true mean is 1."""
    human, judge = np.array([1, 1, 0.5, 0]), np.array([1, 0.75, 1, 0.25])
    orders = np.array(list(itertools.product(range(4), repeat=6))).reshape(-1, 3, 2)
    reviewed = orders[..., 0]
    seen = Observations(human[reviewed], judge[reviewed], judge[orders].mean(axis=-1), [2] * 3)
    capital = np.exp(place_bets(seen, margin=0.2).log_capital(human.mean(), side))
    assert capital.mean(axis=0) == pytest.approx([1, 1, 1])


@given(
    blocks=st.lists(st.tuples(*[st.sampled_from([0, 0.5, 1])] * 3), min_size=1, max_size=60),
    size=st.integers(1, 64),
    margin=st.floats(0.001, 0.98),
)
def test_the_capital_stays_positive_and_falls_with_the_mean(blocks, size, margin):
    human, judge, others = np.array(blocks, dtype=float).T
    means = (judge + (size - 1) * others) / size
    bets = place_bets(Observations(human, judge, means, [size] * len(blocks)), margin)
    for side in (+1, -1):
        logs = np.array([bets.log_capital(mean, side) for mean in np.linspace(0, 1, 21)])
        assert np.isfinite(logs).all()
        assert (side * np.diff(logs, axis=0) < 0).all()


@pytest.mark.parametrize("cost_route", [False, True])
def test_the_simulation_stops_where_replay_does(cost_route):
    human, judge = GOOD(np.random.default_rng(9), 0.53, 40, np.arange(4000))
    seen = observe(human, judge, 8)
    table = np.array([seen.human, seen.judge, seen.block_mean])
    policy = {"bar": BAR, "target": TARGET, "alpha": 0.05, "cost_route": cost_route}
    ends = play(lambda rows, span: table[:, rows, span], 40, ASSISTED, **policy)
    replayed = [replay(*scores, **policy) for scores in zip(human, judge, strict=True)]
    assert ends.votes.tolist() == [each.votes for each in replayed]
    assert ends.turned_down.tolist() == [each.preference == "no_clear_win" for each in replayed]
