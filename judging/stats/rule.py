"""The rule that turns votes into a preference. docs/method.md states it and argues its promise.

A score is 1 where the challenger is preferred, 0.5 for a tie and 0 for a loss.

A block has a 350th of the prompts that remain, up to `max_block`. The estimate is the mean of
the corrected scores, z. The priors and stakes affect only how many votes a decision takes. On
the cost route, `no_clear_win` needs both tests to fail. `replay` takes every prompt to count,
so its blocks differ from the server's where pairs were identical or left out.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NotRequired, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from judging.stats.betting import Bets, Observations, place_bets
from judging.stats.judge_worth import blocks_until_dropped
from judging.stats.length import at_equal_length
from judging.stats.numbers import Floats, Interval, last_where

Preference = Literal["open", "win", "no_worse", "no_clear_win", "exhausted"]

COST_BAR, COST_TARGET = 0.45, 0.50
PROMPTS_PER_BLOCK_STEP = 350
FEWEST_FOR_BLOCKS = 1000  # the last so many prompts are each a block, so that none is passed over
# Length control may give up on a doubtful win after the first of these many pairs, and does so
# after the second.
LENGTH_CONTROL_PAIRS = (200, 1500)


class Terms(TypedDict):
    bar: float
    target: float
    alpha: float
    challengers: NotRequired[float]
    """What `alpha` is divided by for a win: among equals, their number. One unless given."""
    cost_route: NotRequired[bool]


@dataclass(frozen=True)
class Result:
    preference: Preference
    votes: int
    estimate: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Stop:
    passed: bool
    votes: int


@dataclass(frozen=True)
class Trial:
    """One sequential test of "at most `bar`" against "at least `target`"."""

    for_win: Bets
    against: Bets
    bar: float
    target: float
    alpha: float
    challengers: float | Floats

    @property
    def votes(self) -> int:
        return self.for_win.scores.shape[-1]

    @cached_property
    def above(self) -> Floats:
        return self.for_win.log_capital(self.bar, +1)

    @cached_property
    def below(self) -> Floats:
        return self.against.log_capital(self.target, -1)

    def first(self, votes: int) -> "Trial":
        return replace(self, for_win=self.for_win.first(votes), against=self.against.first(votes))

    @property
    def passing(self) -> NDArray[np.bool_]:
        return self.above >= self.needed(+1)

    @property
    def failing(self) -> NDArray[np.bool_]:
        return self.below >= self.needed(-1)

    def needed(self, side: int) -> Any:
        """The log of the capital that decides: a number, or one for each simulated contest."""
        return np.log((self.challengers if side > 0 else 1) / self.alpha)

    def stop(self, earliest: int = 1) -> Stop | None:
        crossings = np.flatnonzero((self.passing | self.failing)[earliest - 1 :]) + earliest
        if not crossings.size:
            return None
        return Stop(bool(self.passing[crossings[0] - 1]), int(crossings[0]))

    def soonest_stop(self) -> int:
        """The fewest further votes that could stop it."""
        return min(
            self.for_win.soonest_gain(self.needed(+1) - self.above[-1:].sum(), self.bar, +1),
            self.against.soonest_gain(self.needed(-1) - self.below[-1:].sum(), self.target, -1),
        )

    def result(self, preference: Preference, votes: int) -> Result:
        if not votes:
            return Result(preference, 0, 0.5, 0.0, 1.0)
        up, down = self.for_win.first(votes), self.against.first(votes)
        lower = last_where(lambda m: up.log_capital(m, +1)[-1] >= self.needed(+1), 0.0, 1.0)
        upper = 1 - last_where(lambda m: down.log_capital(1 - m, -1)[-1] >= self.needed(-1), 0, 1)
        return Result(preference, votes, float(up.estimates()[-1]), lower, upper)


def block_sizes(prompts: int, max_block: int, judged: bool) -> NDArray[np.intp]:
    """The size of each block in the order. Blocks shrink as prompts run low."""
    sizes: list[int] = []
    while judged and max_block > 1 and prompts >= FEWEST_FOR_BLOCKS:
        sizes.append(min(prompts // PROMPTS_PER_BLOCK_STEP, max_block))
        prompts -= sizes[-1]
    return np.concatenate([np.array(sizes, np.intp), np.ones(prompts, np.intp)])


def cut_blocks(prompts: int, max_block: int, judged: bool) -> list[int]:
    """The block number of each position in the order."""
    sizes = block_sizes(prompts, max_block, judged)
    return np.arange(sizes.size).repeat(sizes).tolist()


def countdown(blocks: int) -> Floats:
    """`Observations.remaining`, where every block gives an observation."""
    return np.arange(blocks, 0, -1, dtype=float)


def expected_remaining(counted: ArrayLike, deadlines: list[int]) -> Floats:
    """`Observations.remaining`, from the numbers of the blocks that gave an observation.

    Each looks to the next of `deadlines`, and expects the blocks until then to count as often as
    those so far.
    """
    blocks = np.asarray(counted, dtype=float)
    ends = np.array([*deadlines, np.inf])[np.searchsorted(deadlines, blocks, side="right")]
    return 1 + (ends - blocks - 1) * np.arange(1, blocks.size + 1) / (blocks + 1)


def observe(human: Floats, judge: Floats | None, max_block: int) -> Observations:
    """What the server would see while it keeps the judge, from a score for every prompt."""
    if judge is None or not judge.size:
        return Observations(human, remaining=countdown(human.shape[-1]))
    return _in_blocks(human, judge, block_sizes(human.shape[-1], max_block, judged=True))


def _in_blocks(human: Floats, judge: Floats, sizes: NDArray[np.intp]) -> Observations:
    firsts = sizes.cumsum() - sizes
    judge = np.nan_to_num(judge, nan=0.5)
    means = np.add.reduceat(judge, firsts, axis=-1) / sizes
    remaining = countdown(sizes.size)
    return Observations(human[..., firsts], judge[..., firsts], means, sizes, remaining=remaining)


def decide(observations: Observations, *, complete: bool = False, **terms: Unpack[Terms]) -> Result:
    """The preference at the first crossing. `complete` says that the prompts have run out.

    On the cost route `no_worse` comes before `win` and is enough to stop reviewing; votes that
    are already in hand can still raise it to `win`, and nothing lowers it.
    """
    trials = trials_for(observations, **terms)
    trial, preference, votes = _settle(trials, Trial.stop, complete)
    return trial.result(preference, votes)


def soonest_crossing(observations: Observations, **terms: Unpack[Terms]) -> int:
    """`decide` says `open` until at least this many more votes are in. Zero after a crossing."""
    trials = trials_for(observations, **terms)
    if _settle(trials, Trial.stop, complete=False)[1] != "open":
        return 0
    return min(trial.soonest_stop() for trial in trials if not trial.stop())


def trace(
    observations: Observations,
    *,
    complete: bool = False,
    points: int = 80,
    fewest: int = 1,
    **terms: Unpack[Terms],
) -> list[Result]:
    """Up to `points` results for a chart. The last is `decide`'s; the others are interpolated."""
    trials = trials_for(observations, **terms)
    trial, preference, votes = _settle(trials, lambda each: each.stop(fewest), complete)
    if not votes:
        return []
    trial = trial.first(votes)
    earlier = np.unique(np.linspace(votes - 1, 0, points).round().astype(int))[:-1]
    grid = np.linspace(0, 1, 51)
    above = np.array([trial.for_win.log_capital(mean, +1)[earlier] for mean in grid]).T
    below = np.array([trial.against.log_capital(mean, -1)[earlier] for mean in grid]).T
    estimates = trial.for_win.estimates()[earlier]
    return [
        Result(
            "open",
            int(index) + 1,
            float(estimate),
            float(np.interp(-trial.needed(+1), -up, grid)),
            float(np.interp(trial.needed(-1), down, grid)),
        )
        for index, estimate, up, down in zip(earlier, estimates, above, below, strict=True)
    ] + [trial.result(preference, votes)]


def decide_by_judge(
    observations: Observations,
    challenger_lengths: ArrayLike,
    incumbent_lengths: ArrayLike,
    *,
    complete: bool = False,
    fewest: int = 1,
    **terms: Unpack[Terms],
) -> Result:
    """`decide` on the judge's scores alone, where a pass must also survive length control.

    While the control is in doubt the test stays open and looks again with a fifth more pairs.
    The figures are the lower of the raw and the controlled ones. It reads at least `fewest` pairs.
    """
    won = np.asarray(observations.human, dtype=float)
    ours, theirs = np.asarray(challenger_lengths), np.asarray(incumbent_lengths)

    def fit(pairs: int) -> Interval:
        # The control is looked at several times, so each look gets a part of the error.
        return at_equal_length(won[:pairs], ours[:pairs], theirs[:pairs], 1 - terms["alpha"] / 4)

    def control(pairs: int) -> Interval | None:
        """The controlled rate, if length works in the challenger's favour."""
        rate = fit(pairs)
        return rate if pairs and rate.estimate < won[:pairs].mean() - 1e-6 else None

    def controlled_stop(trial: Trial) -> Stop | None:
        stop = trial.stop(fewest)
        while stop and stop.passed:
            rate = control(stop.votes)
            if rate is None or rate.lower >= trial.bar:
                break
            if rate.upper <= trial.target or _cannot_tell_merit_from_length(rate, fit(rate.n // 4)):
                return Stop(False, stop.votes)
            stop = trial.stop(earliest=math.ceil(stop.votes * 1.2))
        return stop

    trials = trials_for(observations, **terms)
    trial, preference, votes = _settle(trials, controlled_stop, complete)
    raw = trial.result(preference, votes)
    if (rate := control(votes)) is None:
        return raw
    return Result(
        preference, votes, rate.estimate, min(raw.lower, rate.lower), min(raw.upper, rate.upper)
    )


def replay(
    human: ArrayLike,
    judge: ArrayLike | None = None,
    bar: float = 0.55,
    target: float = 0.60,
    alpha: float = 0.05,
    *,
    max_block: int = 8,
    challengers: int = 1,
    cost_route: bool = False,
) -> Result:
    """Play the server's rule over one score per prompt, in review order.

    Only the human scores that the server would have asked for are read; the others may be None.
    A judge score of None stands for an unreadable reply.
    """
    if not (0 < bar < target < 1 and 0 < alpha < 1):
        raise ValueError("Expected 0 < bar < target < 1 and 0 < alpha < 1.")
    people = np.asarray(human, dtype=float)
    opinions = None if judge is None else np.asarray(judge, dtype=float)
    if people.ndim != 1 or (opinions is not None and opinions.shape != people.shape):
        raise ValueError("`human` and `judge` must each hold one score per prompt.")
    if opinions is not None and ((opinions < 0) | (opinions > 1)).any():
        raise ValueError("The judge's scores must lie between 0 and 1.")
    seen = observe(people, opinions, max_block)
    if opinions is not None and (dropped := blocks_until_dropped(seen)):
        kept = np.asarray(seen.block_size)[:dropped]
        sizes = np.concatenate([kept, np.ones(people.size - kept.sum(), np.intp)])
        seen = _in_blocks(people, opinions, sizes)
    asked = np.asarray(seen.human)
    usable = (asked >= 0) & (asked <= 1)
    # Bets look only backwards, so a stand-in after the stopping point changes nothing.
    seen = replace(seen, human=np.where(usable, asked, 0.5))
    trials = trials_for(seen, bar, target, alpha, challengers, cost_route)
    # The server stops at `no_worse`, so it would have no later votes to raise that to `win`.
    if cost_route and (stop := trials[1].stop()) and stop.passed:
        trials = [trial.first(stop.votes) for trial in trials]
    trial, preference, votes = _settle(trials, Trial.stop, complete=True)
    if not usable[:votes].all():
        raise ValueError(f"Vote {usable.argmin() + 1} needs a human score between 0 and 1.")
    return trial.result(preference, votes)


def trials_for(
    observations: Observations,
    bar: float,
    target: float,
    alpha: float,
    challengers: float | Floats = 1,
    cost_route: bool = False,
) -> list[Trial]:
    trials = []
    for low, high in [(bar, target), (COST_BAR, COST_TARGET)][: 1 + cost_route]:
        bets = place_bets(observations, high - low)
        for_win = bets.with_deadline(observations.remaining, low, +1, challengers / alpha)
        against = bets.with_deadline(observations.remaining, high, -1, 1 / alpha)
        trials.append(Trial(for_win, against, low, high, alpha, challengers))
    return trials


def _cannot_tell_merit_from_length(rate: Interval, on_a_quarter: Interval) -> bool:
    """Four times the pairs halve an interval, unless merit can't be told from length at all."""
    stalled = rate.upper - rate.lower > 0.72 * (on_a_quarter.upper - on_a_quarter.lower)
    return rate.n >= LENGTH_CONTROL_PAIRS[0 if stalled else 1]


def _settle(
    trials: list[Trial], find_stop: Callable[[Trial], Stop | None], complete: bool
) -> tuple[Trial, Preference, int]:
    """The trial that speaks for the verdict, its preference, and the votes that it took."""
    prizes: tuple[Preference, ...] = ("win", "no_worse")
    failures = []
    for trial, prize in zip(trials, prizes, strict=False):
        if stop := find_stop(trial):
            if stop.passed:
                return trial, prize, stop.votes
            failures.append(stop.votes)
    if len(failures) == len(trials):
        return trials[0], "no_clear_win", max(failures)
    return trials[0], "exhausted" if complete else "open", trials[0].votes
