"""Bradley–Terry strengths in natural-log units, fitted by choix. A tie is half a win each way.

Intervals come from a Bayesian bootstrap over prompts (Rubin, 1981) with Jeffreys' prior, half a
win and half a loss for each arm, so that a clean sweep of five votes does not look certain.
SciPy and choix are imported on first use, because web processes load this module.

Zero is the arms' weighted average, and arms that never met are ranked in separate groups. On
LLMFAO (Dmitry Ustalov, dustalov/llmfao), which has 8,931 crowd workers' votes on 59 models, the
fit gives evalica's published scores to one part in 10,000. tests/judging/stats/test_analyze.py
checks that, and `python -m benchmarks.strengths` times both.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from judging.stats.numbers import Floats

Name = TypeVar("Name", bound=Hashable)
Codes = NDArray[np.intp]

WELL_KNOWN = 4  # an arm is, up to this many times the usual variance of a strength


@dataclass(frozen=True)
class Strength(Generic[Name]):
    name: Name
    strength: float
    lower: float
    upper: float
    votes: int
    win_rate: float
    group: int
    """Arms of different groups never met, even through others, and can't be compared."""


@dataclass(frozen=True)
class Ranking(Generic[Name]):
    arms: list[Strength[Name]]
    """The largest group first, and best first within each. Zero is a group's average arm."""
    groups: int
    swept: bool
    """Some arms won or lost every vote against the rest, so the prior sets how far apart."""


def gap(win_rate: float, votes: int) -> float:
    """The strength gap of two arms. A clean sweep counts one more vote, a tie, to stay finite."""
    least = 0.5 / (votes + 1)
    rate = min(max(win_rate, least), 1 - least)
    return math.log(rate / (1 - rate))


def rank(
    left: Sequence[Name],
    right: Sequence[Name],
    scores: ArrayLike,
    prompts: Sequence[Hashable] | None = None,
    *,
    rounds: int = 1000,
    seed: int = 0,
) -> Ranking[Name]:
    """Rank arms from one entry per vote; `scores` are the left arm's. Intervals are 95%.

    Votes on one prompt are resampled together. Without `prompts`, each vote stands alone.
    Raises `ArithmeticError` when a long chain of clean sweeps overflows the fit.
    """
    from scipy.sparse.csgraph import connected_components

    if not len(left):
        return Ranking([], 0, False)
    names, arms = _encode([*left, *right])
    first, second = arms.reshape(2, -1)
    won = np.asarray(scores, dtype=float)
    units = None if prompts is None else _encode(prompts)[1]
    wins = np.zeros((len(names), len(names)))
    np.add.at(wins, (first, second), won)
    np.add.at(wins, (second, first), 1 - won)
    played = (wins + wins.T).sum(axis=1)
    groups, group_of = connected_components(wins > 0, connection="weak")
    _, circle_of = connected_components(wins > 0, connection="strong")

    rng = np.random.default_rng(seed)
    ranked: list[Strength[Name]] = []
    for number, group in enumerate(np.argsort(-np.bincount(group_of), kind="stable"), start=1):
        members, own = np.flatnonzero(group_of == group), group_of[first] == group
        strengths, lower, upper = _fit_group(
            np.searchsorted(members, first[own]),
            np.searchsorted(members, second[own]),
            won[own],
            None if units is None else units[own],
            swept=np.ptp(circle_of[members]) > 0,
            rounds=rounds,
            rng=rng,
        )
        ranked += [
            Strength(
                name=names[arm],
                strength=float(strengths[place]),
                lower=float(min(lower[place], strengths[place])),
                upper=float(max(upper[place], strengths[place])),
                votes=round(played[arm]),
                win_rate=float(wins[arm].sum() / played[arm]),
                group=number,
            )
            for place, arm in sorted(enumerate(members), key=lambda pair: -strengths[pair[0]])
        ]
    return Ranking(ranked, groups, bool(circle_of.max() >= groups))


def _fit_group(
    first: Codes,
    second: Codes,
    won: Floats,
    prompts: Codes | None,
    *,
    swept: bool,
    rounds: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    from scipy.sparse import csr_array

    size = max(first.max(), second.max()) + 1
    pairs = np.minimum(first, second) * size + np.maximum(first, second)
    if prompts is None or not np.ptp(prompts):
        # Equal votes are drawn as one: a sum of exponential weights is a gamma weight.
        kinds = np.unique(won, return_inverse=True)[1] * size**2 + first * size + second
        _, units, shapes = np.unique(kinds, return_inverse=True, return_counts=True)
        share, repeats = 1 / shapes[units], 1.0
    else:
        labels, units = np.unique(prompts, return_inverse=True)
        # With few prompts, weights must vary more than exponentials to match the sample variance.
        shape = max(1 - 2 / labels.size, 1 / 3) if labels.size < 200 else 1.0
        shapes, share = np.full(labels.size, shape), np.full(won.size, 1 / shape)
        repeats = won.size / np.unique(units * size**2 + pairs).size
    cells = np.concatenate([first * size + second, second * size + first])
    table = csr_array(
        (np.concatenate([won * share, (1 - won) * share]), (cells, np.tile(units, 2))),
        shape=(size**2, shapes.size),
    )
    wins = (table @ shapes).reshape(size, size)
    met = wins + wins.T > 0
    opponents = met.sum(axis=1)
    prior = 0.5 * met / np.minimum.outer(opponents, opponents)
    strengths = _fit(wins + swept * repeats * prior, None, 1e-8)

    def redraw() -> Floats:
        counts = (table @ rng.standard_gamma(shapes)).reshape(size, size)
        # The floor keeps a draw of nearly zero from cutting the graph in two.
        counts[met] += repeats * np.maximum(rng.standard_gamma(prior[met]), prior[met] / 1000)
        return _fit(counts, strengths, size / 1000)

    fits = np.array([strengths, *(redraw() for _ in range(rounds))])
    fits -= np.average(fits, axis=1, weights=_weights_in_average(wins, strengths), keepdims=True)
    lower, upper = np.quantile(fits[1:], [0.025, 0.975], axis=0)
    return fits[0], lower, upper


def _weights_in_average(wins: Floats, strengths: Floats) -> Floats:
    """1 for a well-known arm, and less for one whose noise would move every other's strength.

    An arm's variance is that of its gap to the arm with most votes, by the Fisher information.
    """
    from scipy.special import expit

    played, chance = wins + wins.T, expit(np.subtract.outer(strengths, strengths))
    known = played * (chance * chance.T).clip(1e-9)
    votes = played.sum(axis=1)
    rest = np.arange(votes.size) != votes.argmax()
    information = np.diag(known.sum(axis=1)) - known
    variances = np.linalg.inv(information[np.ix_(rest, rest)]).diagonal()
    usual = np.quantile(variances, 0.5, weights=votes[rest], method="inverted_cdf")
    weights = np.ones(votes.size)
    weights[rest] = np.minimum(WELL_KNOWN * usual / variances, 1)
    return weights


def _fit(wins: Floats, start: Floats | None, tolerance: float) -> Floats:
    from choix import ilsr_pairwise_dense

    try:
        with np.errstate(invalid="raise", divide="raise", over="raise"):
            return ilsr_pairwise_dense(wins, initial_params=start, max_iter=1000, tol=tolerance)
    except (RuntimeError, ValueError, FloatingPointError) as error:
        raise ArithmeticError(
            "The strengths are too far apart to fit: too many models are linked only by clean"
            " sweeps."
        ) from error


def _encode(labels: Sequence[Name]) -> tuple[list[Name], Codes]:
    codes: dict[Name, int] = {}
    coded = np.array([codes.setdefault(label, len(codes)) for label in labels], dtype=np.intp)
    return list(codes), coded
