import math

import numpy as np

from judging.stats.categories import MOST_VOTES, weigh


def findings(rate, contests):
    """Of one category in four, each voted on until it is settled."""
    chances = [1 - rate - 0.135, 0.27, rate - 0.135]
    found = []
    for scores in np.random.default_rng(0).choice([0, 0.5, 1], (contests, MOST_VOTES), p=chances):
        settled = (weigh(scores[:votes], 4) for votes in range(1, MOST_VOTES + 1))
        found.append(next((finding for finding in settled if finding != "open"), "open"))
    return found


def test_a_collapse_is_caught_and_a_level_category_is_left_alone():
    assert findings(0.15, 100).count("collapsed") >= 95
    assert findings(0.5, 400).count("collapsed") <= 2


def test_ten_losses_of_ten_are_a_collapse_and_three_wins_are_enough():
    assert weigh([0] * 10, 4) == weigh([1] + [0] * 24, 4) == "collapsed"
    assert weigh([1] * 3, 4) == "sound"
    assert weigh([], 4) == weigh([0] * 5, 4) == "open"


def test_a_bad_start_does_not_outweigh_many_later_votes():
    assert weigh([0] * 10 + [1, 0] * 40, 4) != "collapsed"


def test_skipped_pairs_settle_nothing():
    assert weigh([0, 0, math.nan] * 10, 4) == weigh([1, math.nan, math.nan] * 10, 4) == "open"
