import numpy as np
import pytest

from judging.stats.slices import Scores, standouts
from judging.stats.traits import leaning, pull

PROMPTS = 120
EACH = np.arange(PROMPTS)
TENS = np.arange(12)[:, None] == EACH // 10


def weak(members, scores, alpha=0.05):
    found = standouts(members, scores, alpha, np.zeros(len(members), bool))
    return [(each.row, each.explained_by) for each in found if each.worse]


def alike(chance, rate):
    return Scores.of_pairs(EACH, chance.random(PROMPTS) < rate, EACH)


def repeated(chance, rate):
    """A few prompts are most of the traffic, and each always ends the same way."""
    drawn = np.repeat(EACH, 1 + 200 // (1 + EACH))
    return Scores.of_pairs(drawn, (chance.random(PROMPTS) < rate)[drawn], EACH)


def conversations(chance, rate):
    return Scores.of_pairs(EACH, (chance.random(PROMPTS) < rate)[EACH // 5], EACH // 5)


@pytest.mark.parametrize("draw", [alike, repeated, conversations])
def test_few_contests_without_a_difference_have_a_weak_slice(draw):
    chance = np.random.default_rng(1)
    found = [weak(TENS, draw(chance, rate)) for rate in (0.2, 0.5, 0.65) for _ in range(20)]
    assert sum(map(bool, found)) <= 5


def test_a_slice_that_only_shares_the_weak_prompts_is_explained_by_them():
    members = np.array([EACH < 30, EACH < 20, EACH >= 100, EACH % 2 == 0])
    scores = Scores.of_pairs(EACH, (EACH >= 20) & (EACH < 100), EACH)
    assert sorted(weak(members, scores)) == [(0, 1), (1, None), (2, None)]


def test_two_topics_with_mostly_the_same_prompts_are_one_finding():
    members = np.array([EACH < 40, (EACH >= 10) & (EACH < 50)])
    scores = Scores.of_pairs(EACH, EACH >= 50, EACH)
    assert [each.row for each in standouts(members, scores, 0.05, np.ones(2, bool))] == [0]


def test_a_slice_that_is_won_is_not_weak_though_the_rest_are_won_more():
    scores = Scores.of_pairs(EACH, (EACH >= 40) | (EACH % 5 > 1), EACH)
    assert weak(np.array([EACH < 40]), scores) == []


def test_repeats_of_one_prompt_do_not_narrow_an_interval():
    scores = Scores.of_pairs([0] * 500 + [1, 2], [0] * 502, [0, 1, 2])
    rate = scores.win_rate(np.ones(3, bool))
    assert rate.n == 502 and rate.upper > 0.5


def test_votes_follow_a_trait_only_if_they_change_with_it():
    chance = np.random.default_rng(2)
    lists, length = (chance.random(600) < 0.6) * 1.0, chance.normal(size=600)

    def pull_of(rate, sides=lists):
        return pull((chance.random(600) < rate) * 1.0, sides, length, traits=7)

    assert pull_of(0.8).lower < 0 < pull_of(0.8).upper  # the arm with the lists is better anyway
    assert 0 < pull_of(0.4 + 0.3 * lists).lower < 0.3
    assert pull_of(0.5, np.ones(600)) is None


def test_holding_length_equal_makes_up_no_link():
    length = np.tile([-1.0, -0.1, 0.1, 1.0, 0.0], 200)
    too_long = np.sign(length) * (np.abs(length) < 0.5)
    scores = 0.5 + 0.4 * length * (np.abs(length) > 0.5)
    found = pull(scores, too_long, length + too_long / 2, traits=7)
    assert found.estimate < -0.1 and found.lower < 0 < found.upper


def test_a_leaning_allows_for_the_number_of_traits():
    assert [leaning([-1] * 6 + [0] * 9, traits) for traits in (1, 2)] == [-1, 0]
