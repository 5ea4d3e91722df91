"""When a judge is dropped, and that this rests on the past alone."""

import numpy as np
import pytest

from benchmarks.votes import GOOD, JUDGES, RATES, run
from judging.stats import replay
from judging.stats.betting import Observations
from judging.stats.judge_worth import BLOCKS_IN_HAND, TRIAL_BLOCKS, blocks_until_dropped
from judging.stats.rule import block_sizes, observe

SIZES = block_sizes(4000, 8, judged=True)
SOONEST = TRIAL_BLOCKS + BLOCKS_IN_HAND
PEOPLE = np.tile([1, 0, 0.5, 1, 0], 40)


def dropped(judge, size=8, human=PEOPLE, earliest=0):
    return blocks_until_dropped(Observations(human, judge, judge, [size] * len(judge)), earliest)


def test_a_judge_that_is_contrary_or_never_varies_goes_after_its_trial():
    assert dropped(1 - PEOPLE) == dropped(np.full(200, 0.5)) == SOONEST
    assert dropped(1 - PEOPLE, earliest=90) == 90 + BLOCKS_IN_HAND


def test_it_stays_if_it_follows_people_has_no_part_or_cannot_be_told_apart():
    assert dropped(PEOPLE) == dropped(1 - PEOPLE, size=1) == 0
    assert dropped(np.ones(200), human=np.ones(200)) == 0


def test_a_good_start_does_not_keep_a_judge_for_ever():
    judge = np.concatenate([PEOPLE[:100], 1 - PEOPLE[100:]])
    assert 100 < dropped(judge) < 180


def test_later_scores_change_no_finding():
    human, judge = JUDGES["useless"](np.random.default_rng(1), 0.55, 30, np.arange(300))
    for people, opinions in zip(human, judge, strict=True):
        found = dropped(opinions, human=people) - BLOCKS_IN_HAND
        assert dropped(opinions[:found], human=people[:found]) == found + BLOCKS_IN_HAND
        assert dropped(opinions[: found - 1], human=people[: found - 1]) == 0


def test_replay_reads_every_vote_and_no_opinion_past_the_drop():
    human, judge = (
        s[0] for s in JUDGES["contrary"](np.random.default_rng(3), 0.5, 1, np.arange(4000))
    )
    result = replay(human, judge)
    assert blocks_until_dropped(observe(human, judge, 8)) == SOONEST < result.votes
    asked = [*range(0, 8 * SOONEST, 8), *range(8 * SOONEST, 7 * SOONEST + result.votes)]
    sparse = np.full(4000, np.nan)
    sparse[asked], judge[8 * SOONEST :] = human[asked], 1
    assert replay(sparse, judge) == result


@pytest.mark.parametrize(
    ("judge", "most_calls", "most_dropped"), [(JUDGES["useless"], 500, 1), (GOOD, 870, 0.005)]
)
def test_what_a_judge_is_paid(judge, most_calls, most_dropped):
    rng = np.random.default_rng(8)
    ends = [run(judge, rate, 150, SIZES, rng) for rate in RATES]
    assert np.mean([(SIZES + 1).cumsum()[each.judged - 1] for each in ends]) < most_calls
    assert np.mean([each.judged < each.votes for each in ends]) <= most_dropped
