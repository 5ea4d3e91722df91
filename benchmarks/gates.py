"""How often the gates veto a challenger that is no worse, and how often they catch one that is.

    python -m benchmarks.gates [--contests 2000] [--seed 2027]

Arms, providers and votes are simulated. The rules are the server's own, at the default policy.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from judging.stats import categories, costs, replay, spells, vetoes
from judging.stats.numbers import Floats
from judging.stats.quantiles import Timings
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


def sample_gates(rng: Generator, arms: Arms, prompts: int) -> dict[str, bool]:
    """The gates that read the sample's answers."""
    category = draw_categories(rng, prompts)
    failed, refused, wrong, shunned = (
        strikes(rng, [getattr(arm, name) for arm in arms], prompts, RULES.repeats)
        for name in ("failing", "refusing", "failing_checks", "refusing_one_category")
    )
    unanswered = failed | refused | (shunned & (category == 2)[:, None])
    unaccepted = unanswered | wrong
    by_category = {str(k): shares(unanswered[:, category == k]) for k in np.unique(category)}
    failures = [
        vetoes.failures(shares(failed), RULES.failure_tolerance),
        *vetoes.category_failures(by_category, RULES.category_failure_tolerance).values(),
    ]
    acceptance = vetoes.acceptance(shares(unaccepted), RULES.acceptance_tolerance)
    length = rng.lognormal(0, 0.7, (prompts, 1))
    ours, theirs = (
        costs.Spending(
            (arm.price * length * rng.lognormal(0, arm.spread, bad.shape)).sum(axis=1),
            (~bad).sum(axis=1),
        )
        for arm, bad in zip(arms, unaccepted, strict=True)
    )
    return {
        "failures": any(ruling.finding is Finding.VETO for ruling in failures),
        "acceptance": acceptance.finding is Finding.VETO,
        "cost": vetoes.dearer(ours, theirs, RULES.cost_ratio) is Finding.VETO,
    }


def probes_gate(rng: Generator, arms: Arms) -> bool:
    faults = {}
    for probe, size in enumerate(PROBE_SIZES):
        rates = [arm.failing_probes + arm.failing_one_probe * (probe == 0) for arm in arms]
        faults[str(probe)] = shares(strikes(rng, rates, size, 1))
    rulings = vetoes.probes(faults, RULES.probe_tolerance).values()
    return any(ruling.finding is Finding.VETO for ruling in rulings)


def spells_in_run(rng: Generator, share: float, calls: int) -> Flags:
    """Spells of random length, a tenth of the run on average, that may begin before it."""
    moments = np.arange(calls) / calls
    count = rng.poisson(2 * share / 0.1)
    starts, lengths = rng.uniform(-1, 1, (count, 1)), rng.exponential(0.1, (count, 1))
    return np.asarray(((starts <= moments) & (moments < starts + lengths)).any(axis=0))


def latency_gate(rng: Generator, arms: Arms, prompts: int | None) -> bool:
    """On a run's own calls or, with no `prompts`, on a week's bursts."""
    if prompts:
        length = rng.lognormal(0, 0.5, prompts).repeat(RULES.repeats)
        groups = spells.stretches(length.size, vetoes.TIMED_STRETCHES)
    else:
        groups = np.arange(BURSTS).repeat(RULES.latency_concurrency)
        length = rng.lognormal(0, 0.5, groups.size)
    firsts, totals, failed = [], [], []
    for arm in arms:
        if prompts:
            spell = spells_in_run(rng, arm.in_spells, groups.size)
        else:
            spell = (rng.random(BURSTS) < arm.in_spells)[groups]
        pace = arm.slowness * np.where(spell, SPELL_SLOWS_BY, 1)
        first = 600 * pace * rng.lognormal(0, arm.spread, groups.size)
        writing = 3000 * pace * length * rng.lognormal(0, arm.spread, groups.size)
        errors = rng.random(groups.size) < np.where(spell, SPELL_ERRORS, arm.errors)
        timed = np.ones_like(errors) if prompts else ~errors  # a burst's call is not retried
        firsts.append(Timings(first[timed], groups[timed]))
        totals.append(Timings((first + writing)[timed], groups[timed]))
        failed.append(errors[~spells.in_outage(errors)] if prompts else errors)
    tolerance, attempts = RULES.first_attempt_tolerance, (failed[0], failed[1])
    slower = vetoes.slower_in_run if prompts else vetoes.slower_in_bursts
    return Finding.VETO in (
        slower(firsts[0], firsts[1], vetoes.CLEARLY_SLOWER, RULES.ttft_tolerance_ms),
        slower(totals[0], totals[1], RULES.total_time_ratio, RULES.total_time_tolerance_ms),
        vetoes.errors_in_run(attempts, prompts, tolerance)
        if prompts
        else vetoes.errors_in_bursts(attempts, (groups, groups), tolerance),
    )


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


def contest(rng: Generator, arm: Arm, prompts: int) -> dict[str, bool]:
    """A challenger that people prefer in three categories, and level elsewhere."""
    arms, category = (arm, arm), draw_categories(rng, prompts)
    better = category < 3
    scores = votes(rng, np.where(better, WIN_RATE, 0.5))
    vetoed = sample_gates(rng, arms, prompts) | {
        "categories": categories_gate(category, scores),
        "probes": probes_gate(rng, arms),
    }
    run, week = latency_gate(rng, arms, prompts), latency_gate(rng, arms, None)
    others = any(vetoed.values())
    return vetoed | {
        "latency, run": run,
        "latency, week": week,
        "any, run": others or run,
        "any, week": others or week,
        "wins": (wins := replay(scores).preference == "win"),
        "promoted": wins and not (others or week),
    }


def false_vetoes(rng: Generator, arm: Arm, prompts: int, contests: int) -> dict[str, float]:
    counts = Counter[str]()
    for _ in range(contests):
        counts.update({name: int(found) for name, found in contest(rng, arm, prompts).items()})
    return {name: count / contests for name, count in counts.items()}


def of_sample(gate: str) -> Callable[[Generator, Arms, int], bool]:
    return lambda rng, arms, prompts: sample_gates(rng, arms, prompts)[gate]


def of_week(rng: Generator, arms: Arms, prompts: int) -> bool:
    return latency_gate(rng, arms, None)


def of_probes(rng: Generator, arms: Arms, prompts: int) -> bool:
    return probes_gate(rng, arms)


# A fault, the gate that should catch it, and how it changes which field of the challenger.
FAULTS: list[tuple[str, Callable[[Generator, Arms, int], bool], str, float]] = [
    ("failures: 15 points more", of_sample("failures"), "failing", 0.15),
    ("failures: refuses 90% of a category", of_sample("failures"), "refusing_one_category", 0.9),
    ("acceptance: 10 points fewer", of_sample("acceptance"), "failing_checks", 0.10),
    ("acceptance: 30 points fewer", of_sample("acceptance"), "failing_checks", 0.30),
    ("probes: 15 points more on one", of_probes, "failing_one_probe", 0.15),
    ("latency, week: 1.5 times as slow", of_week, "slowness", 0.5),
    ("latency, week: 3 times as slow", of_week, "slowness", 2),
    ("latency, week: 25 points more errors", of_week, "errors", 0.25),
    ("latency, run: 1.5 times as slow", latency_gate, "slowness", 0.5),
    ("latency, run: 3 times as slow", latency_gate, "slowness", 2),
    ("latency, run: 25 points more errors", latency_gate, "errors", 0.25),
    ("cost: twice the price", of_sample("cost"), "price", 1),
]


def main() -> None:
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

    print(f"\n| a fault that is caught | {heading} |")
    trials = range(max(1, options.contests // 10))
    for name, gate, field, added in FAULTS:
        caught = []
        for arm, prompts in cases:
            worse = replace(arm, **{field: getattr(arm, field) + added})
            caught.append(np.mean([gate(rng, (worse, arm), prompts) for _ in trials]))
        print(f"| {name} |", *(f"{share:.0%} |" for share in caught), flush=True)


if __name__ == "__main__":
    main()
