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
    assert vetoes.slower_in_run(*times, 1.1, 200) is Finding.UNPROVEN
    assert vetoes.errors_in_run((spell, [0] * 300), 100, 0.05) is Finding.UNPROVEN


def test_steady_errors_are_no_outage():
    steady = np.random.default_rng(0).random(1500) < 0.77
    assert not spells.in_outage(steady).any()
    assert spells.in_outage([0] * 20 + [1] * 12 + [0, 1] + [0] * 20).sum() == 12


def test_all_gates_together_seldom_veto_a_noisy_equal():
    rates = gates.false_vetoes(np.random.default_rng(0), gates.NOISY, 100, contests=100)
    assert max(rates["any, run"], rates["any, week"]) <= 0.05
