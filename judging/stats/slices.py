"""Which of many overlapping slices differ from the rest, by more than luck would make one.

The scores are shuffled among the prompts, and each slice is set against the most extreme slice of
each shuffle (Westfall and Young's max-T, 1993). So the chance of any false finding is `alpha`,
however many slices there are and however they overlap. The slices must be chosen without the
scores. A prompt counts once, however many pairs it has.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from judging.stats.numbers import Floats, Interval
from judging.stats.paired import proportion

FEWEST_PROMPTS = 8  # in a slice, and outside it
SHUFFLES = 999
AT_A_TIME = 111  # shuffles, to bound the memory
# The chance of a false finding: small at each look while scores come in, and the rest at the end.
ALPHA_SO_FAR, ALPHA_AT_THE_END = 0.003, 0.03
OPTIONAL_HANDICAP = 0.95
STILL_STANDS_OUT = 3.0  # standard errors

Members = NDArray[np.bool_]  # a row for each slice, and a column for each prompt
Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Scores:
    """For each prompt: how many scored pairs it has, their sum and the sum of their squares."""

    counts: Floats
    sums: Floats
    squares: Floats
    groups: Numbers
    """Prompts that share a number may score alike, as those of one conversation do."""

    @classmethod
    def of_pairs(cls, prompts: ArrayLike, scores: ArrayLike, groups: ArrayLike) -> "Scores":
        """`prompts` gives each pair's place in `groups`."""
        at, given, shared = np.asarray(prompts, int), np.asarray(scores, float), np.asarray(groups)
        totals = (np.bincount(at, given**power, len(shared)).astype(float) for power in range(3))
        counts, sums, squares = totals
        return cls(counts, sums, squares, shared)

    def among(self, chosen: Members) -> "Scores":
        return Scores(self.counts * chosen, self.sums * chosen, self.squares * chosen, self.groups)

    def win_rate(self, chosen: Members) -> Interval:
        """Over the pairs. The interval is for one slice alone, and as wide as for their prompts."""
        counts = self.counts[chosen]
        if not (pairs := counts.sum()):
            return Interval(0.5, 0.0, 1.0, 0)
        rate, worth = self.sums[chosen].sum() / pairs, round(pairs**2 / (counts**2).sum())
        bounds = proportion(rate * worth, worth)
        return Interval(float(rate), float(bounds.lower), float(bounds.upper), int(pairs))


@dataclass(frozen=True)
class Contrasts:
    z: Floats
    """How many standard errors each slice is above the rest. 0 where it is too small to test."""
    low: float
    """A slice whose `z` is under this is clearly below the rest."""
    high: float


@dataclass(frozen=True)
class Standout:
    row: int
    worse: bool
    """Below the rest and under a half. If not, it is above the rest and over a half."""
    explained_by: int | None
    """The row of a plainer one, without whose prompts it would not stand out."""


def standouts(members: Members, scores: Scores, alpha: float, optional: Members) -> list[Standout]:
    """The slices that are clearly worse or better, the plainest first.

    An `optional` one yields to another that is nearly as plain. It is left out once it is
    explained, or once most of its prompts are in plainer ones.
    """
    tested = contrasts(members, scores, alpha)
    lead = np.array([scores.sums[row].sum() - scores.counts[row].sum() / 2 for row in members])
    plainness = np.abs(tested.z) * np.where(optional, OPTIONAL_HANDICAP, 1)
    found = []
    for sign, clear in ((-1, tested.z < tested.low), (1, tested.z > tested.high)):
        rows = np.flatnonzero(clear & (sign * lead > 0))
        rows, rest = rows[np.argsort(-plainness[rows], kind="stable")], scores
        while rows.size:
            first, rows = int(rows[0]), rows[1:]
            rest = rest.among(~members[first])
            explained = sign * _weigh(members[rows], rest)[0] < STILL_STANDS_OUT
            is_repeat = 2 * (members[rows] @ rest.counts) < members[rows] @ scores.counts
            explained |= is_repeat & optional[rows]
            found.append(Standout(first, sign < 0, None))
            found += [Standout(int(r), sign < 0, first) for r in rows[explained & ~optional[rows]]]
            rows = rows[~explained]
    return found


def contrasts(members: Members, scores: Scores, alpha: float, seed: int = 0) -> Contrasts:
    """`alpha` is the chance that any slice is falsely low, and also that any is falsely high."""
    z, weights, residuals = _weigh(members, scores)
    if not weights.size:
        return Contrasts(z, -math.inf, math.inf)
    chance, lowest, highest = np.random.default_rng(seed), [], []
    for _ in range(SHUFFLES // AT_A_TIME):
        shuffled = chance.permuted(np.tile(residuals.astype(np.float32), (AT_A_TIME, 1)), axis=1)
        by_luck = shuffled @ weights.T
        lowest.append(by_luck.min(axis=1))
        highest.append(by_luck.max(axis=1))
    rank = max(int(alpha * (SHUFFLES + 1)), 1) - 1
    margin = 1e-3  # so that rounding can't break a tie with a shuffle
    low, high = np.sort(np.concatenate(lowest))[rank], np.sort(np.concatenate(highest))[-1 - rank]
    return Contrasts(z, float(low) - margin, float(high) + margin)


def _weigh(members: Members, scores: Scores) -> tuple[Floats, NDArray[np.float32], Floats]:
    """Each slice's z, the weights that give it from the residuals, and those residuals."""
    z, scored = np.zeros(len(members)), scores.counts > 0
    sizes = members[:, scored].sum(axis=1)
    tested = (sizes >= FEWEST_PROMPTS) & (scored.sum() - sizes >= FEWEST_PROMPTS)
    if not tested.any():
        return z, np.empty(0, np.float32), np.empty(0)
    residuals, precision = _residuals(scores, scored)
    weights = members[tested][:, scored].astype(np.float32)
    weights -= (weights @ (precision**2 / (precision**2).sum()).astype(np.float32))[:, None]
    weights *= precision
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    inflation = _design_effect(weights, residuals, scores.groups[scored])
    z[tested] = weights @ residuals.astype(np.float32) / np.sqrt(inflation)
    return z, weights, residuals


def _residuals(scores: Scores, scored: Members) -> tuple[Floats, Floats]:
    """Each prompt's mean less the overall one, over its standard deviation; and 1 over that."""
    counts = scores.counts[scored]
    means, mean_squares = scores.sums[scored] / counts, scores.squares[scored] / counts
    of_one_pair = max(mean_squares.mean() - means.mean() ** 2, 1e-9)
    repeated = counts > 1
    spreads = (mean_squares - means**2)[repeated] * counts[repeated] / (counts[repeated] - 1)
    # Repeats average out only the noise within a prompt. At least half is taken to be the prompt's.
    within = min(spreads.mean(), of_one_pair / 2) if repeated.sum() >= FEWEST_PROMPTS else 0
    precision = (of_one_pair - within * (1 - 1 / counts)) ** -0.5
    return (means - np.average(means, weights=precision**2)) * precision, precision


def _design_effect(weights: NDArray[np.float32], residuals: Floats, groups: Numbers) -> Floats:
    """How much more each slice varies because the prompts of a group score alike (Kish, 1965)."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if not (shared := sizes > 1).any():
        return np.ones(len(weights))
    products = np.bincount(group, residuals) ** 2 - np.bincount(group, residuals**2)
    alike = products[shared] / (sizes * (sizes - 1))[shared] / max(residuals.var(), 1e-9)
    # On the high side, since few groups say little.
    correlation = np.clip(alike.mean() + (alike.std() + 1) / math.sqrt(shared.sum()), 0, 1)
    starts = np.cumsum(sizes) - sizes
    by_group = np.add.reduceat(weights[:, np.argsort(group, kind="stable")], starts, axis=1)
    return np.maximum(1 - correlation + correlation * (by_group**2).sum(axis=1), 1)


def votes_to_confirm(win_rate: float) -> int:
    """Enough to show four times in five that a slice is lost, if it is nearly as weak as it looks.

    It was picked for looking weak, so it is likely to be a little better than that.
    """
    rate, normal = min(max(win_rate + 0.05, 0.25), 0.35), NormalDist()
    reach = normal.inv_cdf(0.95) / 2 + normal.inv_cdf(0.8) * math.sqrt(rate * (1 - rate))
    return math.ceil((reach / (0.5 - rate)) ** 2)
