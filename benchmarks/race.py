"""A race of eight challengers beside a full test for each, in simulation.

    python -m benchmarks.race [--races 2000] [--seed 2027]

True win rates are drawn from N(0.52, 0.08). The judge's bias for each challenger has a standard
deviation of about 0.04 in win rate. Both ways of testing see the same scores.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.votes import ALPHA, BAR, TARGET, TwoOrders
from judging.stats import race
from judging.stats.betting import Observations
from judging.stats.judge_worth import blocks_until_dropped, without_judge_after
from judging.stats.numbers import Floats
from judging.stats.race_simulation import play_races
from judging.stats.rule import observe, trials_for
from judging.stats.simulation import Whole, first_crossing

CHALLENGERS, MAX_BLOCK, BATCH = 8, 8, 25
FAIR = TwoOrders(0.77)  # one ruling has a correlation of 0.6 with people
BIAS = 0.1  # on the scale of the judge's hidden margin


@dataclass(frozen=True)
class Scenario:
    judge: TwoOrders | None = FAIR
    prompts: int = 4000
    rates: tuple[float, ...] | None = None


SCENARIOS = {
    "a fair judge": Scenario(),
    "no judge": Scenario(None),
    "a useless judge": Scenario(TwoOrders(0)),
    "500 prompts": Scenario(prompts=500),
    "one at 0.60, seven at 0.50": Scenario(rates=(0.6, *[0.5] * 7)),
    "all at the bar": Scenario(rates=(BAR,) * CHALLENGERS),
}


def scores(scenario: Scenario, rates: Floats, rng: np.random.Generator) -> Floats:
    """People's, and the judge's in an order drawn at random, by race, challenger and prompt."""
    judge, positions = scenario.judge or FAIR, np.arange(scenario.prompts)
    firsts = rng.integers(2, size=(rates.size, positions.size))
    drawn = [
        replace(judge, bias=rng.normal(0, BIAS))(rng, rate, 1, positions, first)
        for rate, first in zip(rates.flat, firsts, strict=True)
    ]
    return np.moveaxis(drawn, 1, 0).reshape(2, *rates.shape, -1)


def observed(scenario: Scenario, human: Floats, judge: Floats) -> Observations:
    seen = observe(human, judge if scenario.judge else None, MAX_BLOCK)
    return without_judge_after(seen, blocks_until_dropped(seen))


def judge_calls(seen: Observations, votes: Whole) -> Floats:
    """One for each pair of a block that people reached, and a second for the reviewed pair."""
    if seen.judge is None:
        return np.zeros(len(votes))
    sizes = np.asarray(seen.block_size)
    calls = np.where(sizes[..., :1] > 1, (sizes + 1) * (sizes > 1), 1)
    return (calls * (np.arange(sizes.shape[-1]) < votes[..., None])).sum(axis=(-1, -2))


def raced(scenario: Scenario, human: Floats, judge: Floats) -> list[Floats]:
    """By race: the votes, the judge calls and the winner."""
    screened = race.screened_draws(scenario.prompts) if scenario.judge else 0
    means = judge[..., :screened].mean(axis=-1) if screened else np.zeros(human.shape[:2])
    seen = observed(scenario, human[..., screened:], judge[..., screened:])
    ends = play_races(seen, means, bar=BAR, target=TARGET, alpha=ALPHA)
    calls = CHALLENGERS * screened + judge_calls(seen, ends.votes)
    return [ends.votes.sum(axis=-1), calls, ends.winner]


def tested_apart(scenario: Scenario, human: Floats, judge: Floats) -> list[Floats]:
    """The same, where the winner is the one with the highest estimate among those that passed."""
    seen = observed(scenario, human, judge)
    (trial,) = trials_for(seen, BAR, TARGET, ALPHA, CHALLENGERS)
    passes_at = first_crossing(trial.passing, never=trial.votes + 1)
    votes = np.minimum(passes_at, first_crossing(trial.failing, never=trial.votes))
    estimates = np.take_along_axis(trial.for_win.estimates(), votes[..., None] - 1, -1)[..., 0]
    passed = votes == passes_at
    winner = np.where(passed.any(axis=-1), np.where(passed, estimates, 0).argmax(axis=-1), -1)
    return [votes.sum(axis=-1), judge_calls(seen, votes), winner]


def cells(rates: Floats, votes: Floats, judged: Floats, winner: Whole) -> list[str]:
    best, chosen = rates.max(axis=-1), rates[np.arange(len(rates)), winner]
    has_won, could_win = winner >= 0, best >= TARGET
    return [
        f"{votes.mean():,.0f} ± {votes.std() / np.sqrt(votes.size):.0f}",
        f"{has_won[could_win].mean():.1%}" if could_win.any() else "",
        f"{(best - chosen)[has_won].mean():.3f}" if could_win.any() else "",
        f"{(has_won & (chosen <= BAR)).mean():.1%}",
        f"{judged.mean():,.0f}",
    ]


def main() -> None:
    """Prints the results. docs/method.md has the main ones, and these are the rest.

    They are from `--races 1000`. Each cell has the race's figure, then that of full tests.
    "Shortfall" is how far the chosen one's win rate is under the best. The means of votes have
    a standard error of about 3% or less.

        scenario            votes        finds a winner  shortfall      wrong        judge calls
        a fair judge                                     0.005 / 0.004               3,917 / 10,501
        no judge                                         0.013 / 0.004
        a useless judge     484 / 2,399  89.6% / 99.5%   0.015 / 0.004  0.1% / 0.0%  2,997 / 3,553
        500 prompts         343 / 1,589  88.4% / 91.4%   0.006 / 0.004  0.0% / 0.0%  1,143 / 1,589
        only one at 0.60                                                             4,580 / 8,449
        all at the bar                                                               8,289 / 16,741
    """
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--races", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    print(
        "| scenario | way | votes | finds a winner | chosen, under the best | wrong promotions"
        " | judge calls |"
    )
    for name, scenario in SCENARIOS.items():
        rng = np.random.default_rng([options.seed, *name.encode()])
        rates = rng.normal(0.52, 0.08, (options.races, CHALLENGERS)).clip(0.2, 0.8)
        rates[:] = scenario.rates or rates
        played: dict[str, list[list[Floats]]] = {"race": [], "apart": []}
        for start in range(0, options.races, BATCH):
            human, judge = scores(scenario, rates[start : start + BATCH], rng)
            played["race"].append(raced(scenario, human, judge))
            played["apart"].append(tested_apart(scenario, human, judge))
        for way, batches in played.items():
            votes, judged, winner = np.concatenate(batches, axis=-1)
            row = [name, way, *cells(rates, votes, judged, winner.astype(int))]
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
