import numpy as np
import pytest

from judging.stats.quantiles import Timings, compare, quantiles


def calls(rng, prompts=100, slower=0):
    return Timings(rng.lognormal(6, 0.5, prompts * 3) + slower, np.arange(prompts * 3) // 3)


def test_quantiles_are_those_of_the_sample():
    timings = Timings(np.arange(200, 0, -1), np.arange(200))
    found = quantiles(timings)
    assert [each.estimate for each in found] == [100, 190, 198]
    assert (found[0].lower, found[0].upper) == pytest.approx((86, 114), abs=3)


def test_a_time_out_counts_as_slow():
    timings = Timings([100] * 90 + [None] * 10, range(100), timeout=60_000)
    assert [each.estimate for each in quantiles(timings)] == [100, 60_000, 60_000]


def test_a_slower_arm_is_beyond_chance():
    rng = np.random.default_rng(0)
    found = compare(calls(rng, slower=600), calls(rng))
    assert 0 < found.difference.lower < 600 < found.difference.upper
    assert found.ratio.estimate == found.challenger / found.incumbent
    assert found.ratio.lower > 1


def test_equal_arms_seldom_differ():
    rng = np.random.default_rng(1)
    alarms = sum(compare(calls(rng, 40), calls(rng, 40)).difference.lower > 0 for _ in range(100))
    assert alarms <= 8


def test_pairing_removes_what_the_prompts_share():
    shared = np.random.default_rng(2).lognormal(8, 1, 100)
    found = compare(Timings(shared + 50, range(100)), Timings(shared, range(100)))
    assert found.difference.lower == pytest.approx(50)


def test_one_slow_call_is_no_evidence():
    assert compare(Timings([900], [1]), Timings([100], [1])).difference.lower <= 0
    spike = Timings([100] * 9 + [9000], range(10))
    assert compare(spike, Timings([100] * 10, range(10))).difference.lower <= 0
