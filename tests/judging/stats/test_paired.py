import numpy as np
import pytest

from judging.stats.paired import excess, proportion


@pytest.mark.parametrize("confidence", [0.95, 0.99])
def test_failing_all_of_six_prompts_is_beyond_chance(confidence):
    assert excess([1] * 6, [0] * 6, confidence).lower > 0


@pytest.mark.parametrize(("failed", "prompts"), [(1, 1), (2, 2), (1, 500), (2, 500), (0, 500)])
def test_a_failure_or_two_is_not(failed, prompts):
    result = excess([1] * failed + [0] * (prompts - failed), [0] * prompts)
    assert -1 < result.lower < 0 < result.upper
    assert result.difference == result.challenger == failed / prompts


def test_prompts_that_both_arms_fail_are_no_evidence():
    assert excess([1] * 50, [1] * 50).lower < 0


def test_no_prompts():
    assert excess([], []).lower == -1


def test_large_samples_give_the_normal_bound():
    ours, theirs = np.random.default_rng(0).binomial(3, [[0.3], [0.2]], (2, 5000)) / 3
    gaps = ours - theirs
    normal = gaps.mean() - 1.645 * gaps.std() / np.sqrt(5000)
    assert excess(ours, theirs).lower == pytest.approx(normal, abs=3e-4)


@pytest.mark.parametrize(("prompts", "rate"), [(8, 0.3), (40, 0.05), (500, 0.003)])
def test_equal_arms_seldom_show_an_excess(prompts, rate):
    draws = np.random.default_rng(1).binomial(3, rate, (1000, 2, prompts)) / 3
    assert np.mean([excess(*arms).lower > 0 for arms in draws]) < 0.065


def test_wilson_interval_agrees_with_scipy():
    from scipy.stats import binomtest

    for hits, n in [(81, 263), (0, 20), (29, 29)]:
        ours = proportion(hits, n)
        assert (ours.lower, ours.upper) == pytest.approx(
            binomtest(hits, n).proportion_ci(method="wilson")
        )
    assert proportion(0, 0).upper == 1
