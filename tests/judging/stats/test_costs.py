from math import inf

import numpy as np
import pytest

from judging.stats.costs import Spending, per_accepted, ratio


def test_rejected_answers_are_paid_for():
    found = per_accepted(Spending([3.0] * 100, [3, 0] * 50))
    assert found.lower < found.estimate == 2 < found.upper


def test_pairing_removes_what_the_prompts_share():
    cost = np.random.default_rng(0).lognormal(0, 2, 50)
    found = ratio(Spending(cost / 2, [3] * 50), Spending(cost, [3] * 50))
    assert (found.lower, found.upper) == pytest.approx((0.5, 0.5))


def test_each_bound_misses_about_one_time_in_twenty():
    rng = np.random.default_rng(1)

    def arm(price, accepted):
        return Spending(price * rng.lognormal(0, 0.7, 60), rng.binomial(3, accepted, 60))

    found = [ratio(arm(1, 0.4), arm(1, 0.8)) for _ in range(1000)]
    assert 0.03 < np.mean([each.lower > 2 for each in found]) < 0.07
    assert 0.03 < np.mean([each.upper < 2 for each in found]) < 0.07


def test_nothing_accepted():
    none, every = Spending([1] * 50, [0] * 50), Spending([1] * 50, [1] * 50)
    assert per_accepted(none).estimate == ratio(none, every).estimate == inf
    assert 1.5 < ratio(none, every).lower < inf
    assert ratio(every, none).upper < 0.7
    assert ratio(none, none).estimate == 1


def test_free_arms():
    free, paid = Spending([0] * 9, [1] * 9), Spending([1] * 9, [1] * 9)
    assert (ratio(free, paid).upper, ratio(free, free).upper, ratio(paid, free).lower) == (
        0,
        1,
        inf,
    )


@pytest.mark.parametrize("prompts", [0, 1])
def test_too_few_prompts_give_no_bounds(prompts):
    found = ratio(Spending([9] * prompts, [1] * prompts), Spending([1] * prompts, [1] * prompts))
    assert (found.lower, found.upper) == (0, inf)
