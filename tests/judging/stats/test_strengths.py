import math

import numpy as np
import pytest

from judging.stats.strengths import gap, rank


def figures(ranking):
    return [figure for arm in ranking.arms for figure in (arm.strength, arm.lower, arm.upper)]


def test_the_gap_of_two_arms_is_the_logit_of_the_win_rate():
    best, worst = rank(["a"] * 10, ["b"] * 10, [1] * 6 + [0.5] * 2 + [0] * 2, rounds=20).arms
    assert (best.name, best.win_rate, best.votes) == ("a", 0.7, 10)
    assert best.strength - worst.strength == pytest.approx(gap(0.7, 10))
    assert gap(0.55, 100) == pytest.approx(0.20, abs=0.001)


def test_no_votes():
    assert rank([], [], []).arms == []
    assert gap(0.5, 0) == 0


def test_a_clean_sweep_is_finite_and_not_certain():
    ranking = rank(["a"] * 2, ["b"] * 2, [1, 1], rounds=400)
    best, worst = ranking.arms
    assert ranking.swept
    assert all(map(math.isfinite, figures(ranking)))
    assert best.lower < 0 < best.strength
    assert best.strength - worst.strength == pytest.approx(gap(1, 2))


def test_all_ties():
    ranking = rank(["a", "b"], ["b", "c"], [0.5, 0.5], rounds=20)
    assert not ranking.swept
    assert [arm.strength for arm in ranking.arms] == pytest.approx([0, 0, 0])


def test_arms_that_never_met_are_ranked_apart():
    ranking = rank([*"xxaab"], [*"yybcc"], [1, 0.5, 0, 0.5, 0.5], rounds=20)
    assert ranking.groups == 2
    assert [(arm.name, arm.group) for arm in ranking.arms] == [
        *zip("bcaxy", [1, 1, 1, 2, 2], strict=True)
    ]


def test_casting_every_vote_three_times_gives_the_same_interval():
    scores = np.random.default_rng(0).integers(0, 3, 60) / 2
    votes = ([*"abc"] * 20, [*"bca"] * 20, list(scores), list(range(60)))
    tripled = rank(*(column * 3 for column in votes), rounds=50)
    assert figures(tripled) == pytest.approx(figures(rank(*votes, rounds=50)))


def test_intervals_have_the_width_of_the_prompts_not_the_votes():
    scores = np.repeat([1, 0] * 50, 10)
    votes = (["a"] * 1000, ["b"] * 1000, scores)
    by_prompt = rank(*votes, np.arange(1000) // 10).arms[0]
    by_vote = rank(*votes).arms[0]
    assert by_prompt.upper - by_prompt.lower == pytest.approx(2 * 1.96 / math.sqrt(100), rel=0.1)
    assert by_vote.upper - by_vote.lower == pytest.approx(2 * 1.96 / math.sqrt(1000), rel=0.1)


def test_a_long_chain_of_sweeps_is_refused():
    with pytest.raises(ArithmeticError, match="too far apart"):
        rank([*range(59)] * 100, [*range(1, 60)] * 100, [1] * 5900)
