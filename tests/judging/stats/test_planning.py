from dataclasses import astuple
from functools import partial

import numpy as np
import pytest

from judging.stats import planning, replay
from judging.stats.planning import outlook, prompts_to_settle, smallest_drop, votes_saved
from judging.stats.rule import Observations, observe

POLICY = {"bar": 0.55, "target": 0.60, "alpha": 0.05}


def plan(prompts, **settings):
    at = partial(planning.forecast, prompts=prompts, **settings)
    return planning.plan(at, settings["target"])


def scores(rate, shape, seed=0):
    chances = [1 - rate - 0.135, 0.27, rate - 0.135]
    return np.random.default_rng(seed).choice([0, 0.5, 1], shape, p=chances)


def test_the_plan_agrees_with_replays():
    planned = plan(600, **POLICY)
    for forecast in (planned.clear, planned.close):
        played = [replay(human) for human in scores(forecast.win_rate, (200, 600))]
        assert forecast.votes == pytest.approx(np.mean([r.votes for r in played]), rel=0.12)
        decided = np.mean([r.preference != "exhausted" for r in played])
        assert forecast.decided == pytest.approx(decided, abs=0.1)


def test_a_judge_saves_votes_only_on_a_large_set():
    assert plan(900, **POLICY, judged=True) == plan(900, **POLICY)
    alone, assisted = plan(4000, **POLICY).close, plan(4000, **POLICY, judged=True).close
    assert assisted.votes < alone.votes == alone.prompts < assisted.prompts


@pytest.mark.parametrize("prompts", [0, 5])
def test_too_few_prompts_decide_nothing(prompts):
    clear = plan(prompts, **POLICY).clear
    assert (clear.votes, clear.decided) == (prompts, 0)


@pytest.mark.parametrize(("bar", "target"), [(0.01, 0.99), (0.55, 0.5501), (0.001, 0.002)])
def test_extreme_policies_get_a_plan(bar, target):
    assert 0 < plan(5000, bar=bar, target=target, alpha=0.05, judged=True).close.votes <= 5000


def test_the_outlook_shortens_near_a_crossing():
    def after(votes):
        return outlook(Observations(([1, 1, 0.5, 0, 1] * 20)[:votes]), [1] * 2000, **POLICY)

    assert after(66).votes < 10 < after(20).votes < after(0).votes
    assert after(66).passes > 0.95


def test_the_outlook_ends_with_the_prompts():
    found = outlook(Observations([1, 0] * 5), [1] * 4, **POLICY)
    assert found.votes == 4
    assert found.decided < 0.05


def test_a_closer_contest_needs_more_prompts():
    leaning, level = Observations([1, 1, 0] * 20), Observations([1, 1, 1, 1, 0, 0, 0] * 9)
    assert 50 < prompts_to_settle(leaning, **POLICY) < prompts_to_settle(level, **POLICY) < 1500


def test_the_smallest_drop_is_shown_four_times_in_five():
    drop = smallest_drop(100)
    played = [replay(human, bar=0.45, target=0.5) for human in scores(0.5 - drop, (300, 100))]
    assert np.mean([r.preference == "no_clear_win" for r in played]) == pytest.approx(0.8, abs=0.1)
    assert smallest_drop(500) < drop
    assert smallest_drop(4) is None


def test_only_a_judge_that_follows_people_saves_votes():
    human, unrelated = scores(0.55, (2, 4000))

    def saved(judge):
        seen = observe(human, judge, 8)
        return votes_saved(Observations(*(column[:200] for column in astuple(seen)[:4])))

    assert saved(human) > 400
    assert saved(unrelated) < 5
    assert votes_saved(Observations(human)) == votes_saved(Observations([])) == 0
