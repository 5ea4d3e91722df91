"""What a race will take, from seeded simulations with one good challenger among level rivals."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from judging.stats import planning
from judging.stats.betting import Observations
from judging.stats.planning import Forecast
from judging.stats.race import SCORE_SPREAD
from judging.stats.race_simulation import play_races
from judging.stats.simulation import Whole

RIVALS_RATE = 0.5
JUDGE_BIAS = 0.04  # the standard deviation of its liking for a challenger, as a win rate
LONGEST = 1_500  # blocks of one challenger
FEWEST_RACES, MOST_RACES = 24, 100


@lru_cache(maxsize=256)
def forecast(
    rate: float,
    prompts: int,
    *,
    screened: int,
    challengers: int,
    max_block: int,
    judged: bool,
    votes_each: int,
    correlation: float,
    most_votes: int | None,
    bar: float,
    target: float,
    alpha: float,
) -> Forecast:
    """As `planning.forecast`, for the good one. `prompts` are those after the `screened` ones.

    `most_votes` is for the whole race, and it is decided if it finds a winner.
    """
    longest = min(LONGEST * votes_each, most_votes or math.inf)
    future = planning.future_of(prompts, max_block, judged, votes_each, int(longest))
    blocks = future.sizes.size
    most = challengers * blocks if most_votes is None else most_votes // votes_each
    races = int(np.clip(planning.BUDGET // (challengers * blocks), FEWEST_RACES, MOST_RACES))
    is_good = np.arange(challengers) == np.arange(races)[:, None] % challengers
    rates = np.where(is_good, rate, RIVALS_RATE)

    draw = planning.scores_for(Observations([]), rates.ravel(), future, planning.TIES, correlation)
    human, judge, means = draw(np.arange(rates.size), slice(0, blocks)).reshape(3, *rates.shape, -1)
    screening = np.zeros_like(rates)
    if screened:
        noise = np.hypot(JUDGE_BIAS, SCORE_SPREAD / np.sqrt(screened))
        screening = np.random.default_rng(0).normal(correlation * rates, noise)
    observations = Observations(human, judge, means, future.sizes, 0, future.remaining)
    played = play_races(observations, screening, bar=bar, target=target, alpha=alpha)

    totals = played.votes.sum(axis=-1)
    votes = (played.votes * np.minimum(1, most / totals)[:, None]).astype(np.intp)
    decided = float(np.mean((played.winner >= 0) & (totals <= most)))
    covered = np.concatenate([[0], future.sizes.cumsum()])

    def mean_of(own: Whole, win_rate: float) -> Forecast:
        used = round(covered[own].mean())
        return Forecast(win_rate, round(votes_each * own.mean()), used, used, decided)

    return replace(mean_of(votes[is_good], rate), rival=mean_of(votes[~is_good], RIVALS_RATE))
