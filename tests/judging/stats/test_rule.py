import math
import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest

from judging.stats import replay
from judging.stats.rule import (
    Observations,
    countdown,
    cut_blocks,
    decide,
    expected_remaining,
    observe,
    soonest_crossing,
    trace,
)

POLICY = {"bar": 0.55, "target": 0.60, "alpha": 0.05}


@pytest.mark.parametrize(
    ("pattern", "preference", "figures"),
    [
        ([1], "win", (14, 1, 0.5676, 1)),
        ([0], "no_clear_win", (12, 0, 0, 0.5424)),
        ([0.5], "no_clear_win", (41, 0.5, 0.4010, 0.5990)),
        ([1, 0], "no_clear_win", (172, 0.5, 0.4006, 0.5993)),
        ([1, 1, 0.5, 0, 1], "win", (67, 0.7090, 0.5539, 0.8420)),
    ],
)
def test_worked_values(pattern, preference, figures):
    result = replay(pattern * 500)
    assert result.preference == preference
    assert astuple(result)[1:] == pytest.approx(figures, abs=5e-5)


def test_importing_loads_only_numpy():
    code = "import sys, judging.stats; print({'django', 'scipy', 'choix'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("seen", [Observations([]), Observations([], [], [], [])])
def test_no_votes_give_finite_numbers(seen):
    assert astuple(decide(seen, **POLICY)) == ("open", 0, 0.5, 0, 1)
    assert decide(seen, **POLICY, complete=True).preference == "exhausted"
    assert soonest_crossing(seen, **POLICY) == 4
    assert trace(seen, **POLICY) == []


def test_later_votes_do_not_reopen_a_crossing():
    assert replay([1] * 14 + [0] * 500) == replay([1] * 514)
    assert replay([1] * 5).preference == "exhausted"


def test_the_soonest_crossing_is_zero_from_the_deciding_vote_on():
    assert [soonest_crossing(Observations([1] * n), **POLICY) for n in (13, 14, 15)] == [1, 0, 0]


def test_a_long_level_contest_is_checked_seldom_and_a_run_of_wins_is_still_seen_in_time():
    level = [1, 0, 1, 0.5, 1, 0, 0.5] * 40
    soonest = soonest_crossing(Observations(level), **POLICY)
    assert 8 <= soonest <= replay(level + [1] * 900).votes - len(level)


@pytest.mark.parametrize("seed", range(24))
def test_no_contest_is_decided_before_its_soonest_crossing(seed):
    chance = np.random.default_rng(seed)
    # A run of ties raises the stakes, and then the votes turn one-sided.
    share = chance.choice([0.02, 0.3, 0.8, 0.98])
    human = np.concatenate([[0.5] * chance.integers(12), chance.random(400) < share])
    judge = chance.choice([human, 1 - human, chance.random(human.size)])
    remaining = countdown(human.size) * chance.choice([0.1, 1, np.inf]) + 1
    columns = [human, judge, chance.random(human.size), np.full(human.size, 8)][: 1 + seed % 2 * 3]
    terms = POLICY | {"target": chance.choice([0.6, 0.9]), "cost_route": seed % 3 == 0}
    soonest = []
    while not soonest or soonest[-1]:
        seen = Observations(
            *(column[: len(soonest)] for column in columns), remaining=remaining[: len(soonest)]
        )
        soonest.append(soonest_crossing(seen, **terms))
    deciding = len(soonest) - 1
    assert decide(seen, **terms).preference != "open"
    assert max(votes + more for votes, more in enumerate(soonest)) == deciding


def test_several_challengers_raise_the_bar_for_a_win_only():
    assert replay([1] * 99, challengers=3) == replay([1] * 99, alpha=0.05 / 3)
    assert replay([0] * 99, challengers=3).votes == replay([0] * 99).votes


def test_the_cost_route_passes_an_equal_challenger():
    result = replay([1, 0] * 1000, cost_route=True)
    assert result.preference == "no_worse"
    assert result.lower >= 0.45
    assert decide(Observations([1, 0] * 100), **POLICY, cost_route=True).preference == "open"


def test_the_cost_route_turns_down_only_when_both_tests_fail():
    result = replay([0, 0, 1] * 500, cost_route=True)
    assert result.preference == "no_clear_win"
    assert result.upper <= 0.5


def test_votes_in_hand_raise_no_worse_to_a_win():
    assert replay([1] * 99, cost_route=True).preference == "no_worse"
    assert decide(Observations([1] * 14), **POLICY, cost_route=True) == replay([1] * 999)


def test_blocks_shrink_to_single_prompts():
    sizes = np.bincount(cut_blocks(4000, 8, judged=True))
    assert (sizes[0], sizes.sum()) == (8, 4000)
    assert (np.diff(sizes) <= 0).all()
    assert (sizes[-990:] == 1).all()
    assert cut_blocks(999, 8, judged=True) == list(range(999))
    assert cut_blocks(4000, 8, judged=False) == list(range(4000))


def test_a_judge_changes_nothing_when_blocks_are_single_prompts():
    human, judge = np.random.default_rng(1).integers(0, 3, (2, 900)) / 2
    assert replay(human, judge) == replay(human)


def test_only_the_scores_that_the_server_asks_for_are_read():
    human, judge = np.random.default_rng(2).integers(0, 3, (2, 4000)) / 2
    judge = (human + judge) / 2  # of some help, so that it is kept
    result = replay(human, judge)
    asked = np.unique(cut_blocks(4000, 8, judged=True), return_index=True)[1][: result.votes]
    sparse = np.full(4000, math.nan)
    sparse[asked] = human[asked]
    assert replay(sparse, judge) == result
    sparse[asked[-1]] = math.nan
    with pytest.raises(ValueError, match=f"Vote {result.votes} needs"):
        replay(sparse, judge)


@pytest.mark.parametrize(
    "arguments",
    [([2],), ([1], [1, 0]), ([1], [3]), ([[1]],), ([1], None, 0.6, 0.5), ([1], None, 0.5, 0.6, 0)],
)
def test_bad_input_is_refused(arguments):
    with pytest.raises(ValueError):
        replay(*arguments)


@pytest.mark.parametrize("judged", [False, True])
def test_the_trace_follows_decide(judged):
    human = np.random.default_rng(3).choice([0, 0.5, 1], 4000, p=[0.29, 0.27, 0.44])
    seen = observe(human, human if judged else None, 8)
    points = trace(seen, **POLICY, points=20)
    assert len(points) == 20
    assert points[-1] == decide(seen, **POLICY)
    for point in points:
        prefix = Observations(*(a if a is None else a[: point.votes] for a in astuple(seen)[:4]))
        assert astuple(point) == pytest.approx(astuple(decide(prefix, **POLICY)), abs=1e-3)


def test_a_skipped_pair_goes_against_both_tests():
    def with_skips(score, every):
        skipped = np.arange(600) % every == 0
        return decide(Observations(np.where(skipped, 0.5, score), unvoted=skipped), **POLICY)

    assert astuple(with_skips(1, every=1)) == ("open", 600, 0.5, 0, 1)
    won, lost = with_skips(1, every=5), with_skips(0, every=5)
    assert (won.preference, won.estimate, lost.preference, lost.estimate) == (
        "win",
        1,
        "no_clear_win",
        0,
    )
    assert won.votes > 14 and lost.votes > 12


def test_identical_answers_bring_the_deadline_nearer():
    assert expected_remaining([0, 1, 2], [10]).tolist() == [10, 9, 8]
    assert expected_remaining([9, 19], [100]).tolist() == [10, 9]
    assert expected_remaining([0, 1, 2], [2, 5]).tolist() == [2, 1, 3]
    assert expected_remaining([0], []).tolist() == [math.inf]


def test_tests_of_the_statistics_start_no_server(request):
    assert "servers" not in request.fixturenames
