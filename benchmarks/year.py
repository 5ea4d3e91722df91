"""A simulated year of new models: a watch, beside testing each newcomer in full.

    python -m benchmarks.year [--years 200] [--seed 2027]

A year has 26 new models, 6 price cuts, and 2 silent changes that make the default worse. A model's
win rate against January's default is drawn from about N(0.52, 0.08), and its price from a
log-normal around that default's. People and the judge are those of `benchmarks.race`. Both ways
meet the same year, and the team confirms whatever the watch suggests. Of the gates, only the cost
veto is played.

An answer or a judgment costs about half a cent. *Behind* is how far the best model on offer would
beat the default, in points of win rate, averaged over the days. Some of those models are vetoed on
cost for both teams. Standard errors are about 5% of the full votes, 8% of the watch's, and 0.3
points.

docs/watch.md has the years in which models improve, with a fair judge (2.7 messages a year) and
with a weak one (8.2). In the others, each pair is for testing in full and for the watch:

    year                   votes        dollars    behind     messages
    models don't improve   1,914, 457   214, 155   6.0, 7.3   2.3
    a close field          3,140, 686   321, 184   5.7, 6.9   3.1
    with the cost route    1,952, 505   195, 153   8.1, 8.5   2.8
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from benchmarks.race import BIAS, FAIR, Scenario, judge_calls, observed
from benchmarks.votes import ALPHA, BAR, TARGET, TwoOrders
from judging.stats import rule, screening, stages
from reviews.policy import Policy

POLICY = Policy()
DAYS, NEWCOMERS, CUTS, SILENT_CHANGES, PROMPTS = 364, 26, 6, 2, 4000
CUT, SILENT_DROP = 0.5, 0.4  # of the price; in log odds, which is ten points of win rate
CEILING = 3  # times the price of January's default
ANSWER_USD, JUDGMENT_USD = 0.005, 0.005  # the first at that price
RECHECK_CALLS, DAYS_TO_NOTICE, VOTES_A_DAY = 30, 3, 100


@dataclass(frozen=True)
class World:
    spread: float = 0.32  # of the newcomers' strengths, in log odds
    progress: float = 0.4  # of their mean, over the year
    judge: TwoOrders = FAIR
    correlation: float = 0.6  # of the judge with people, which earlier votes have shown
    cost_route: bool = False  # whether the team also switches to save money


WORLDS = {
    "models improve": World(),
    "models don't improve": World(progress=0),
    "a close field": World(spread=0.16),
    "with the cost route": World(cost_route=True),
    "a weak judge": World(judge=TwoOrders(0.4), correlation=0.3),
}


@dataclass(eq=False)
class Model:
    strength: float
    price: float
    judge_bias: float


@dataclass
class Team:
    """It tests each newcomer in full, and again after a price cut if that could change things."""

    world: World
    rng: np.random.Generator
    default: Model
    votes: int = 0
    usd: float = 0
    messages: int = 0
    switches: list[tuple[float, Model]] = field(default_factory=list)  # from which day
    tested: set[tuple[Model, Model, bool]] = field(default_factory=set)

    def meet(self, day: int, model: Model) -> None:
        self.evaluate(day, model)

    def after_silent_change(self, day: int) -> None:
        """Nobody notices."""

    def could_replace(self, model: Model) -> bool:
        return model is not self.default and model.price <= POLICY.cost_ratio * self.default.price

    def is_cheap(self, model: Model) -> bool:
        is_cheaper = model.price <= POLICY.cost_route_ratio * self.default.price
        return self.world.cost_route and is_cheaper

    def scores(self, model: Model, prompts: int, first: object) -> tuple[np.ndarray, np.ndarray]:
        judge = replace(self.world.judge, bias=model.judge_bias)
        rate = expit(model.strength - self.default.strength)
        human, judged = judge(self.rng, rate, 1, np.arange(prompts), first)
        return human[0], judged[0]

    def evaluate(self, day: int, model: Model) -> None:
        contest = (model, self.default, self.is_cheap(model))
        if not self.could_replace(model) or contest in self.tested:
            return
        self.tested.add(contest)
        human, judged = self.scores(model, PROMPTS, self.rng.integers(2, size=PROMPTS))
        seen = observed(Scenario(), human[None], judged[None])
        result = rule.replay(human, judged, BAR, TARGET, ALPHA, cost_route=self.is_cheap(model))
        won = result.preference in ("win", "no_worse")
        prompts = np.asarray(seen.block_size).ravel()[: result.votes].sum()
        sample = stages.FEWEST_TO_PASS if won else stages.STAGES[2]
        answers = max(prompts, sample) + (POLICY.repeats - 1) * sample
        self.votes += result.votes
        self.usd += answers * ANSWER_USD * (model.price + self.default.price)
        self.usd += judge_calls(seen, np.array([[result.votes]]))[0] * JUDGMENT_USD
        if won:
            self.default = model
            self.switches.append((day + result.votes / VOTES_A_DAY + POLICY.latency_days, model))


@dataclass
class WatchingTeam(Team):
    """It has the judge screen each, and the default rechecked daily."""

    screened: dict[Model, float] = field(default_factory=dict)
    answered: set[Model] = field(default_factory=set)  # the defaults whose answers are stored

    def __post_init__(self) -> None:
        self.usd += DAYS * RECHECK_CALLS * ANSWER_USD

    def meet(self, day: int, model: Model) -> None:
        if self.could_replace(model) and self.screen(model):
            self.messages += 1
            self.evaluate(day + 1, model)

    def after_silent_change(self, day: int) -> None:
        self.answered.discard(self.default)
        self.tested.clear()
        close = [model for model, rate in self.screened.items() if rate >= screening.WAS_CLOSE]
        for model in sorted(close, key=self.screened.__getitem__, reverse=True):
            self.meet(day + DAYS_TO_NOTICE, model)

    def screen(self, model: Model) -> bool:
        _, judged = self.scores(model, screening.MOST_PROMPTS, first=0.5)
        cheap, cutoff = self.is_cheap(model), screening.cutoff(TARGET, self.world.correlation)
        terms = screening.terms(cutoff) | {"cost_route": cheap, "fewest": screening.FEWEST_PAIRS}
        lengths = np.ones((2, judged.size))
        seen = rule.observe(judged, None, 1)
        result = rule.decide_by_judge(seen, *lengths, complete=True, **terms)
        pairs = min(result.votes + 50, screening.MOST_PROMPTS)  # the judge works that far ahead
        self.usd += pairs * (model.price * ANSWER_USD + 2 * JUDGMENT_USD)
        if self.default not in self.answered:
            self.answered.add(self.default)
            self.usd += screening.MOST_PROMPTS * self.default.price * ANSWER_USD
        self.screened[model] = result.estimate
        return bool(screening.promise(result.estimate, cutoff, clearly_cheaper=cheap))


def live_a_year(world: World, seed: list[int], kind: Callable[..., Team]) -> list[float]:
    """The votes, dollars and messages; how far the default trailed the best, and its mean price."""
    rng, of_votes = np.random.default_rng(seed).spawn(2)
    models = [Model(0, 1, 0)]
    team = kind(world, of_votes, models[0], switches=[(0, models[0])])
    cuts = rng.choice(range(30, DAYS), CUTS, replace=False)
    changes = rng.choice(DAYS, SILENT_CHANGES, replace=False)
    trailing, prices = [], []
    for day in range(DAYS):
        if day % (DAYS // NEWCOMERS) == 0:
            strength = rng.normal(0.08 + world.progress * day / DAYS, world.spread)
            models.append(Model(strength, rng.lognormal(0, 0.3), rng.normal(0, BIAS)))
            team.meet(day, models[-1])
        if day in cuts:
            model = models[rng.integers(len(models))]
            model.price *= CUT
            team.meet(day, model)
        in_use = [model for since, model in team.switches if since <= day][-1]
        if day in changes:
            in_use.strength -= SILENT_DROP
            team.after_silent_change(day)
        best = max(model.strength for model in models if model.price <= CEILING)
        trailing.append(expit(best - in_use.strength) - 0.5)
        prices.append(in_use.price)
    return [team.votes, team.usd, team.messages, np.mean(trailing), np.mean(prices)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    print("| world | way | votes | dollars | messages | points behind the best | price |")
    for name, world in WORLDS.items():
        for way, kind in {"each in full": Team, "watch": WatchingTeam}.items():
            seeds = ([options.seed, year] for year in range(options.years))
            years = np.array([live_a_year(world, seed, kind) for seed in seeds])
            votes, usd, messages, behind, price = years.mean(axis=0)
            error = years.std(axis=0) / np.sqrt(options.years)
            print(
                f"| {name} | {way} | {votes:,.0f} ± {error[0]:.0f} | {usd:,.0f} | {messages:.1f}"
                f" | {100 * behind:.1f} ± {100 * error[3]:.1f} | {price:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
