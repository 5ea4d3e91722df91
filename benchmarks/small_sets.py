"""How often a small set decides, and what `unseat check` lets through, in simulation.

python -m benchmarks.small_sets [--contests 8000] [--seed 2027]
"""

import argparse
import math

import numpy as np

from benchmarks.votes import ALPHA, BAR, RATES, TARGET, TIES
from judging.stats.numbers import Floats
from judging.stats.overall import overall_rate
from judging.stats.planning import REPEAT_CORRELATION
from judging.stats.rule import Observations, decide, expected_remaining
from judging.stats.simulation import Outcomes, play

SIZES = (50, 100, 200, 500)
MAX_DROP = 0.15


def scores(rng: np.random.Generator, rate: float, shape: tuple[int, ...], repeats: int) -> Floats:
    """Each prompt's mean over its repeats, which take the prompt's score or one of their own."""
    chances = [1 - rate - TIES / 2, TIES, rate - TIES / 2]
    prompts, *own = rng.choice([0, 0.5, 1], (repeats + 1, *shape), p=chances)
    alike = rng.random((repeats, *shape)) < math.sqrt(REPEAT_CORRELATION)
    return np.where(alike, prompts, own).mean(axis=0)


def contests_of(human: Floats, deadline: bool) -> Outcomes:
    contests, prompts = human.shape
    return play(
        lambda running, span: np.array([human[running, span]] * 3),
        contests,
        np.ones(prompts, np.intp),
        remaining=None if deadline else np.full(prompts, np.inf),
        bar=BAR,
        target=TARGET,
        alpha=ALPHA,
    )


def cell(rng: np.random.Generator, shape: tuple[int, int], repeats: int, deadline: bool) -> str:
    ends = {rate: contests_of(scores(rng, rate, shape, repeats), deadline) for rate in RATES}
    undecided = 1 - np.mean([each.decided for each in ends.values()])
    votes = repeats * np.mean([each.votes for each in ends.values()])
    errors = f"{ends[BAR].passed.mean():.1%}, {ends[TARGET].turned_down.mean():.1%}"
    return f"{undecided:.1%}, {votes:.0f} votes (errors {errors})"


def check_exit(human: Floats, differ: Floats) -> int:
    """As far as the win rate goes. `differ` marks the prompts whose answers are not identical."""
    counted = np.flatnonzero(differ)
    seen = Observations(human[counted], remaining=expected_remaining(counted, [human.size]))
    result = decide(seen, complete=True, bar=0.45, target=0.5, alpha=ALPHA)
    if result.preference != "exhausted":
        return 0 if result.preference == "win" else 10
    identical = human.size - counted.size
    overall = overall_rate(seen, result.estimate, np.ones(counted.size), identical, 1 - ALPHA)
    return 0 if overall.lower >= 0.5 - MAX_DROP and overall.upper >= 0.5 else 11


def main() -> None:
    """Prints the results. These are from the default options.

    There are 27% ties, and a prompt's repeats are correlated 0.31. Errors were 3.2 to 4.6% each
    way. Each cell has the share of inconclusive contests, and the mean votes.

        prompts  no deadline   with it  and each of 3 repeats
        50           78%, 47   46%, 42               34%, 116
        100          44%, 77   29%, 69               18%, 178
        200         23%, 108  16%, 102                9%, 239
        500          9%, 152   6%, 148                1%, 300

    Each row below is 1,000 checks at the default `--max-drop`, without the gates.

        prompts  win rate  passes  regression  too few to tell
        20           0.50     74%          2%              25%
        20           0.35      5%         49%              45%
        20           0.30    0.8%         78%              22%
        50           0.50     95%          3%               2%
        50           0.35      3%         94%               4%
        50           0.30    0.0%       99.8%             0.2%
    """
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--contests", type=int, default=8_000)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    print("| prompts | no deadline | with it | and a vote on each of 3 repeats |")
    for prompts in SIZES:
        ways = [(1, False), (1, True), (3, True)]
        cells = [cell(rng, (options.contests, prompts), *way) for way in ways]
        print(f"| {prompts} | {' | '.join(cells)} |", flush=True)
    print("| check: prompts | identical | win rate where they differ | exits 0 | 10 | 11 |")
    cases = [(n, 0.0, rate) for n in (20, 50, 100) for rate in (0.5, 0.35, 0.3)]
    for prompts, identical, rate in [*cases, (50, 0.5, 0.5), (50, 0.5, 0.2)]:
        shape = (options.contests // 8, prompts)
        drawn = zip(scores(rng, rate, shape, 3), rng.random(shape) >= identical, strict=True)
        exits = np.array([check_exit(*each) for each in drawn])
        shares = " | ".join(f"{np.mean(exits == code):.1%}" for code in (0, 10, 11))
        print(f"| {prompts} | {identical:.0%} | {rate:.2f} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
