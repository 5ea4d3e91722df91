import numpy as np
import pytest

from judging.stats import replay, rule
from judging.stats.length import at_equal_length
from judging.stats.rule import Observations, countdown


def decide_by_judge(scores, *lengths, **terms):
    return rule.decide_by_judge(
        Observations(scores, remaining=countdown(len(scores))), *lengths, **terms
    )


POLICY = {"bar": 0.55, "target": 0.60, "alpha": 0.05}


def contest(merit, slope, longer, prompts=2000, seed=0):
    """A simulated judge that weighs merit, in logits, and the relative difference in length."""
    rng = np.random.default_rng(seed)
    theirs = rng.lognormal(6, 0.5, prompts)
    ours = theirs * longer * rng.lognormal(0, 0.4, prompts)
    chance = 1 / (1 + np.exp(-merit - slope * (ours - theirs) / (ours + theirs)))
    return rng.binomial(2, chance) / 2, ours, theirs


def test_equal_lengths_give_back_the_raw_rate():
    assert at_equal_length([1, 1, 0.5, 0], [9] * 4, [9] * 4).estimate == pytest.approx(0.625)
    assert decide_by_judge([1] * 50, [9] * 50, [9] * 50, **POLICY) == replay([1] * 50)


def test_the_effect_of_length_is_taken_out():
    scores, ours, theirs = contest(merit=0, slope=6, longer=1.5)
    rate = at_equal_length(scores, ours, theirs)
    assert scores.mean() > 0.7
    assert 0.46 < rate.lower < 0.5 < rate.upper < 0.54


def test_no_pairs_and_empty_answers():
    assert at_equal_length([], [], []).upper == 1
    assert at_equal_length([0.5], [0], [0]).estimate == 0.5
    assert decide_by_judge([], [], [], **POLICY).preference == "open"


@pytest.mark.parametrize("seed", range(5))
def test_a_win_on_length_alone_is_turned_down(seed):
    scores, ours, theirs = contest(merit=0, slope=6, longer=1.5, seed=seed)
    assert replay(scores).preference == "win"
    result = decide_by_judge(scores, ours, theirs, **POLICY)
    assert result.preference == "no_clear_win"
    assert result.lower < result.estimate < result.upper <= 0.6


def test_a_judge_that_always_picks_the_longer_answer_gives_no_win():
    _, ours, theirs = contest(merit=0, slope=0, longer=1.5)
    assert decide_by_judge(ours > theirs, ours, theirs, **POLICY).preference == "no_clear_win"


def test_merit_survives_the_control():
    result = decide_by_judge(*contest(merit=1, slope=6, longer=1.5), **POLICY)
    assert result.preference == "win"
    assert result.lower >= 0.55


def test_control_never_turns_a_loss_into_a_win():
    scores, ours, theirs = contest(merit=1, slope=8, longer=0.5)
    assert at_equal_length(scores, ours, theirs).lower > 0.6
    assert decide_by_judge(scores, ours, theirs, **POLICY) == replay(scores)


def test_a_sweep_at_triple_length_stays_open_and_then_ends():
    def after(pairs):
        return decide_by_judge([1] * pairs, [900] * pairs, [300] * pairs, **POLICY).preference

    assert (after(100), after(300)) == ("open", "no_clear_win")


def test_a_sweep_at_nearly_equal_length_wins():
    assert decide_by_judge([1] * 40, [330] * 40, [300] * 40, **POLICY).preference == "win"


def test_a_judge_swayed_by_a_few_more_characters_gives_no_win():
    longer = np.array([True, True, True, False] * 100)
    ours, theirs = np.where(longer, 315, 300), np.where(longer, 300, 315)
    assert decide_by_judge(longer, ours, theirs, **POLICY).preference == "no_clear_win"


def test_a_few_more_words_in_a_short_answer_are_not_verbosity():
    assert decide_by_judge([1] * 40, [25] * 40, [10] * 40, **POLICY).preference == "win"
