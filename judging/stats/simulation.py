"""Plays the rule over many simulated contests at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from judging.stats.betting import Observations
from judging.stats.judge_worth import blocks_until_dropped, without_judge_after
from judging.stats.numbers import Floats
from judging.stats.rule import Terms, countdown, trials_for

Whole = NDArray[np.intp]
# Given some contests' numbers and a span of blocks: human scores, judge scores and block means.
Draw = Callable[[Whole, slice], Floats]


@dataclass(frozen=True)
class Outcomes:
    """One entry per contest. One that is neither passed nor turned down ran out of prompts."""

    votes: Whole
    passed: NDArray[np.bool_]
    turned_down: NDArray[np.bool_]
    judged: Whole
    """In how many of the blocks the judge was still asked: all, unless it was dropped."""

    @property
    def decided(self) -> NDArray[np.bool_]:
        return self.passed | self.turned_down


def play(
    draw: Draw,
    contests: int,
    sizes: Whole,
    *,
    start: int = 0,
    remaining: Floats | None = None,
    **terms: Unpack[Terms],
) -> Outcomes:
    """Run each contest to its first crossing, drawing more blocks only for those still open.

    `start` blocks are known not to decide anything. `remaining` is as in `Observations`; by
    default the prompts run out with the last block.
    """
    remaining = countdown(sizes.size) if remaining is None else remaining
    never = sizes.size + 1
    passed_at, failed_at = np.full((2, contests), never)
    dropped_at = np.zeros(contests, np.intp)
    running, seen = np.arange(contests), np.empty((3, contests, 0))
    while running.size and (played := seen.shape[-1]) < sizes.size:
        end = min(sizes.size, max(start + 128, 2 * played))
        seen = np.concatenate([seen, draw(running, slice(played, end))], axis=-1)
        observations = Observations(seen[0], seen[1], seen[2], sizes[:end], 0, remaining[:end])
        if sizes[:end].max() > 1:
            dropped_at[running] = blocks_until_dropped(observations, earliest=start)
            observations = without_judge_after(observations, dropped_at[running])
        trials = trials_for(observations, **terms)
        passes = np.array([first_crossing(trial.passing, never) for trial in trials])
        fails = np.array([first_crossing(trial.failing, never) for trial in trials])
        passed_at[running] = np.where(passes <= fails, passes, never).min(axis=0)
        failed_at[running] = np.where(fails < passes, fails, never).max(axis=0)
        still_open = np.minimum(passed_at, failed_at)[running] == never
        running, seen = running[still_open], seen[:, still_open]
    votes = np.minimum(passed_at, failed_at).clip(max=sizes.size)
    judged = np.where(dropped_at > 0, np.minimum(dropped_at, votes), votes)
    return Outcomes(votes, passed_at < never, failed_at < never, judged)


def first_crossing(crossings: NDArray[np.bool_], never: int) -> Whole:
    return np.where(crossings.any(axis=-1), crossings.argmax(axis=-1) + 1, never)
