import numpy as np
import pytest

from judging.stats import judge_faults as faults

ROUNDS = 200


def votes(rng, n, rate):
    return rng.choice([1, 0.5, 0], n, p=[rate - 0.1, 0.2, 0.9 - rate])


def slipping(rng, truth, share):
    return np.where(rng.random(truth.size) < share, rng.choice([0, 1], truth.size), truth)


def how_often(finds):
    return np.mean([bool(finds(np.random.default_rng(seed))) for seed in range(ROUNDS)])


@pytest.mark.parametrize(("n", "rate", "repeats"), [(30, 0.5, 1), (600, 0.8, 1), (60, 0.6, 5)])
def test_a_fair_but_noisy_judge_is_seldom_warned_of(n, rate, repeats):
    def warned(rng):
        truth, prompts = votes(rng, n, rate), np.arange(n).repeat(repeats)
        people, judge = (slipping(rng, truth, share).repeat(repeats) for share in (0.1, 0.4))
        longer = np.where(rng.random(n) < 0.3 + 0.5 * truth, 1, -1).repeat(repeats)
        return (
            faults.position_lean((rng.random(n) < 0.5).repeat(repeats), prompts)
            or faults.lean(judge, people, longer, prompts)
            or faults.lean(judge, people, np.ones(prompts.size), prompts)
            or faults.skill(judge, people, prompts) in ("none", "slight")
        )

    assert how_often(warned) <= 0.05


def test_each_fault_is_found_in_200_votes():
    prompts = np.arange(200)

    def by_length(rng):
        people, longer = votes(rng, 200, 0.6), rng.choice([1, -1], 200)
        judge = np.where(rng.random(200) < 0.4, longer > 0, people)
        return faults.lean(judge, people, longer, prompts) == 1

    def by_coin(rng):
        return faults.skill(rng.choice([0, 1], 200), votes(rng, 200, 0.8), prompts) == "none"

    assert how_often(lambda rng: faults.position_lean(rng.random(200) < 0.31, prompts) == -1) > 0.95
    assert how_often(by_length) > 0.95
    assert how_often(by_coin) > 0.9


def test_equal_judges_seldom_differ_and_the_interval_says_the_same():
    def differs(rng):
        one, other = (rng.choice([0, 0.5, 1], 40).repeat(3) for _ in range(2))
        found = faults.difference(one, other, np.arange(40).repeat(3))
        assert found.interval.estimate == pytest.approx((one - other).mean())
        assert found.is_beyond_chance() != (found.interval.lower <= 0 <= found.interval.upper)
        return found.is_beyond_chance()

    assert 0 < how_often(differs) <= 0.07


def test_telling_a_strong_challenger_from_a_weak_one_is_no_correlation():
    people, judge = [1, 1, 1, 0, 0, 0, 0, 1], [1, 1, 1, 1, 0, 0, 0, 0]
    assert faults.correlation(judge, people, [7] * 4 + [9] * 4) == 0
    assert faults.correlation(judge, people, [7] * 8) == pytest.approx(0.5)
