from dataclasses import replace

import numpy as np
import pytest

from benchmarks import gates
from judging.stats import spells, vetoes
from judging.stats.quantiles import Timings
from judging.stats.vetoes import Finding


def failing(count, prompts):
    return [1] * count + [0] * (prompts - count), [0] * prompts


@pytest.mark.parametrize(
    ("count", "prompts", "finding"),
    [
        (8, 100, Finding.VETO),
        (10, 20, Finding.VETO),
        (4, 4, Finding.VETO),
        (3, 3, Finding.UNPROVEN),
        (5, 100, Finding.UNPROVEN),
        (10, 500, Finding.WITHIN_LIMIT),
    ],
)
def test_a_plain_fault_is_caught_on_a_small_sample(count, prompts, finding):
    assert vetoes.failures(failing(count, prompts), 0.02).finding is finding


def test_only_categories_that_could_fail_share_the_risk():
    def legal_among(others):
        categories = {"legal": failing(8, 20)} | {str(name): others for name in range(30)}
        return vetoes.category_failures(categories, 0.2)["legal"].finding

    assert legal_among(failing(1, 20)) is Finding.VETO
    assert legal_among(([0, 1] * 10, [1, 0] * 10)) is Finding.UNPROVEN


def test_a_long_spell_in_a_run_is_no_veto():
    spell, groups = np.arange(300) < 140, spells.stretches(300, vetoes.TIMED_STRETCHES)
    times = Timings(np.where(spell, 900, 300), groups), Timings([300] * 300, groups)
    assert vetoes.slower_in_bursts(*times, 1.1, 200) is Finding.VETO
    assert vetoes.slower_in_run(*times, 1.1, 200) is Finding.IN_A_SPELL
    assert vetoes.errors_in_run((spell, [0] * 300), 100, 0.05) is Finding.IN_A_SPELL


def test_steady_errors_are_no_outage():
    steady = np.random.default_rng(0).random(1500) < 0.77
    assert not spells.in_outage(steady).any()
    assert spells.in_outage([0] * 20 + [1] * 12 + [0, 1] + [0] * 20).sum() == 12


def test_all_gates_together_seldom_veto_a_noisy_equal():
    rates = gates.false_vetoes(np.random.default_rng(0), gates.NOISY, 100, contests=100)
    assert max(rates["any, run"], rates["any, week"]) <= 0.05


def ends(challenger, incumbent, contests):
    """The share vetoed, the share whose whole sample would be, and the mean draws answered."""
    rng, played = np.random.default_rng(0), []
    for _ in range(contests):
        sample = gates.Sample(rng, (challenger, incumbent), 500)
        vetoed, draws = gates.in_stages([sample], 500)
        played.append((any(vetoed.values()), any(sample.last(500).values()), draws))
    return np.mean(played, axis=0)


CLEAN = replace(gates.QUIET, failing=0, refusing=0)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [{"failing": 0.025}, {"running_away": 0.01}])
def test_a_rare_fault_does_not_slip_through_an_early_pass(fault):
    in_stages, on_the_whole, _ = ends(replace(CLEAN, **fault), CLEAN, contests=100)
    assert in_stages >= on_the_whole - 0.025 > 0.5


def test_an_incumbents_unseen_runaways_get_no_challenger_vetoed():
    vetoed, _, _ = ends(replace(CLEAN, price=2.9), replace(CLEAN, running_away=0.02), contests=20)
    assert vetoed <= 0.05


@pytest.mark.parametrize(("change", "most_draws"), [({"price": 5}, 20), ({}, 350)])
def test_a_clear_result_ends_the_sample_early(change, most_draws):
    vetoed, whole, draws = ends(replace(CLEAN, **change), CLEAN, contests=8)
    assert vetoed == whole == bool(change)
    assert draws <= most_draws
