"""How often the gates veto a challenger that is no worse, and how often they catch one that is.

    python -m benchmarks.gates [--contests 2000] [--seed 2027]

Arms, providers and votes are simulated. The rules are the server's own, at the default policy.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from judging.stats import categories, costs, replay, spells, stages, vetoes
from judging.stats.numbers import Floats
from judging.stats.quantiles import Timings
from judging.stats.stages import Early, Stage
from judging.stats.vetoes import Finding
from reviews.policy import Policy

RULES = Policy()
SIZES = (50, 100, 500)
PROBE_SIZES = (200, 100, 200, 200, 180)
BURSTS = 84
CATEGORIES = 12  # the k-th has 1/k of the first one's traffic
TIES = 0.27
WIN_RATE = 0.75  # in the three largest categories, which makes 0.65 over all
SPELL_SLOWS_BY, SPELL_ERRORS = 3, 0.5
RUNAWAY_COST = 130  # a hundred times the mean of the usual answers
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Arm:
    """A model at its provider. The first six fields are shares of its answers or calls."""

    failing: float
    refusing: float
    failing_checks: float
    failing_probes: float
    errors: float
    in_spells: float
    spread: float
    """The standard deviation of the logarithm of its times, and of its answers' lengths."""
    slowness: float = 1
    price: float = 1
    refusing_one_category: float = 0
    failing_one_probe: float = 0
    running_away: float = 0


QUIET = Arm(0.005, 0.005, 0.03, 0.02, errors=0.002, in_spells=0, spread=0.25)
NOISY = Arm(0.05, 0.05, 0.20, 0.15, errors=0.03, in_spells=0.05, spread=0.6)
Arms = tuple[Arm, Arm]  # the challenger and the incumbent


def strikes(rng: Generator, rates: list[float], prompts: int, repeats: int) -> Flags:
    """Which answers of each arm go wrong. An arm's repeats mostly agree; the arms seldom do."""
    shared = rng.standard_normal((prompts, 1))
    own, luck = rng.standard_normal((2, prompts, 1)), rng.standard_normal((2, prompts, repeats))
    trouble = np.sqrt(0.2) * shared + np.sqrt(0.6) * own + np.sqrt(0.2) * luck
    cuts = [NormalDist().inv_cdf(rate) if rate else -np.inf for rate in rates]
    return np.asarray(trouble < np.reshape(cuts, (2, 1, 1)))


def draw_categories(rng: Generator, prompts: int) -> NDArray[np.int64]:
    traffic = 1 / np.arange(1, CATEGORIES + 1)
    return rng.choice(CATEGORIES, prompts, p=traffic / traffic.sum())


def shares(bad: Flags) -> vetoes.Shares:
    ours, theirs = bad.mean(axis=2)
    return ours, theirs


class Sample:
    """Both arms' answers to the whole sample, for the gates to read a stage at a time."""

    def __init__(self, rng: Generator, arms: Arms, prompts: int) -> None:
        self.category = draw_categories(rng, prompts)
        self.failed, refused, wrong, shunned = (
            strikes(rng, [getattr(arm, name) for arm in arms], prompts, RULES.repeats)
            for name in ("failing", "refusing", "failing_checks", "refusing_one_category")
        )
        self.unanswered = self.failed | refused | (shunned & (self.category == 2)[:, None])
        self.unaccepted = self.unanswered | wrong
        length, shape = rng.lognormal(0, 0.7, (prompts, 1)), (prompts, RULES.repeats)
        self.foretold = stages.foretells_veto(arms[0].price / arms[1].price, RULES.cost_ratio)
        self.cost = []
        for arm in arms:
            runs_away = rng.random((prompts, 1)) < arm.running_away
            usual = arm.price * length * rng.lognormal(0, arm.spread, shape)
            self.cost.append(np.where(runs_away, arm.price * RUNAWAY_COST, usual).sum(axis=1))

    def last(self, draws: int) -> dict[str, bool]:
        failures = [
            vetoes.failures(shares(self.failed[:, :draws]), RULES.failure_tolerance),
            *vetoes.category_failures(
                self._by_category(draws), RULES.category_failure_tolerance
            ).values(),
        ]
        rejected = vetoes.acceptance(shares(self.unaccepted[:, :draws]), RULES.acceptance_tolerance)
        return {
            "failures": any(ruling.finding is Finding.VETO for ruling in failures),
            "acceptance": rejected.finding is Finding.VETO,
            "cost": vetoes.dearer(*self._spending(draws), RULES.cost_ratio) is Finding.VETO,
        }

    def early(self, stage: Stage) -> dict[str, Early]:
        wholes, draws = Counter(map(str, self.category)), stage.draws
        overall = stages.more_often(shares(self.failed[:, :draws]), RULES.failure_tolerance, stage)
        by_category = stages.in_each(
            self._by_category(draws),
            wholes,
            RULES.category_failure_tolerance,
            vetoes.CATEGORY_FAILURES_RISK,
        )
        rejected, limits = self.unaccepted[:, :draws], (RULES.cost_ratio, RULES.cost_route_ratio)
        return {
            "failures": stages.together([overall, *by_category.values()]),
            "acceptance": stages.more_often(shares(rejected), RULES.acceptance_tolerance, stage),
            "cost": stages.dearer(*self._spending(draws), *limits, stage, self.foretold),
        }

    def _by_category(self, draws: int) -> dict[str, vetoes.Shares]:
        category, unanswered = self.category[:draws], self.unanswered[:, :draws]
        return {str(k): shares(unanswered[:, category == k]) for k in np.unique(category)}

    def _spending(self, draws: int) -> tuple[costs.Spending, costs.Spending]:
        ours, theirs = (
            costs.Spending(cost[:draws], (~bad[:draws]).sum(axis=1))
            for cost, bad in zip(self.cost, self.unaccepted, strict=True)
        )
        return ours, theirs


def in_stages(parts: "list[Sample | Calls]", prompts: int) -> tuple[dict[str, bool], int]:
    """Which gates veto, and how many draws were answered."""
    draws = stages.after(0, prompts)
    while draws < prompts:
        stage = Stage(draws, prompts)
        found = {gate: said for part in parts for gate, said in part.early(stage).items()}
        if Early.VETO in found.values():
            return {gate: said is Early.VETO for gate, said in found.items()}, draws
        if draws >= stages.FEWEST_TO_PASS and stages.together(found.values()) is Early.CLEAR:
            break
        draws = stages.after(draws, prompts)
    return {gate: veto for part in parts for gate, veto in part.last(draws).items()}, draws


def probes_gate(rng: Generator, arms: Arms) -> tuple[bool, float]:
    """Whether it vetoes, and the share of the probes that was answered."""
    faults, wholes = {}, {str(probe): size for probe, size in enumerate(PROBE_SIZES)}
    for probe, size in wholes.items():
        rates = [arm.failing_probes + arm.failing_one_probe * (probe == "0") for arm in arms]
        faults[probe] = strikes(rng, rates, size, 1)
    asked = dict.fromkeys(wholes, stages.next_share(0))
    while True:
        seen = {
            name: shares(faults[name][:, : round(asked[name] * n)]) for name, n in wholes.items()
        }
        found = stages.in_each(seen, wholes, RULES.probe_tolerance, vetoes.PROBES_RISK)
        growing = [name for name in asked if asked[name] < 1 and found[name] is Early.OPEN]
        if Early.VETO in found.values() or not growing:
            break
        asked |= {name: stages.next_share(asked[name]) for name in growing}
    rulings = vetoes.probes(seen, RULES.probe_tolerance).values()
    made = sum(asked[name] * size for name, size in wholes.items()) / sum(PROBE_SIZES)
    return any(ruling.finding is Finding.VETO for ruling in rulings), made


def spells_in_run(rng: Generator, share: float, calls: int) -> Flags:
    """Spells of random length, a tenth of the run on average, that may begin before it."""
    moments = np.arange(calls) / calls
    count = rng.poisson(2 * share / 0.1)
    starts, lengths = rng.uniform(-1, 1, (count, 1)), rng.exponential(0.1, (count, 1))
    return np.asarray(((starts <= moments) & (moments < starts + lengths)).any(axis=0))


class Calls:
    """The timings of a run's own calls or, with no `prompts`, of a week's bursts."""

    LIMITS = [
        (vetoes.CLEARLY_SLOWER, RULES.ttft_tolerance_ms),
        (RULES.total_time_ratio, RULES.total_time_tolerance_ms),
    ]

    def __init__(self, rng: Generator, arms: Arms, prompts: int | None) -> None:
        self.bursts = np.arange(BURSTS).repeat(RULES.latency_concurrency)
        if prompts:
            length = rng.lognormal(0, 0.5, prompts).repeat(RULES.repeats)
        else:
            length = rng.lognormal(0, 0.5, self.bursts.size)
        firsts, totals, self.errors = [], [], []
        for arm in arms:
            if prompts:
                spell = spells_in_run(rng, arm.in_spells, length.size)
            else:
                spell = (rng.random(BURSTS) < arm.in_spells)[self.bursts]
            pace = arm.slowness * np.where(spell, SPELL_SLOWS_BY, 1)
            firsts.append(600 * pace * rng.lognormal(0, arm.spread, length.size))
            writing = 3000 * pace * length * rng.lognormal(0, arm.spread, length.size)
            totals.append(firsts[-1] + writing)
            self.errors.append(rng.random(length.size) < np.where(spell, SPELL_ERRORS, arm.errors))
        self.times = [firsts, totals]

    def vetoes_in_week(self) -> bool:
        failed, bursts = (self.errors[0], self.errors[1]), (self.bursts, self.bursts)
        findings = [vetoes.errors_in_bursts(failed, bursts, RULES.first_attempt_tolerance)]
        for times, limits in zip(self.times, self.LIMITS, strict=True):
            ours, theirs = (  # a burst's call is not retried
                Timings(own[~errors], self.bursts[~errors])
                for own, errors in zip(times, failed, strict=True)
            )
            findings.append(vetoes.slower_in_bursts(ours, theirs, *limits))
        return Finding.VETO in findings

    def last(self, draws: int) -> dict[str, bool]:
        findings = [vetoes.slower_in_run(*each) for each in self._speeds(draws)]
        tolerance = RULES.first_attempt_tolerance
        findings.append(vetoes.errors_in_run(self._attempts(draws), draws, tolerance))
        return {"latency, run": Finding.VETO in findings}

    def early(self, stage: Stage) -> dict[str, Early]:
        findings = [stages.slower(*each, stage) for each in self._speeds(stage.draws)]
        tolerance = RULES.first_attempt_tolerance
        findings.append(stages.errors(self._attempts(stage.draws), tolerance))
        return {"latency, run": stages.together(findings)}

    def _speeds(self, draws: int) -> Iterator[tuple[Timings, Timings, float, float]]:
        groups = spells.stretches(draws * RULES.repeats, vetoes.TIMED_STRETCHES)
        for times, limits in zip(self.times, self.LIMITS, strict=True):
            ours, theirs = (Timings(own[: groups.size], groups) for own in times)
            yield ours, theirs, *limits

    def _attempts(self, draws: int) -> vetoes.Shares:
        made = (errors[: draws * RULES.repeats] for errors in self.errors)
        ours, theirs = (errors[~spells.in_outage(errors)] for errors in made)
        return ours, theirs


def votes(rng: Generator, win_rate: Floats) -> Floats:
    luck = rng.random(win_rate.size)
    return np.where(luck < TIES, 0.5, luck < TIES + win_rate - TIES / 2)


def categories_gate(category: NDArray[np.int64], scores: Floats) -> bool:
    """Each large category gets votes until it is settled, or has had the most allowed."""
    large = np.flatnonzero(np.bincount(category) >= categories.LEAST_SHARE * category.size)
    for each in large:
        own = scores[category == each][: categories.MOST_VOTES]
        findings = (categories.weigh(own[: n + 1], large.size) for n in range(own.size))
        if next((found for found in findings if found != "open"), "open") == "collapsed":
            return True
    return False


def contest(rng: Generator, arm: Arm, prompts: int) -> dict[str, float]:
    """A challenger that people prefer in three categories, and level elsewhere."""
    arms, category = (arm, arm), draw_categories(rng, prompts)
    better = category < 3
    scores = votes(rng, np.where(better, WIN_RATE, 0.5))
    sample = Sample(rng, arms, prompts)
    in_week, draws = in_stages([sample], prompts)
    in_run, _ = in_stages([sample, Calls(rng, arms, prompts)], prompts)
    probes, probed = probes_gate(rng, arms)
    others = {"categories": categories_gate(category, scores), "probes": probes}
    in_week |= others | {"latency, week": Calls(rng, arms, None).vetoes_in_week()}
    return {
        **in_week,
        "latency, run": in_run["latency, run"],
        "any, run": any((in_run | others).values()),
        "any, week": any(in_week.values()),
        "wins": (wins := replay(scores).preference == "win"),
        "promoted": wins and not any(in_week.values()),
        "sample answered": draws / prompts,
        "probes answered": probed,
    }


def false_vetoes(rng: Generator, arm: Arm, prompts: int, contests: int) -> dict[str, float]:
    played = [contest(rng, arm, prompts) for _ in range(contests)]
    return {name: float(np.mean([each[name] for each in played])) for name in played[0]}


# Each says whether a gate vetoed, and what share of its calls was made.
Trial = Callable[[Generator, Arms, int], tuple[bool, float]]


def of_sample(rng: Generator, arms: Arms, prompts: int) -> tuple[bool, float]:
    """Any gate counts, since the first veto ends the sample."""
    vetoed, draws = in_stages([Sample(rng, arms, prompts)], prompts)
    return any(vetoed.values()), draws / prompts


def of_run(rng: Generator, arms: Arms, prompts: int) -> tuple[bool, float]:
    vetoed, draws = in_stages([Calls(rng, arms, prompts)], prompts)
    return any(vetoed.values()), draws / prompts


def of_week(rng: Generator, arms: Arms, prompts: int) -> tuple[bool, float]:
    return Calls(rng, arms, None).vetoes_in_week(), 1


def of_probes(rng: Generator, arms: Arms, prompts: int) -> tuple[bool, float]:
    return probes_gate(rng, arms)


# A fault, the gate that should catch it, and how it changes which field of the challenger.
FAULTS: list[tuple[str, Trial, str, float]] = [
    ("failures: 15 points more", of_sample, "failing", 0.15),
    ("failures: 3 points more", of_sample, "failing", 0.03),
    ("failures: refuses 90% of a category", of_sample, "refusing_one_category", 0.9),
    ("acceptance: 10 points fewer", of_sample, "failing_checks", 0.10),
    ("acceptance: 30 points fewer", of_sample, "failing_checks", 0.30),
    ("probes: 15 points more on one", of_probes, "failing_one_probe", 0.15),
    ("latency, week: 1.5 times as slow", of_week, "slowness", 0.5),
    ("latency, week: 3 times as slow", of_week, "slowness", 2),
    ("latency, week: 25 points more errors", of_week, "errors", 0.25),
    ("latency, run: 1.5 times as slow", of_run, "slowness", 0.5),
    ("latency, run: 3 times as slow", of_run, "slowness", 2),
    ("latency, run: 25 points more errors", of_run, "errors", 0.25),
    ("cost: twice the price", of_sample, "price", 1),
    ("cost: five times the price", of_sample, "price", 4),
    ("cost: 1 prompt in 100 costs 100 times as much", of_sample, "running_away", 0.01),
]


def main() -> None:
    """Prints the results, in about three minutes. These are from the default options.

    Columns are for QUIET (q) and NOISY (n) arms, and the number of prompts. "Run" is
    `latency_days` 0. The first table is for a challenger that people prefer and that is
    otherwise equal, over 2,000 contests each. Standard errors are at most 0.4 points.

        vetoed by       q, 50  q, 100  q, 500  n, 50  n, 100  n, 500
        failures         0.0%    0.0%    0.0%   0.1%    0.1%    0.2%
        acceptance       0.4%    0.4%    0.0%   0.5%    0.6%    1.1%
        cost             0.0%    0.0%    0.0%   0.1%    0.0%    0.0%
        categories       0.0%    0.1%    0.4%   0.0%    0.0%    0.4%
        probes           0.0%    0.0%    0.1%   0.5%    0.4%    0.4%
        latency, run     0.0%    0.0%    0.0%   2.1%    1.4%    1.3%
        latency, week    0.0%    0.0%    0.0%   0.1%    0.1%    0.2%
        any gate, run    0.4%    0.5%    0.5%   3.2%    2.5%    3.4%
        any gate, week   0.4%    0.5%    0.5%   1.2%    1.1%    2.4%

    The second is how often a fault is caught, over 200 contests each. Standard errors are at
    most 3.5 points. The refused category is a ninth of the traffic.

        fault                                 q, 50  q, 100  q, 500  n, 50  n, 100  n, 500
        failures: 15 points more                80%    100%    100%    54%     92%    100%
        failures: refuses 90% of a category     57%     96%    100%    45%     88%    100%
        acceptance: 10 points fewer             43%     82%    100%    10%     30%     96%
        acceptance: 30 points fewer             99%    100%    100%    86%    100%    100%
        probes: 15 points more on one          100%    100%    100%    82%     78%     80%
        latency, week: 1.5 times as slow       100%    100%    100%    81%     78%     80%
        latency, week: 3 times as slow         100%    100%    100%   100%    100%    100%
        latency, week: 25 points more errors   100%    100%    100%   100%    100%    100%
        latency, run: 1.5 times as slow         98%    100%    100%    44%     50%     66%
        latency, run: 3 times as slow          100%    100%    100%    92%     94%     94%
        latency, run: 25 points more errors    100%    100%    100%    85%     92%     92%
        cost: twice the price                  100%    100%    100%    98%    100%    100%
    """
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--contests", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    cases = [(arm, prompts) for arm in (QUIET, NOISY) for prompts in SIZES]
    heading = " | ".join(f"{'quiet' if arm is QUIET else 'noisy'}, {n}" for arm, n in cases)

    print(f"| a better challenger, otherwise equal | {heading} |")
    columns = [false_vetoes(rng, arm, prompts, options.contests) for arm, prompts in cases]
    for name in columns[0]:
        print(f"| {name} |", *(f"{column[name]:.1%} |" for column in columns), flush=True)

    print(f"\n| a fault that is caught (calls made) | {heading} |")
    trials = range(max(1, options.contests // 10))
    for name, gate, field, added in FAULTS:
        caught = []
        for arm, prompts in cases:
            worse = replace(arm, **{field: getattr(arm, field) + added})
            caught.append(np.mean([gate(rng, (worse, arm), prompts) for _ in trials], axis=0))
        cells = (f"{share:.0%} ({paid:.0%}) |" for share, paid in caught)
        print(f"| {name} |", *cells, flush=True)


if __name__ == "__main__":
    main()
