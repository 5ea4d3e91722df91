"""The quick contests of `python -m benchmarks.decisions`, side by side on a real installation."""

import pytest

from benchmarks.decisions.contests import CONTESTS
from benchmarks.decisions.playing import play_all

QUICK = [contest for contest in CONTESTS.values() if contest.is_quick]


@pytest.fixture(scope="module")
def faults(installation):
    return {result.contest: result.fault for result in play_all(installation, QUICK, at_once=8)}


@pytest.mark.parametrize("contest", QUICK, ids=lambda contest: contest.name)
def test_the_decision_follows_the_planted_truth(faults, contest):
    assert not faults[contest], f"{contest.truth} {faults[contest]}"
