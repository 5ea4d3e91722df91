"""What a contest will take, from seeded simulations of the rule itself.

Each figure rests on a few hundred contests, so it can be off by about a tenth.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from judging.stats.betting import Observations, place_bets
from judging.stats.numbers import Floats
from judging.stats.rule import Terms, block_sizes, countdown
from judging.stats.simulation import Draw, Outcomes, Whole, play

TIES = 0.27
JUDGE_CORRELATION = 0.53
REPEAT_CORRELATION = 0.31  # between the scores of two repeats of one prompt
CLEAR_LEAD = 0.10
POWER = 0.8
# Simulated votes for one figure, which keeps any policy quick enough for a page.
BUDGET = 200_000
LONGEST = 40_000


@dataclass(frozen=True)
class Forecast:
    win_rate: float
    votes: int
    prompts: int
    """The prompts in the blocks that were reviewed."""
    judged: int
    """Those of them that came before the judge, if there is one, was dropped."""
    decided: float
    """The chance of any decision before the prompts or the votes run out."""
    rival: "Forecast | None" = None
    """In a race, what each of the others takes."""


@dataclass(frozen=True)
class Plan:
    clear: Forecast
    close: Forecast


@dataclass(frozen=True)
class Outlook:
    votes: int
    """The median number of further votes, until a decision or the last prompt."""
    decided: float
    passes: float


@dataclass(frozen=True)
class Future:
    """The blocks that are still to be observed."""

    sizes: Whole
    remaining: Floats
    """As in `Observations`."""
    votes_each: int


def plan(forecast_at: Callable[[float], Forecast], target: float) -> Plan:
    """For one challenger that is ten points past the target, and for one right on it."""
    return Plan(forecast_at(min(round(target + CLEAR_LEAD, 9), 1)), forecast_at(target))


@lru_cache(maxsize=1024)
def forecast(
    rate: float,
    prompts: int,
    *,
    max_block: int = 8,
    judged: bool = False,
    votes_each: int = 1,
    correlation: float = JUDGE_CORRELATION,
    most_votes: int | None = None,
    **terms: Unpack[Terms],
) -> Forecast:
    """Means for one challenger with this true win rate.

    `judged` is for a judge that assists people; one that decides alone is a plan without it.
    `votes_each` is how many repeats of each prompt are voted on. `correlation` is the judge's
    with people.
    """
    future = future_of(prompts, max_block, judged, votes_each, most_votes)
    covered = np.concatenate([[0], future.sizes.cumsum()])
    lead = max(rate - terms["bar"], terms["target"] - rate)
    rates = np.full(_contests(future.sizes.size, lead, terms["alpha"]), rate)
    ends = _simulate(Observations([]), rates, future, TIES, correlation, terms)
    with_judge = covered[ends.judged]
    return Forecast(
        rate,
        votes=round(votes_each * ends.votes.mean()),
        prompts=round((with_judge + ends.votes - ends.judged).mean()),
        judged=round(with_judge.mean()),
        decided=float(ends.decided.mean()),
    )


def future_of(
    prompts: int, max_block: int, judged: bool, votes_each: int, most_votes: int | None
) -> Future:
    """The blocks of a contest that has not started, as far as the votes go."""
    sizes = block_sizes(prompts, max_block, judged)
    blocks = sizes.size if most_votes is None else max(1, most_votes // votes_each)
    return Future(sizes[:blocks], countdown(sizes.size)[:blocks], votes_each)


def nearest_decided(
    forecast_at: Callable[[float], Forecast], start: float, end: float
) -> float | None:
    """The first win rate from `start` towards `end`, in points, that is decided 80% of the time."""
    step = 1 if end > start else -1
    points = range(round(100 * start), round(100 * end) + step, step)
    first = bisect_left(points, True, key=lambda each: forecast_at(each / 100).decided >= POWER)
    return points[first] / 100 if first < len(points) else None


def outlook(
    observations: Observations, blocks_left: ArrayLike, votes_each: int = 1, **terms: Unpack[Terms]
) -> Outlook:
    """How an open contest will go on. `blocks_left` holds the size of each unobserved block."""
    sizes = np.asarray(blocks_left, dtype=np.intp)
    ends = _continue(observations, Future(sizes, countdown(sizes.size), votes_each), terms)
    more = max(0, round(np.median(ends.votes)) - np.size(observations.human))
    return Outlook(votes_each * more, float(ends.decided.mean()), float(ends.passed.mean()))


def prompts_to_settle(
    observations: Observations, votes_each: int = 1, **terms: Unpack[Terms]
) -> int:
    """The further observations that give an exhausted contest an 80% chance of a decision."""
    endless = Future(np.ones(LONGEST, np.intp), np.full(LONGEST, np.inf), votes_each)
    ends = _continue(observations, endless, terms)
    return max(1, math.ceil(np.quantile(ends.votes, POWER)) - np.size(observations.human))


def prompts_to_rule_out(drop: float, votes_each: int = 1, alpha: float = 0.05) -> int:
    """The prompts with which an unchanged arm shows, 80% of the time, that it lost under `drop`."""
    variance = (1 - TIES) / 4 * (1 + (votes_each - 1) * REPEAT_CORRELATION) / votes_each
    errors = NormalDist().inv_cdf(1 - alpha) + NormalDist().inv_cdf(POWER)
    return math.ceil(variance * (errors / drop) ** 2)


@lru_cache(maxsize=256)
def smallest_drop(
    prompts: int,
    votes_each: int = 1,
    *,
    bar: float = 0.45,
    target: float = 0.50,
    alpha: float = 0.05,
) -> float | None:
    """How far under `target` a win rate must be for these prompts to turn it down 80% of the time.

    None when the prompts are too few to show even a loss of every pair.
    """
    terms = Terms(bar=bar, target=target, alpha=alpha)
    future = Future(np.ones(prompts, np.intp), countdown(prompts), votes_each)

    def shows(drop: float) -> bool:
        rates = np.full(_contests(prompts, drop, alpha) // 3 + 8, target - drop)
        ends = _simulate(Observations([]), rates, future, TIES, 0, terms)
        return bool(ends.turned_down.mean() >= POWER)

    if not shows(target):
        return None
    missed, shown = (target - bar) / 2, target
    for _ in range(6):
        middle = math.sqrt(missed * shown)
        missed, shown = (missed, middle) if shows(middle) else (middle, shown)
    return round(shown, 3)


def votes_saved(observations: Observations) -> int:
    """The further votes that people alone would have needed for the same precision."""
    human = np.asarray(observations.human, dtype=float)
    if not human.size:
        return 0
    scores = place_bets(observations, margin=0).scores
    # The added half keeps a handful of equal scores from claiming a large saving.
    alone, assisted = (human.size * values.var() + 0.5 for values in (human, scores))
    return max(0, round(human.size * (alone / assisted - 1)))


def _continue(past: Observations, future: Future, terms: Terms) -> Outcomes:
    """Simulate on from the votes so far, over the win rates that they leave plausible."""
    from scipy.special import ndtri

    human = np.asarray(past.human, dtype=float)
    scores = place_bets(past, margin=0).scores
    # As if 16 ordinary votes, at the middle of the margin, had come first.
    middle, weight = (terms["bar"] + terms["target"]) / 2, scores.size + 16
    mean = (scores.sum() + 16 * middle) / weight
    variance = (((scores - mean) ** 2).sum() + 16 * (1 - TIES) / 4) / weight
    tied = np.count_nonzero(human == 0.5) if future.votes_each == 1 else TIES * human.size
    ties = (tied + 16 * TIES) / weight
    correlation = JUDGE_CORRELATION
    if past.judge is not None and human.size >= 20:
        varies = human.std() and np.std(np.asarray(past.judge))
        correlation = max(0, np.corrcoef(human, np.asarray(past.judge))[0, 1]) if varies else 0
    margin = terms["target"] - terms["bar"]
    contests = _contests(future.sizes.size, margin, terms["alpha"], behind=human.size)
    rates = mean + math.sqrt(variance / weight) * ndtri((np.arange(contests) + 0.5) / contests)
    return _simulate(past, rates.clip(0, 1), future, ties, correlation, terms)


def _contests(blocks: int, lead: float, alpha: float, behind: int = 0) -> int:
    typical_votes = min(blocks, math.log(1 / alpha) / (2 * lead**2))
    return int(np.clip(BUDGET // (behind + typical_votes + 1), 8, 400))


def _simulate(
    past: Observations,
    rates: Floats,
    future: Future,
    ties: float,
    correlation: float,
    terms: Terms,
) -> Outcomes:
    done = np.size(past.human)
    remaining = np.concatenate([np.broadcast_to(past.remaining, done), future.remaining])
    draw, sizes = scores_for(past, rates, future, ties, correlation), _sizes(past, future)
    return play(draw, rates.size, sizes, start=done, remaining=remaining, **terms)


def _sizes(past: Observations, future: Future) -> Whole:
    sizes = np.ones(np.size(past.human)) if past.judge is None else np.asarray(past.block_size)
    return np.concatenate([sizes.astype(np.intp), future.sizes])


def scores_for(
    past: Observations, rates: Floats, future: Future, ties: float, correlation: float
) -> Draw:
    """The simulated judge copies the person's score, or else gives that of another prompt."""
    people, rng = np.random.default_rng(0).spawn(2)
    seen = [past.human] * 3 if past.judge is None else [past.human, past.judge, past.block_mean]
    known, sizes = np.array(seen, float), _sizes(past, future)

    def draw(contests: Whole, span: slice) -> Floats:
        rate, size = rates[contests, None], sizes[span]
        tied = np.minimum(ties, 2 * np.minimum(rate, 1 - rate))
        shape = (contests.size, size.size)

        def scores(chance: Floats) -> Floats:
            return 0.5 * (chance < rate - tied / 2) + 0.5 * (chance < rate + tied / 2)

        # Each contest meets the same people with a judge and without, so plans can be compared.
        human = scores(people.random((rates.size, size.size))[contests])
        if future.votes_each > 1:  # each repeat takes the prompt's score, or else one of its own
            repeats = (future.votes_each, *shape)
            alike = rng.random(repeats) < math.sqrt(REPEAT_CORRELATION)
            human = np.where(alike, human, scores(rng.random(repeats))).mean(axis=0)
        judge = block_mean = human
        if size.max() > 1:
            judge = np.where(rng.random(shape) < correlation, human, scores(rng.random(shape)))
            spread = np.sqrt((rate * (1 - rate) - tied / 4).clip(min=0) * (size - 1))
            others = (size - 1) * rate + spread * rng.standard_normal(shape)
            block_mean = (judge + others.clip(0, size - 1)) / size
        drawn, history = np.array([human, judge, block_mean]), known[:, None, span]
        drawn[..., : history.shape[-1]] = history
        return drawn

    return draw
