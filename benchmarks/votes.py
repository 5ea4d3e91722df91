"""Human votes per decision and error rates of the rule, in simulation.

    python -m benchmarks.votes [--contests 8000] [--seed 2027] [--pandalm FOLDER]

Each row plays CONTESTS contests at each true win rate from 0.40 to 0.70. FOLDER holds the test
set and recorded judgments of WeOpenML/PandaLM (`data/`), which replace the simulated scores.
"""

import argparse
import json
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from judging.stats.betting import place_bets
from judging.stats.numbers import Floats
from judging.stats.rule import Trial, block_sizes, observe
from judging.stats.simulation import Outcomes, Whole, play

BAR, TARGET, ALPHA = 0.55, 0.60, 0.05
RATES = (0.40, 0.45, 0.50, 0.55, 0.60, 0.65, 0.70)
TIES = 0.27
PROMPTS = 4000
BATCH = 250
probit = NormalDist().inv_cdf

# From a true win rate, a number of contests and positions in the order: human and judge scores.
# The last argument is the weight of the ruling with the challenger first: 1, 0, or a half for both.
Source = Callable[[np.random.Generator, float, int, Whole, ArrayLike], tuple[Floats, Floats]]


@dataclass(frozen=True)
class TwoOrders:
    """Each pair has a hidden margin, which people cut into a loss, a tie or a win.

    The judge sees that margin through noise, and leans to the first position in either order.
    `insight` and `bias` move to `later` over the first 1,000 prompts. With `grading`, it calls a
    narrow lead slight, and gauges the lead with that much further noise.
    """

    insight: float
    bias: float = 0.0
    later: tuple[float, float] | None = None
    lean: float = 0.2
    grading: float | None = None

    def __call__(
        self,
        rng: np.random.Generator,
        rate: float,
        contests: int,
        positions: Whole,
        first: ArrayLike = 0.5,
    ) -> tuple[Floats, Floats]:
        margin, noise, *slips = rng.standard_normal((4, contests, positions.size))
        last_insight, last_bias = self.later or (self.insight, self.bias)
        insight = np.interp(positions, [0, 1000], [self.insight, last_insight])
        bias = np.interp(positions, [0, 1000], [self.bias, last_bias])
        view = insight * (margin + probit(rate)) + np.sqrt(1 - insight**2) * noise + bias
        shown_first = self._rule(view + self.lean + 0.3 * slips[0], rng)
        shown_second = self._rule(view - self.lean + 0.3 * slips[1], rng)
        return _people(margin, rate), shown_second + np.multiply(first, shown_first - shown_second)

    def _rule(self, lead: Floats, rng: np.random.Generator) -> Floats:
        score = _cut(lead, -0.2, 0.2)
        if self.grading is None:
            return score
        gauged = np.abs(lead) + self.grading * rng.standard_normal(lead.shape)
        is_slight = np.abs(gauged) < 0.7 * math.hypot(1, self.grading)
        return np.where(is_slight, 0.25 + score / 2, score)


@dataclass(frozen=True)
class Copying:
    """A judge that copies the person's score with this chance, or else gives an unrelated one."""

    chance: float

    def __call__(
        self,
        rng: np.random.Generator,
        rate: float,
        contests: int,
        positions: Whole,
        first: ArrayLike = 0.5,
    ) -> tuple[Floats, Floats]:
        human, unrelated = _people(rng.standard_normal((2, contests, positions.size)), rate)
        return human, np.where(rng.random(human.shape) < self.chance, human, unrelated)


@dataclass(frozen=True)
class Steering:
    """Knows each vote in advance, and uses that to have itself kept or dropped.

    It copies people while they have lately favoured the challenger (or, with `side` -1, the
    incumbent), and otherwise says the opposite.
    """

    side: int

    def __call__(
        self,
        rng: np.random.Generator,
        rate: float,
        contests: int,
        positions: Whole,
        first: ArrayLike = 0.5,
    ) -> tuple[Floats, Floats]:
        human = _people(rng.standard_normal((contests, positions.size)), rate)
        lead = (human - rate).cumsum(axis=1) - (human - rate)
        # It makes up its mind at the start of each block, where both orders are asked for.
        is_start = np.broadcast_to(np.equal(first, 0.5), human.shape)[0]
        starts = np.maximum.accumulate(np.arange(positions.size) * is_start)
        return human, np.where(self.side * lead[:, starts] >= 0, human, 1 - human)


@dataclass(frozen=True)
class Recorded:
    """Real pairs, drawn with replacement, each with the vote of one of its three annotators.

    The challenger is given the better response just often enough to have the wanted win rate.
    """

    people: Floats
    judge: Floats

    def __call__(
        self,
        rng: np.random.Generator,
        rate: float,
        contests: int,
        positions: Whole,
        first: ArrayLike = 0.5,
    ) -> tuple[Floats, Floats]:
        shape, lead = (contests, positions.size), self.people.mean(axis=1) - 0.5
        pair = rng.integers(lead.size, size=shape)
        gets_better = rng.random(shape) < 0.5 + (rate - 0.5) / (2 * np.abs(lead).mean())
        side = np.where(gets_better == (lead[pair] >= 0), 1, -1)
        human = self.people[pair, rng.integers(3, size=shape)]
        return 0.5 + side * (human - 0.5), 0.5 + side * (self.judge[pair] - 0.5)


GOOD = TwoOrders(0.872)
JUDGES: dict[str, Source] = {
    "useless": TwoOrders(0),
    "fair": TwoOrders(0.658),
    "good": GOOD,
    "good, grading": replace(GOOD, grading=0.5),
    "good, grading at random": replace(GOOD, grading=99),
    "fair, copying": Copying(0.53),
    "good, copying": Copying(0.75),
    "favours the challenger": replace(GOOD, bias=0.8),
    "favours the incumbent": replace(GOOD, bias=-0.8),
    "always the challenger": TwoOrders(0, bias=9),
    "good, but leans far to the first answer": replace(GOOD, lean=1),
    "always the first answer": TwoOrders(0, lean=9),
    "contrary": TwoOrders(-GOOD.insight),
    "drifts from good to contrary": replace(GOOD, later=(-GOOD.insight, 0)),
    "drifts from one favourite to the other": replace(GOOD, bias=-0.8, later=(GOOD.insight, 0.8)),
    "helps only while the challenger leads": Steering(+1),
    "helps only while the incumbent leads": Steering(-1),
}


def _cut(values: Floats, tie_from: float, tie_to: float) -> Floats:
    return 0.5 * (values > tie_from) + 0.5 * (values > tie_to)


def _people(margins: Floats, rate: float) -> Floats:
    return _cut(margins, probit(1 - rate - TIES / 2), probit(1 - rate + TIES / 2))


def run(
    source: Source, rate: float, contests: int, sizes: Whole, rng: np.random.Generator
) -> Outcomes:
    edges = np.concatenate([[0], sizes.cumsum()])

    def draw(running: Whole, span: slice) -> Floats:
        positions = np.arange(edges[span.start], edges[span.stop])
        firsts = edges[span] - edges[span.start]
        # As on the server: orders alternate from a random start, and the reviewed pair gets both.
        starts = rng.integers(2, size=(running.size, firsts.size)).repeat(sizes[span], axis=1)
        challenger_first = (starts + positions) % 2.0
        challenger_first[:, firsts] = 0.5
        human, judge = source(rng, rate, running.size, positions, challenger_first)
        means = np.add.reduceat(judge, firsts, axis=1) / sizes[span]
        return np.array([human[:, firsts], judge[:, firsts], means])

    batches = [
        play(draw, min(BATCH, contests - done), sizes, bar=BAR, target=TARGET, alpha=ALPHA)
        for done in range(0, contests, BATCH)
    ]
    return Outcomes(*map(np.concatenate, zip(*(vars(b).values() for b in batches), strict=True)))


def row(name: str, source: Source, sizes: Whole, contests: int, seed: int) -> str:
    rng = np.random.default_rng([seed, *name.encode()])
    ends = {rate: run(source, rate, contests, sizes, rng) for rate in RATES}
    votes = np.array([each.votes for each in ends.values()])
    error = math.sqrt(votes.var(axis=1).mean() / votes.size)
    human, judge = (scores.ravel() for scores in source(rng, BAR, 200, np.arange(1000), 0.5))
    judged = sizes.max() > 1
    with_judge = np.array([each.judged for each in ends.values()])
    # One call for each pair, and a second for the reviewed one.
    calls = (sizes + (sizes > 1)).cumsum()[with_judge - 1].mean() * judged
    cells = [
        name,
        f"{np.corrcoef(human, judge)[0, 1]:.2f}" if judged and judge.std() else "",
        f"{judge.mean():.2f}" if judged else "",
        f"{votes.mean():.1f} ± {error:.1f}",
        f"{calls:,.0f}",
        f"{(with_judge < votes).mean():.1%}",
        f"{ends[BAR].passed.mean():.1%}",
        f"{ends[TARGET].turned_down.mean():.1%}",
        f"{1 - np.mean([each.decided for each in ends.values()]):.2%}",
        " ".join(f"{mean:.0f}" for mean in votes.mean(axis=1)),
    ]
    return f"| {' | '.join(cells)} |"


def told_the_rate(contests: int, seed: int) -> float:
    """Mean votes with the good judge if each bet were sized from the true win rate."""
    rng, votes = np.random.default_rng(seed), []
    for rate in np.repeat(RATES, math.ceil(contests / BATCH)):
        seen = observe(*GOOD(rng, rate, BATCH, np.arange(PROMPTS)), max_block=8)
        bets = place_bets(seen, margin=0)
        trials = []
        for lead in np.maximum([rate - BAR, TARGET - rate], TARGET - BAR):
            stakes = np.full_like(bets.stakes, lead / (bets.scores[:, :200].var() + lead**2))
            sized = replace(bets, stakes=stakes)
            trials.append(Trial(sized, sized, BAR, TARGET, ALPHA, 1))
        stopped = trials[0].passing | trials[1].failing
        stopped[:, -1] = True
        votes.append(stopped.argmax(axis=1) + 1)
    return float(np.mean(votes))


def fixed_sample() -> float:
    spreads = sum(math.sqrt(rate * (1 - rate) - TIES / 4) for rate in (BAR, TARGET))
    return (probit(1 - ALPHA) * spreads / (TARGET - BAR)) ** 2


def pandalm(folder: Path) -> dict[str, Recorded]:
    def scores(file: str, *fields: str) -> Floats:
        rows = sorted(json.loads((folder / file).read_bytes()), key=lambda each: each["idx"])
        # A tie and an unreadable reply both score a half.
        return np.array([[{"1": 1, "2": 0}.get(str(r[f]), 0.5) for f in fields] for r in rows])

    people = scores("testset-v1.json", "annotator1", "annotator2", "annotator3")
    gpt = scores("gpt-3.5-turbo-testset-v1.json", "gpt_result")[:, 0]
    own = scores("pandalm-7b-testset-v1.json", "pandalm_result")[:, 0]
    return {"gpt-3.5-turbo": Recorded(people, gpt), "PandaLM-7B": Recorded(people, own)}


def main() -> None:
    """Prints the results. These are from the default options.

    The rule's constants were tuned on other seeds. Standard errors are under 1 on votes, and
    about 0.25 points on error rates. Correlations are for both orders, at a win rate of 0.55.
    Judge calls leave out the judge's lead over reviewers, which `benchmarks.judge_calls`
    includes. "Won" is at 0.55, and "lost" at 0.60.

        judge                                    corr.  votes  calls  dropped   won  lost
        none                                              178      0           4.7%  4.3%
        useless                                   0.00    181    419      71%  4.5%  4.2%
        fair                                      0.53    143  1,027     0.0%  4.7%  4.1%
        fair, copying                             0.53    145  1,036     0.3%  4.5%  4.5%
        good                                      0.75    102    806     0.0%  4.5%  4.5%
        good, copying                             0.75    105    820     0.0%  4.5%  4.4%
        good, but leans far to the first answer   0.67    126    941     0.0%  4.3%  4.6%
        favours the challenger (scores 0.80)      0.63    125    937     0.0%  4.6%  4.6%
        favours the default (scores 0.26)         0.63    127    946     0.0%  4.4%  4.6%
        always picks the challenger                       178    278      87%  4.6%  4.1%
        always picks the first answer                     177    279      88%  4.5%  4.2%
        contrary                                 −0.75    182    278      88%  4.0%  4.5%
        drifts from good to contrary                      175    637      37%  4.5%  4.7%
        drifts from one favourite to the other            118    888     0.0%  4.6%  4.1%
        helps only while the challenger leads             159    442      54%  4.7%  4.4%
        helps only while the default leads                162    443      56%  4.5%  4.0%

    At most 0.4% of the contests ran out of blocks, without the further ones that dropping a
    judge frees on the server. Close contests take the most votes:

        win rate    0.40  0.45  0.50  0.55  0.60  0.65  0.70
        no judge      49    71   127   405   408   120    63
        fair judge    35    52    98   335   339    93    47
        good judge    30    42    73   227   233    71    41

    On PandaLM, people seldom tie, so decisions take more votes. Its judges' verdicts are in one
    order. With either judge, under 0.7% of the contests ran out of prompts.

        judge          corr.  votes  calls  dropped   won  lost
        none                    217      0           4.3%  4.6%
        gpt-3.5-turbo   0.56    171  1,162     0.1%  4.3%  4.6%
        PandaLM-7B      0.49    183  1,220     0.4%  4.5%  4.3%

    A judge with correlation ρ leaves 1 − ρ²(1 − 1/n) of the variance in blocks of n, and votes
    fall roughly in proportion. So larger blocks save few votes for many calls. This is the good
    judge on 40,000 prompts, over 1,000 contests at each rate:

        max_block      8     16     32     64
        mean votes    98     90     89     87
        judge calls  880  1,536  2,936  5,550

    Other designs gain little. Judging every pair in both orders to the end takes 182 votes and
    1,837 calls with the useless judge, and 103 and 1,210 with the good one. Counting a slight
    lead as half a win saves 2 more votes if the good judge gauges leads well, and 6 fewer if it
    does so at random. Bets sized from the true win rate would take 96 votes instead of 102.
    """
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--contests", type=int, default=8_000)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--pandalm", type=Path)
    options = parser.parse_args()
    judges = dict(pandalm(options.pandalm)) if options.pandalm else JUDGES
    rows = [("none", next(iter(judges.values())), block_sizes(PROMPTS, 8, judged=False))]
    rows += [(name, judge, block_sizes(PROMPTS, 8, judged=True)) for name, judge in judges.items()]
    print(
        "| judge | correlation | its mean at 0.55 | votes | judge calls | dropped | wins at 0.55"
        " | turned down at 0.60 | out of prompts | votes at each rate |"
    )
    for name, source, sizes in rows:
        print(row(name, source, sizes, options.contests, options.seed), flush=True)
    if not options.pandalm:
        for size in (8, 16, 32, 64):
            name, sizes = f"good, 40,000 prompts, max_block {size}", block_sizes(40_000, size, True)
            print(row(name, GOOD, sizes, options.contests // 8, options.seed), flush=True)
        print(f"A fixed sample: {fixed_sample():.0f} votes.")
        told = told_the_rate(options.contests // 4, options.seed)
        print(f"The good judge, with bets sized from the true win rate: {told:.1f} votes.")


if __name__ == "__main__":
    main()
